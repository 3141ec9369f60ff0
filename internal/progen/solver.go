package progen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/lists"
)

// Solvers makes time-stepping programs of the kinds that time blocking and fusion must carry.
func Solvers() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		s := &solver{writer: &writer{t: t}}
		s.program()
		return s.source()
	})
}

type solver struct {
	*writer
	elem string
	// sizes and indices name the grid's axes, and rules gives each its usual rule.
	sizes, indices, rules []string
	// back and forth are how far a stencil reaches along each axis.
	back, forth []int
	staggered   bool
	state       []field
	params      []string
	// counted says whether the loop has the counter t, which stays below T.
	counted bool
}

func (s *solver) program() {
	s.elem = s.either("f64", "f64", "f32")
	s.grid(pick(s.writer, 1, 2, 2, 2, 3, 3))
	for range pick(s.writer, 1, 1, 2, 2, 3) {
		s.state = append(s.state, s.param(s.field("u")))
	}
	s.counted = s.oneIn(2)
	s.line("const weight = [0.5, 0.3, -0.2]")
	s.line("const shift = [[0, 1, -1], [1, -1, 0], [-1, 0, 1]]")
	head := len(s.lines)
	s.block("", s.body)
	s.lines[head] = fmt.Sprintf("kernel solve(%s) {", list(s.params))
}

func (s *solver) grid(rank int) {
	s.sizes, s.indices = []string{"Z", "Y", "X"}[3-rank:], []string{"z", "y", "x"}[3-rank:]
	s.staggered = s.oneIn(5)
	style, radius := s.below(6), pick(s.writer, 1, 1, 1, 2, 2, 4)
	for range rank {
		s.rules = append(s.rules, []string{"", "", "", "periodic", s.either(rules...), s.either("", s.either(rules...))}[style])
		back, forth := radius, radius
		if s.oneIn(4) {
			back, forth = s.below(radius+1), s.below(radius+1)
		}
		s.back, s.forth = append(s.back, back), append(s.forth, forth)
	}
}

func (s *solver) field(prefix string) field {
	f := field{name: s.fresh(prefix), elem: s.elem}
	for i, size := range s.sizes {
		a := axis{size: size, rule: s.rules[i]}
		if s.staggered && s.oneIn(2) {
			a.extra = 1
		}
		if a.rule != "" && s.oneIn(10) {
			a.rule = s.either(rules...)
		}
		f.axes = append(f.axes, a)
	}
	return f
}

func (s *solver) param(f field) field {
	s.params = append(s.params, f.String())
	return f
}

// scalar declares an i64 or real parameter once, and returns its name.
func (s *solver) scalar(name, elem string) string {
	if param := name + ": " + elem; !slices.Contains(s.params, param) {
		s.params = append(s.params, param)
	}
	return name
}

func (s *solver) body() {
	if s.oneIn(8) {
		s.state = append(s.state, s.field("kept"))
		s.line("var %s", s.state[len(s.state)-1])
	}
	if s.oneIn(8) {
		s.update()
	}
	head := "repeat " + s.scalar("steps", "i64") + s.either("", "", "", "", "", " + 1")
	if s.counted {
		s.param(field{name: "signal", elem: s.elem, axes: []axis{{size: "T"}}})
		head = "repeat t in " + s.either("0..T", "0..T", "0..T", "0..T", "2..T", "0..T step -1", "0..T step 2")
	}
	if s.oneIn(10) {
		s.block("repeat 2", func() { s.block(head, s.step) })
	} else if s.block(head, s.step); s.counted && s.oneIn(10) {
		s.extend(" until signal[t] > 0.75")
	}
	if s.oneIn(8) {
		s.update()
	}
}

func (s *solver) step() {
	var parts []func()
	for range pick(s.writer, 1, 1, 1, 2, 2, 3) {
		parts = append(parts, pick(s.writer, s.update, s.update, s.update, s.update, s.coupled, s.leapfrog, s.temporary, s.temporary, s.lattice, s.colours))
	}
	for range pick(s.writer, 0, 0, 0, 1, 1, 2, 4) {
		extra := pick(s.writer, s.boundary, s.boundary, s.boundary, s.emitter, s.emitter, s.receiver, s.control)
		parts = slices.Insert(parts, s.between(0, len(parts)), extra)
	}
	for _, part := range parts {
		part()
	}
}

func (s *solver) anyState() field { return pick(s.writer, s.state...) }

func (s *solver) centre(f field) string { return f.at(s.indices) }

// neighbour reads f one reach away at most, along one axis or, if box is set, along all.
func (s *solver) neighbour(f field, box bool) string {
	subs, only := slices.Clone(s.indices), s.below(len(s.indices))
	for i := range subs {
		if box || i == only {
			subs[i] = plus(subs[i], s.between(-s.back[i], s.forth[i]))
		}
	}
	return f.at(subs)
}

// stencil is a mean of cells of fields, which neither grows nor quickly forgets a wrong value.
func (s *solver) stencil(fields ...field) string {
	f := pick(s.writer, fields...)
	var terms []string
	switch s.below(5) {
	case 0:
		terms = s.star(f)
	case 1:
		terms = s.box(f)
	default:
		box := s.oneIn(3)
		for range s.between(1, 6) {
			terms = append(terms, s.either("", "", "-", "0.5 * ")+s.neighbour(pick(s.writer, fields...), box))
		}
	}
	main := s.centre(fields[0])
	if s.oneIn(4) {
		main = s.neighbour(fields[0], true)
	}
	return fmt.Sprintf("0.625 * %s + %s(%s) * (0.375 / %d)%s", main, s.coefficient(), strings.Join(terms, " + "), len(terms), s.forcing())
}

func (s *solver) star(f field) []string {
	terms := []string{s.centre(f)}
	for i := range s.indices {
		for offset := -s.back[i]; offset <= s.forth[i]; offset++ {
			if subs := slices.Clone(s.indices); offset != 0 {
				subs[i] = plus(subs[i], offset)
				terms = append(terms, f.at(subs))
			}
		}
	}
	return terms
}

// box has symmetric weights, which lets a compiler share partial sums.
func (s *solver) box(f field) []string {
	var terms []string
	for n := range []int{3, 9, 27}[len(s.indices)-1] {
		subs, away := slices.Clone(s.indices), 0
		for i := range subs {
			subs[i], away, n = plus(subs[i], n%3-1), away+(n%3+1)%2, n/3
		}
		terms = append(terms, []string{"", "0.9 * ", "0.7 * ", "0.4 * "}[away]+f.at(subs))
	}
	return terms
}

func (s *solver) coefficient() string {
	switch s.below(10) {
	case 0, 1:
		return s.neighbour(s.param(s.field("c")), false) + " * "
	case 2:
		i := s.below(len(s.sizes))
		return s.param(field{name: s.fresh("c"), elem: s.elem, axes: []axis{{size: s.sizes[i]}}}).at(s.indices[i:i+1]) + " * "
	case 3:
		return s.scalar("alpha", s.elem) + " * "
	case 4:
		return "cos(" + s.centre(s.anyState()) + ") * "
	}
	return ""
}

func (s *solver) forcing() string {
	switch s.below(10) {
	case 0:
		return " + 0.1 * " + s.pulse()
	case 1:
		return " + 0.01 * (" + s.either(s.indices...) + " % 5)"
	case 2:
		return " - 0.05 * tanh(" + s.centre(s.anyState()) + ")**3"
	}
	return ""
}

// pulse changes with time, if the loop has a counter and has begun.
func (s *solver) pulse() string {
	if s.counted && s.indent > 1 {
		return s.either("signal[t]", "sin(0.3 * t)", "(t % 3)")
	}
	return s.scalar("alpha", s.elem)
}

// head starts a forall over the grid, or over a written part of it that leaves room for the stencils.
func (s *solver) head() string {
	if !s.oneIn(4) {
		return "forall " + list(s.indices)
	}
	heads := make([]string, len(s.indices))
	for i, x := range s.indices {
		heads[i] = fmt.Sprintf("%s in %d..%s", x, max(s.back[i], 1)+s.below(3), plus(s.sizes[i], -max(s.forth[i], 1)-s.below(3)))
	}
	return "forall " + list(heads)
}

func (s *solver) assign(f field, value string) {
	if s.oneIn(4) {
		s.line("%s { %s = %s }", s.head(), s.centre(f), value)
	} else {
		s.line("%s = %s", s.centre(f), value)
	}
}

func (s *solver) update() {
	f := s.anyState()
	if s.oneIn(10) && !s.staggered { // or periodic axes would offer two ranges
		s.line("%s += 0.05 * (%s)", s.centre(f), s.stencil(s.anyState()))
		return
	}
	s.assign(f, s.stencil(f, s.anyState()))
}

// coupled advances every field in one block.
func (s *solver) coupled() {
	s.block(s.head(), func() {
		for _, f := range s.state {
			s.line("let new_%s = %s", f.name, s.stencil(append([]field{f}, s.state...)...))
		}
		for _, f := range s.state {
			s.line("%s = new_%s", s.centre(f), f.name)
		}
	})
}

// leapfrog rotates two time levels, in one block or through a third field.
func (s *solver) leapfrog() {
	u, previous := s.anyState(), s.param(s.field("previous"))
	next := fmt.Sprintf("0.9 * (%s) - 0.5 * %s", s.stencil(u), s.centre(previous))
	if s.oneIn(3) {
		f := s.field("next")
		s.line("var %s", f)
		s.assign(f, next)
		s.assign(previous, s.centre(u))
		s.assign(u, s.centre(f))
		return
	}
	s.block(s.head(), func() {
		s.line("let now = %s", s.centre(u))
		s.line("let next = %s", next)
		s.line("%s = now", s.centre(previous))
		s.line("%s = next", s.centre(u))
	})
}

// temporary advances a field through a chain of local ones.
func (s *solver) temporary() {
	u := s.anyState()
	from := []field{u}
	for range pick(s.writer, 1, 1, 2) {
		f := s.field("flux")
		s.line("var %s", f)
		s.assign(f, s.stencil(from...))
		from = slices.Insert(from, 0, f)
	}
	s.assign(u, s.stencil(from...))
}

// lattice streams and mixes three components, which lie outermost or innermost.
func (s *solver) lattice() {
	f, at := s.field("f"), pick(s.writer, 0, 0, len(s.sizes))
	f.axes = slices.Insert(f.axes, at, axis{size: three})
	s.param(f)
	from := slices.Clone(s.indices)
	for i := range from {
		from[i] += fmt.Sprintf(" - shift[%d, q]", i)
	}
	s.block(s.head(), func() {
		s.line("let g[q] = %s", f.at(slices.Insert(from, at, "q")))
		s.line("let rho = sum(g[q] for q)")
		s.line("%s = 0.8 * g[q] + 0.2 * weight[q] * rho%s", f.at(slices.Insert(slices.Clone(s.indices), at, "q")), s.forcing())
		if s.oneIn(2) {
			s.line("%s = rho / 3", s.centre(s.anyState()))
		}
	})
}

// colours updates the cells that a mask picks: red and then black, or those outside an obstacle.
func (s *solver) colours() {
	u := s.anyState()
	masked := func(mask string) { s.line("%s if %s { %s = %s }", s.head(), mask, s.centre(u), s.stencil(u)) }
	parity := "(" + strings.Join(s.indices, " + ") + ") % 2 == "
	switch s.below(3) {
	case 0:
		solid := s.field("solid")
		solid.elem = s.either("bool", "u8")
		masked("i64(" + s.centre(s.param(solid)) + ") % 2 == 0")
	case 1:
		s.block("repeat colour in 0..2", func() { masked(parity + "colour") })
	default:
		masked(parity + "0")
		masked(parity + "1")
	}
}

// control varies the steps: by their number, by an inner loop, or by a value that a cell held before.
func (s *solver) control() {
	switch choice := s.below(4); {
	case choice == 0 && s.counted:
		s.block("if t % 3 == 1", s.update)
	case choice == 1:
		s.block("repeat 2", s.update)
	case choice == 2:
		s.block("if "+s.scalar("alpha", s.elem)+" > 0", s.update)
	default:
		u, level := s.anyState(), s.fresh("level")
		s.line("let %s = %s", level, s.either(s.pulse(), u.at(s.point())))
		s.assign(u, s.stencil(u)+" - 0.1 * "+level)
	}
}

// boundary sets a face from its neighbour, from the opposite face, or to a value.
func (s *solver) boundary() {
	f, i := s.anyState(), s.below(len(s.sizes))
	face := func(high bool, depth int) string {
		subs := slices.Clone(s.indices)
		if subs[i] = strconv.Itoa(depth); high {
			subs[i] = plus(s.sizes[i], f.axes[i].extra-1-depth)
		}
		return f.at(subs)
	}
	for _, high := range pick(s.writer, []bool{false}, []bool{true}, []bool{false, true}) {
		s.line("%s = %s", face(high, 0), s.either(face(high, 1), "-"+face(high, 1), face(!high, 1), "0", s.pulse(),
			"0.5 * ("+face(high, 0)+" + "+face(high, 2)+")"))
	}
}

// point spells one place on the grid: fixed, or given by scalars.
func (s *solver) point() []string {
	if s.oneIn(3) {
		return lists.Map(s.sizes, func(size string) string { return "div(" + size + ", 2)" })
	}
	return lists.Map(s.sizes, func(size string) string { return s.scalar(positionPrefix+size, "i64") })
}

// points spells the place of point p, from arrays of P coordinates.
func (s *solver) points() []string {
	suffix := s.fresh("_")
	return lists.Map(s.sizes, func(size string) string {
		return s.param(field{name: positionPrefix + size + suffix, elem: "i32", axes: []axis{{size: "P"}}}).name + "[p]"
	})
}

func (s *solver) emitter() {
	f := s.anyState()
	if s.oneIn(2) {
		s.line("%s %s 0.25 * %s", f.at(s.point()), s.either("+=", "+=", "="), s.pulse())
		return
	}
	strength := s.param(field{name: s.fresh("strength"), elem: s.elem, axes: []axis{{size: "P"}}})
	s.line("forall p { %s += 0.25 * %s[p] * %s }", f.at(s.points()), strength.name, s.pulse())
}

func (s *solver) receiver() {
	f, trace := s.anyState(), field{name: s.fresh("trace"), elem: s.elem}
	operator, subs := "+=", []string{}
	if s.counted {
		operator, subs, trace.axes = "=", []string{"t"}, []axis{{size: "T"}}
	}
	value := f.at(s.point())
	switch s.below(5) {
	case 0, 1:
		subs, trace.axes = append(subs, "p"), append(trace.axes, axis{size: "P"})
		value = f.at(s.points())
	case 2:
		value = fmt.Sprintf("sum(%s**2 for %s) / (1 + %s)", s.centre(f), list(s.indices), strings.Join(s.sizes, "*"))
	}
	s.line("%s %s %s", s.param(trace).at(subs), operator, value)
}
