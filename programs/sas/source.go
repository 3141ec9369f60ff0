package sas

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// variant is what, besides the model, decides a kernel's text.
type variant struct {
	planar bool
	cutoff float64
	// beta has bit n set if part n uses the beta approximation.
	beta uint32
}

// The kernel's output has one cell more than there are points, for the largest magnitude in the others:
// the host learns from that whether all are finite. The names that are ours start with _.
const outputField = "_intensity"

// program is the text of a kernel in the making. It holds only the sums that join a model's funcs, since the
// compiler finds what to take out of them.
type program struct {
	variant
	imports, params, body []string
}

// source returns the kernel that evaluates m.
func (m *Model) source(v variant) string {
	p := &program{variant: v, imports: []string{importAs(builtInFolder+"mesh.stencil", "_mesh")}}
	p.params = []string{outputField + ": real[_Q + 1]", "_q: real[_Q]"}
	if v.planar && slices.ContainsFunc(m.parts(), (*part).isOriented) {
		p.params = append(p.params, "_qx, _qy: real[_Q]")
	}
	for _, q := range m.settable() {
		p.params = append(p.params, q.Name+map[bool]string{false: ": f64", true: ": i64"}[q.Kind == Whole])
	}
	var terms []string
	n := 0
	for _, t := range m.terms {
		var factors []string
		if t.scale != "" {
			factors = append(factors, "real("+t.scale+")")
		}
		for _, part := range t.parts {
			w := &partWriter{program: p, part: part, id: partID(n), beta: v.beta>>n&1 == 1}
			factors = append(factors, w.value())
			n++
		}
		terms = append(terms, strings.Join(factors, " * "))
	}
	p.line("%s[_i] = real(scale) * (%s) + real(background)", outputField, strings.Join(terms, " + "))
	p.line("%s[_Q] = max(abs(%[1]s[_i]) for _i in 0.._Q)", outputField)
	return fmt.Sprintf("%s\nkernel scatter(%s) {\n%s\n}\n", strings.Join(p.imports, "\n"), strings.Join(p.params, ", "), strings.Join(p.body, "\n"))
}

// partID starts the kernel's names for what belongs to part n.
func partID(n int) string { return fmt.Sprintf("_%c_", 'a'+n) }

func importAs(path, name string) string {
	return fmt.Sprintf("import \"%s\" as %s", filepath.ToSlash(path), name)
}

func (p *program) line(format string, args ...any) {
	p.body = append(p.body, fmt.Sprintf(format, args...))
}

// call spells a call of one of the funcs of f, which is imported as module.
func (f *file) call(module, name string, argument func(string) string) string {
	var args []string
	for _, a := range f.signatures[name] {
		args = append(args, argument(a))
	}
	return fmt.Sprintf("%s.%s(%s)", module, name, strings.Join(args, ", "))
}

// partWriter writes one part. In its texts, $ stands for the part's id and @ for its parameters' prefix.
type partWriter struct {
	*program
	*part
	id   string
	beta bool
	// indices and weights are those of the mesh of dispersed values.
	indices, weights []string
}

func (w *partWriter) expand(format string, args ...any) string {
	return strings.NewReplacer("$", w.id, "@", w.prefix).Replace(fmt.Sprintf(format, args...))
}

func (w *partWriter) write(format string, args ...any) { w.line("%s", w.expand(format, args...)) }

// value writes what the part needs ahead of the last sweep, and returns its intensity at point _i.
func (w *partWriter) value() string {
	if w.form == nil {
		return w.expand("%s", w.structureFactor("@radius_effective", "@volfraction"))
	}
	w.imports = append(w.imports, importAs(w.form.path, w.id+"form"))
	w.mesh()
	w.write("let $volume = %s", w.total("volume"))
	squared := "%s"
	if w.form.main == "amplitude" {
		squared = "1e-4 * %s**2"
	}
	intensity := w.scattering("intensity", squared)
	if w.structure == nil {
		return w.expand("(%s / $volume)", intensity)
	}
	w.write("let $weight = %s", w.total(""))
	radius, crowding := "@radius_effective", "@volfraction"
	if w.form.has("effective_radius") {
		w.write("let $radius = @radius_effective_mode == 0 ? @radius_effective : %s / $weight", w.total("effective_radius"))
		radius = "$radius"
	}
	if w.form.has("outer_volume") {
		w.write("let $crowding = @volfraction * %s / $volume", w.total("outer_volume"))
		crowding = "$crowding"
	}
	s := w.structureFactor(radius, crowding)
	product := intensity + " * " + s
	if w.beta {
		product = fmt.Sprintf("(%s + 1e-4 * %s**2 / $weight * (%s - 1))", intensity, w.scattering("amplitude", "%s"), s)
	}
	if !w.form.declares("volfraction") {
		product += " * real(@volfraction)"
	}
	return w.expand("(%s / $volume)", product)
}

// mesh writes the points and weights of each size, and on a detector those of the orientations.
func (w *partWriter) mesh() {
	axis := func(index, count string, weights ...string) {
		w.indices = append(w.indices, index+" in 0.."+count)
		for _, field := range weights {
			w.weights = append(w.weights, field+"["+index+"]")
		}
		if w.cutoff > 0 {
			w.write("_mesh.normalise(%s)", weights[0])
		}
	}
	if w.planar && w.isOriented() {
		var angles []string
		count := "1"
		for _, a := range []string{"theta", "phi", "psi"} {
			if !w.form.declares(a) {
				angles = append(angles, "0, 0, 0, 0, 1")
				continue
			}
			angles = append(angles, fmt.Sprintf("@%s, @%[1]s_pd, @%[1]s_pd_nsigma, @%[1]s_pd_type, @%[1]s_pd_n", a))
			count += " * @" + a + pointsSuffix
		}
		w.write("let $turns = %s\nvar $of_x, $of_y: real[3, $turns]\nvar $jitter, $area: real[$turns]", count)
		w.write("_mesh.orientations($of_x, $of_y, $jitter, $area, %s)", strings.Join(angles, ", "))
		axis("_j", "$turns", "$jitter", "$area")
	}
	for _, p := range w.form.parameters {
		if p.Kind == Size {
			w.write("var $value_%s, $weight_%[1]s: real[@%[1]s_pd_n]", p.Name)
			w.write("_mesh.sizes($value_%s, $weight_%[1]s, @%[1]s, @%[1]s_pd, @%[1]s_pd_nsigma, @%[1]s_pd_type, %g, %g)",
				p.Name, max(p.Limits.Min, -math.MaxFloat64), min(p.Limits.Max, math.MaxFloat64))
			axis("_k_"+p.Name, "@"+p.Name+pointsSuffix, "$weight_"+p.Name)
		}
	}
}

// overMesh spells the weighted sum of term over the mesh and any outer indices.
func (w *partWriter) overMesh(term string, outer ...string) string {
	if len(w.weights) > 0 {
		weight := strings.Join(w.weights, " * ")
		if term = weight + " * " + term; w.cutoff > 0 {
			term = fmt.Sprintf("%s > %g ? %s : 0", weight, w.cutoff, term)
		}
	}
	if indices := slices.Concat(outer, w.indices); len(indices) > 0 {
		return fmt.Sprintf("sum(%s for %s)", term, strings.Join(indices, ", "))
	}
	return "(" + term + ")"
}

// formCall spells a call of a func of the form factor, at a point of the mesh and the given components of q.
func (w *partWriter) formCall(name string, q map[string]string) string {
	return w.form.call("$form", name, func(argument string) string {
		switch {
		case q[argument] != "":
			return q[argument]
		case argument == "mode":
			return "@radius_effective_mode"
		case slices.Contains(w.form.named(Size), argument):
			return fmt.Sprintf("$value_%s[_k_%[1]s]", argument)
		}
		return "real(@" + argument + ")"
	})
}

// total spells the weighted sum of a func that does not depend on q, which is 1 if the model lacks it.
func (w *partWriter) total(name string) string {
	if name == "" || !w.form.has(name) {
		return w.overMesh("real(1)")
	}
	return w.overMesh(w.formCall(name, nil))
}

// scattering returns, at point _i, the weighted sum of the main func as format wraps it.
func (w *partWriter) scattering(name, format string) string {
	term := func(q map[string]string) string { return fmt.Sprintf(format, w.formCall(w.form.main, q)) }
	switch {
	case !w.isOriented():
		return w.overMesh(term(map[string]string{"q": "_q[_i]"}))
	case w.planar:
		along := func(axis int) string {
			return fmt.Sprintf("($of_x[%d, _j] * _qx[_i] + $of_y[%[1]d, _j] * _qy[_i])", axis)
		}
		across := fmt.Sprintf("sqrt(%s**2 + %s**2)", along(0), along(1))
		return w.overMesh(term(map[string]string{"qa": along(0), "qb": along(1), "qc": along(2), "qab": across}))
	}
	if name == "intensity" {
		w.params = append(w.params, w.expand("$start: i64[_Q + 1], $qab, $qc, $share: real[$R, %d], $first, $last: i64[$R], $cos, $sin: real[$T]", rowLength))
	}
	q := map[string]string{"qab": "$qab[_r, _d]", "qc": "$qc[_r, _d]", "qa": "($qab[_r, _d] * $cos[_t])", "qb": "($qab[_r, _d] * $sin[_t])"}
	var azimuth []string
	if w.form.declares("psi") {
		azimuth = []string{"_t in $first[_r]..$last[_r]"}
	}
	w.write("var $%s: real[$R, %d]", name, rowLength)
	w.write("$%s[_r, _d] = $share[_r, _d] * %s", name, w.overMesh(term(q), azimuth...))
	return fmt.Sprintf("sum($%s[_r, _d] for _r in $start[_i]..$start[_i + 1], _d)", name)
}

// structureFactor returns S at point _i. That is computed in f64 whatever real is.
func (w *partWriter) structureFactor(radius, crowding string) string {
	w.imports = append(w.imports, importAs(w.structure.path, w.id+"structure"))
	special := map[string]string{"q": "f64(_q[_i])", "state": "$state", "radius_effective": "f64(" + radius + ")", "volfraction": "f64(" + crowding + ")"}
	argument := func(name string) string {
		if text, ok := special[name]; ok {
			return text
		}
		return "@" + name
	}
	if w.structure.has("prepare") {
		w.write("var $state: f64[$structure.STATE]\n%s", w.structure.call("$structure", "prepare", argument))
	}
	return "real(" + w.structure.call("$structure", "structure", argument) + ")"
}
