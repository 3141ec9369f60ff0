package split

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

const (
	// maxReach is the longest distance that still counts as a neighbour's, and the most by which the
	// extents of one direction differ.
	maxReach = 64
	// maxUnfolded is how deep calls on the fields of the grid are followed.
	maxUnfolded = 4
)

// Options adjusts [Analyse].
type Options struct {
	// Plain is as for [pass.Options].
	Plain bool
	// GPU leaves second buffers to lowering, since a GPU blocks a loop in its pure form.
	GPU bool
	// Values holds sizes and scalars, which decide what sweep does the most work.
	Values map[*ir.Var]ir.Value
}

// Analysis is a kernel and the ways to cut it.
type Analysis struct {
	Source *ir.Kernel
	// Directions is empty if the kernel sweeps no grid.
	Directions []*Direction

	// refusal is the first reason that ruled a direction out.
	refusal *ir.Fault

	gpu     bool
	normal  *ir.Kernel
	pure    analysis.Effects // of the normal form before it got its second buffers
	written map[*ir.Field]bool
	scalars map[*ir.Var][2]*ir.Var // the two parts of each complex one
	// fields lists all that the kernel has, and touches the accesses of each sweep.
	fields  []*ir.Field
	touches [][]analysis.Access
	swaps   []*ir.Swap
}

// Direction is the axes of some fields that are cut at the same places. Each rank holds the other fields whole.
type Direction struct {
	// Name is that of the size, where that tells the directions apart.
	Name string
	// Extent is that of the longest axis, and slack how much shorter the shortest is.
	Extent *ir.Expr
	slack  int64
	axis   map[*ir.Field]int
	// wraps says that some access goes round the ends.
	wraps bool
}

// Analyse finds the directions of the fields that k's heaviest sweep touches. If statements rule out all of
// them, the error is an [*ir.Fault] at the first.
func Analyse(k *ir.Kernel, o Options) (*Analysis, error) {
	a, err := analyse(k, o)
	if err == nil && a.refusal != nil && !o.Plain {
		// Fusion can put one boundary rule inside another's subscript, which is then no neighbour's.
		o.Plain = true
		if unfused, err := analyse(k, o); err == nil && len(unfused.Directions) > len(a.Directions) {
			a = unfused
		}
	}
	if err == nil && len(a.Directions) == 0 && a.refusal != nil {
		return nil, a.refusal
	}
	return a, err
}

func analyse(k *ir.Kernel, o Options) (*Analysis, error) {
	normal, err := pass.Run(k, pass.Options{Plain: o.Plain})
	if err != nil {
		return nil, err
	}
	for range maxUnfolded {
		normal = pass.Unfold(normal, func(c *ir.Call) bool { return passesGrid(normal, c) })
	}
	pure := analysis.EffectsOf(normal.Body...)
	if !o.GPU {
		normal = pass.RotateAll(normal)
	}
	a := &Analysis{Source: k, gpu: o.GPU, normal: normal, pure: pure, written: analysis.Written(normal), scalars: map[*ir.Var][2]*ir.Var{}}
	a.survey()
	var tried []*Direction
	for _, seed := range a.seeds(o.Values) {
		if slices.ContainsFunc(tried, seed.liesAlong) {
			continue
		}
		d, stop := a.direction(seed)
		if tried = append(tried, d); stop != nil {
			a.refusal = cmp.Or(a.refusal, stop.Fault)
		} else if !a.dividesNumbers(d) {
			a.Directions = append(a.Directions, d)
		}
	}
	return a, nil
}

// dividesNumbers reports whether d runs between the two parts of a parameter's complex cells, which
// are an axis in the normal form only.
func (a *Analysis) dividesNumbers(d *Direction) bool {
	fields := slices.DeleteFunc(slices.Clone(a.Source.Params), func(p ir.Param) bool { return p.Field == nil })
	for i, p := range fields {
		if axis, cut := d.axis[a.fields[i]]; cut && axis >= len(p.Field.Axes) {
			return true
		}
	}
	return false
}

// passesGrid reports whether c passes a field that has the shape of one of k's parameters.
func passesGrid(k *ir.Kernel, c *ir.Call) bool {
	return slices.ContainsFunc(c.Args, func(arg ir.Arg) bool {
		return arg.Field != nil && openAxes(arg.Field) > 0 && slices.ContainsFunc(k.Params, func(p ir.Param) bool {
			return p.Field != nil && slices.EqualFunc(p.Field.Extents(), arg.Field.Extents(), areClose)
		})
	})
}

func areClose(a, b *ir.Expr) bool {
	d, ok := ir.Distance(a, b)
	return ok && max(d, -d) <= maxReach
}

// openAxes counts the axes of f that may be long.
func openAxes(f *ir.Field) int {
	return len(slices.DeleteFunc(f.Extents(), func(e *ir.Expr) bool { return areClose(e, zero) }))
}

func accessesOf(s *ir.Sweep) []analysis.Access {
	return append(analysis.Writes(s), analysis.Reads(s)...)
}

func (a *Analysis) survey() {
	params := a.normal.Params
	for _, p := range a.Source.Params {
		if p.Field != nil {
			a.fields = append(a.fields, params[0].Field)
		} else if p.Scalar.Type.IsComplex() {
			re, im := params[0].Scalar, params[1].Scalar
			re.Name, im.Name = p.Name()+" re", p.Name()+" im" // which no other parameter can have
			a.scalars[p.Scalar], params = [2]*ir.Var{re, im}, params[1:]
		}
		params = params[1:]
	}
	for s := range ir.Statements(a.normal.Body) {
		switch s := s.(type) {
		case *ir.Sweep:
			a.touches = append(a.touches, accessesOf(s))
		case *ir.Swap:
			a.swaps = append(a.swaps, s)
		case *ir.Declare:
			a.fields = append(a.fields, s.Field)
		default:
			a.touches = append(a.touches, accessesOf(&ir.Sweep{Values: ir.ExprsOf(s)}))
		}
	}
}

// fieldAxis is one axis of a field.
type fieldAxis struct {
	field *ir.Field
	axis  int
}

func (f fieldAxis) extent() *ir.Expr { return f.field.Axes[f.axis].Extent }

func (f fieldAxis) liesAlong(d *Direction) bool {
	axis, laid := d.axis[f.field]
	return laid && axis == f.axis
}

// seeds lists the axes along which the heaviest sweep moves, of the fields with the most axes first.
func (a *Analysis) seeds(values map[*ir.Var]ir.Value) (seeds []fieldAxis) {
	heaviest, most := &ir.Sweep{}, -1.0
	newTracer(values, nil, func(t *tracer, s ir.Stmt, runs float64) {
		if s, ok := s.(*ir.Sweep); ok && len(a.axesSwept(s)) > 0 {
			if accessed, _ := footprintOf(s).bytes(t); runs*accessed > most {
				heaviest, most = s, runs*accessed
			}
		}
	}).block(a.normal.Body, 1)
	seeds = a.axesSwept(heaviest)
	slices.SortStableFunc(seeds, func(s, t fieldAxis) int {
		return cmp.Or(openAxes(t.field)-openAxes(s.field), slices.Index(a.fields, s.field)-slices.Index(a.fields, t.field), s.axis-t.axis)
	})
	return seeds
}

func (a *Analysis) axesSwept(s *ir.Sweep) (axes []fieldAxis) {
	for _, touch := range accessesOf(s) {
		for axis, sub := range touch.Subs {
			f := fieldAxis{touch.Field, axis}
			if slices.Contains(a.fields, f.field) && a.isGiven(f.extent()) && ir.AnyNode(ir.IsIndex, sub) && !slices.Contains(axes, f) {
				axes = append(axes, f)
			}
		}
	}
	return axes
}

// isGiven reports whether e follows from the kernel's arguments, whatever they are.
func (a *Analysis) isGiven(e *ir.Expr) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool {
		if n.Op == ir.OpVar {
			return n.Var.Role != ir.Size && n.Var.Role != ir.Scalar
		}
		return !isHostValue(n) || n.Op == ir.OpLookup || mayBeUndefined(n)
	})
}

// direction returns the direction of seed. Where a lesser field stands in the way, every rank holds that whole.
func (a *Analysis) direction(seed fieldAxis) (*Direction, *obstacle) {
	whole := map[*ir.Field]bool{}
	for {
		d := a.align(seed, whole)
		_, _, stop := a.settled([]*Direction{d}, false, false)
		if stop == nil || stop.field == seed.field || whole[stop.field] {
			return d, stop
		}
		if openAxes(stop.field) >= openAxes(seed.field) && (stop.byData || a.written[stop.field]) {
			return d, stop
		}
		whole[stop.field] = true
	}
}

// align lays along seed the axes that sweeps visit in step with it, and then those of equally large
// fields that have its extent. It leaves out the fields in whole.
func (a *Analysis) align(seed fieldAxis, whole map[*ir.Field]bool) *Direction {
	d := &Direction{Name: a.name(seed), Extent: seed.extent(), axis: map[*ir.Field]int{seed.field: seed.axis}}
	lay := func(f *ir.Field, axis int) bool {
		if _, laid := d.axis[f]; laid || whole[f] || axis < 0 || !areClose(f.Axes[axis].Extent, seed.extent()) {
			return false
		}
		if slices.ContainsFunc(a.Directions, fieldAxis{f, axis}.liesAlong) { // an axis is cut once at most
			return false
		}
		d.axis[f] = axis
		return true
	}
	alike := func(f *ir.Field) bool {
		if openAxes(f) < openAxes(seed.field) || areClose(seed.extent(), zero) {
			return false
		}
		return lay(f, len(f.Axes)-len(seed.field.Axes)+seed.axis) || lay(f, slices.IndexFunc(f.Extents(), func(e *ir.Expr) bool { return areClose(e, seed.extent()) }))
	}
	for known := 0; known < len(d.axis) || slices.ContainsFunc(a.fields, alike); {
		known = len(d.axis)
		for _, touches := range a.touches {
			d.follow(touches, lay)
		}
		for _, swap := range a.swaps {
			for _, pair := range [][2]*ir.Field{{swap.A, swap.B}, {swap.B, swap.A}} {
				if axis, laid := d.axis[pair[0]]; laid {
					d.axis[pair[1]] = axis
				}
			}
		}
	}
	d.measure(slices.Concat(a.touches...))
	return d
}

// follow lays each axis that is subscripted with the same index as an axis that is laid.
func (d *Direction) follow(touches []analysis.Access, lay func(f *ir.Field, axis int) bool) {
	for _, touch := range touches {
		axis, laid := d.axis[touch.Field]
		if !laid {
			continue
		}
		for _, index := range unitIndices(touch.Subs[axis]) {
			for _, other := range touches {
				lay(other.Field, slices.IndexFunc(other.Subs, func(sub *ir.Expr) bool { return slices.Contains(unitIndices(sub), index) }))
			}
		}
	}
}

// unitIndices lists the indices that sub adds once.
func unitIndices(sub *ir.Expr) (indices []*ir.Var) {
	for _, t := range ir.LinearOf(ir.Unruled(sub)).Terms {
		if t.Coef == 1 && ir.IsIndex(t.Atom) {
			indices = append(indices, t.Atom.Var)
		}
	}
	return indices
}

func (d *Direction) measure(touches []analysis.Access) {
	var shortest, longest int64
	for f := range d.axis {
		shortest, longest = min(shortest, -d.shortfall(f)), max(longest, -d.shortfall(f))
	}
	d.Extent, d.slack = ir.Plus(d.Extent, longest), longest-shortest
	d.wraps = slices.ContainsFunc(touches, func(touch analysis.Access) bool {
		axis, laid := d.axis[touch.Field]
		return laid && touch.Subs[axis].Op == ir.OpWrap
	})
}

// shortfall is how much shorter the axis of f is than the direction.
func (d *Direction) shortfall(f *ir.Field) int64 {
	short, _ := ir.Distance(d.Extent, f.Axes[d.axis[f]].Extent)
	return short
}

// name calls a direction after its size, or after its field and axis if another direction could have that name.
func (a *Analysis) name(seed fieldAxis) string {
	name := fmt.Sprint(seed.field.Name, "_", seed.axis)
	if terms := ir.LinearOf(seed.extent()).Terms; len(terms) == 1 && terms[0].Coef == 1 && terms[0].Atom.Op == ir.OpVar {
		size := terms[0].Atom.Var
		if !slices.ContainsFunc(a.fields, func(f *ir.Field) bool {
			return len(slices.DeleteFunc(f.Extents(), func(e *ir.Expr) bool { return !ir.Uses(e, size) })) > 1
		}) && !slices.ContainsFunc(a.Directions, func(d *Direction) bool { return d.Name == size.Name }) {
			name = size.Name
		}
	}
	return name
}
