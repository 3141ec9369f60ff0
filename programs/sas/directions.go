package sas

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
)

const (
	// rowLength is how many directions of one q make a row, which fills the widest vector.
	rowLength = 16
	// maxDirections bounds the memory of an average.
	maxDirections = 1 << 25
	// headroom is how far a particle may grow before its directions are chosen again.
	headroom = 1.1
)

// directions is a rule that averages over one octant of the directions of each q. The scattering of a particle of
// diameter D holds spherical harmonics only up to a degree a little above q D, and the rule is exact for those.
type directions struct {
	diameter float64
	// The rows of point i are start[i]..start[i+1]. They hold Gauss-Legendre nodes in the cosine of the polar angle.
	start          []int64
	qab, qc, share []float64
	// The evenly spaced azimuths of row r are first[r]..last[r].
	first, last []int64
	cos, sin    []float64
}

// nodesFor is how many nodes in a quarter turn integrate the harmonics of a given q D to better than 1e-9.
func nodesFor(phase float64) float64 { return math.Ceil((phase + 7*math.Cbrt(phase) + 8) / 4) }

// rounded rounds n up to one of a few sizes, so that few rules are needed.
func rounded(n float64) int {
	step := math.Exp2(max(math.Floor(math.Log2(n))-3, 0))
	return int(math.Ceil(n/step) * step)
}

func newDirections(qs []float64, diameter float64, triaxial bool) (*directions, error) {
	d := &directions{diameter: diameter, start: []int64{0}}
	total := 0.0
	for _, q := range qs {
		total += nodesFor(q * diameter)
	}
	if !(total <= maxDirections) {
		return nil, fmt.Errorf("a particle %.3g Ang across needs too many orientations at these q; use fewer points or smaller q", diameter/headroom)
	}
	polar, azimuths := map[int]rule{}, map[int]int64{}
	for _, q := range qs {
		rows := rounded(math.Ceil(nodesFor(q*diameter) / rowLength))
		n := rows * rowLength
		if polar[n].nodes == nil {
			polar[n] = gaussLegendre(2 * n)
		}
		for row := range rows {
			from := n + row*rowLength
			d.addRow(q, polar[n].nodes[from:from+rowLength], polar[n].weights[from:from+rowLength], triaxial, azimuths)
		}
		d.start = append(d.start, int64(len(d.first)))
	}
	return d, nil
}

// addRow appends the directions with the given rising cosines. azimuths holds where the set of each size starts.
func (d *directions) addRow(q float64, cosines, weights []float64, triaxial bool, azimuths map[int]int64) {
	across := func(c float64) float64 { return q * math.Sqrt((1-c)*(1+c)) }
	turns := 1
	if triaxial {
		turns = rounded(nodesFor(across(cosines[0]) * d.diameter))
	}
	first, ok := azimuths[turns]
	if !ok {
		first = int64(len(d.cos))
		azimuths[turns] = first
		for t := range turns {
			sin, cos := math.Sincos((float64(t) + 0.5) / float64(turns) * math.Pi / 2)
			d.cos, d.sin = append(d.cos, cos), append(d.sin, sin)
		}
	}
	d.first, d.last = append(d.first, first), append(d.last, first+int64(turns))
	for k, c := range cosines {
		d.qab, d.qc, d.share = append(d.qab, across(c)), append(d.qc, q*c), append(d.share, weights[k]/float64(turns))
	}
}

// suits reports whether the rule is fine enough for a particle, and not wasteful.
func (d *directions) suits(diameter float64) bool {
	return d != nil && diameter <= d.diameter && d.diameter <= 2*diameter
}

// rule is a quadrature on -1..1, with rising nodes.
type rule struct{ nodes, weights []float64 }

func gaussLegendre(n int) rule {
	r := rule{make([]float64, n), make([]float64, n)}
	quad.Legendre{}.FixedLocations(r.nodes, r.weights, -1, 1)
	for i, x := range r.nodes { // the rule is symmetric, and comes in either order
		r.nodes[i] = math.Copysign(x, float64(2*i+1-n))
	}
	return r
}

// diameterOf returns a function for the diameter of the largest particle in the mesh of an oriented part.
func diameterOf(p *part, consts map[string]string) (func(scalars map[string]float64) (float64, error), error) {
	params := append([]string{"_out: f64[]"}, p.form.signatures["diameter"]...)
	source := fmt.Sprintf("%s\nkernel k(%s, _unused: f64) { _out[] = %s }", importAs(p.form.path, "_form"), strings.Join(params, ", "),
		p.form.call("_form", "diameter", func(name string) string { return name }))
	program, err := dsl.Compile(mainFile, generated(source).ReadFile, dsl.Options{Consts: p.form.override(map[string]string{}, consts, "_form")})
	if err != nil {
		return nil, err
	}
	body := program.Kernels[0].Body
	formula := body[len(body)-1].(*ir.Sweep).Stores[0].Value
	return func(scalars map[string]float64) (float64, error) {
		value, err := ir.Eval(formula, func(e *ir.Expr) (ir.Value, error) {
			if e.Op != ir.OpVar {
				return ir.Value{}, fmt.Errorf("%s: the func diameter must be a plain formula of the parameters", p.form.path)
			}
			name := p.prefix + e.Var.Name
			return ir.Value{Re: scalars[name] * (1 + scalars[name+widthSuffix]*scalars[name+spanSuffix])}, nil
		})
		return math.Abs(value.Re), err
	}, nil
}
