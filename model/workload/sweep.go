package workload

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/model/traffic"
)

// Sweep is a sweep at given sizes. The repeats that move it across its fields, as those of a
// recurrence do, count as its outer loops.
type Sweep struct {
	*ir.Sweep
	// Code is nil for a sweep of the source.
	Code *Code
	// Nest is its loops and accesses. An iteration is a point, or one term of a long reduction.
	Nest *traffic.Nest
	// Runs is how often one call runs Nest, and Points is the updates in one run.
	Runs, Points float64
	// Starts is how many times the sweep itself starts in one run: more than once in a recurrence.
	Starts float64
	// Cell is the type that it writes, and Step that of its innermost loop.
	Cell ir.Type
	Step float64
	// Tile is the extent of the plan's tiles along each loop of Nest. It is nil for a sweep of the source.
	Tile []float64

	// Depth is how many of its starts share one pass over memory, and Shares says that other sweeps do.
	// Follows says that one of those comes before it.
	Depth           float64
	Shares, Follows bool

	// arrays identifies those of Nest.
	arrays []memory
	// parts is set by [Rejoin].
	parts []*Sweep
	visit *visit
	shape *shape
	// middle has every index in the middle of its span.
	middle *point
	spans  map[*ir.Var]span
}

// Resized describes s at other sizes. It returns nil if s is then empty.
func (s *Sweep) Resized(values map[*ir.Var]ir.Value) *Sweep {
	env := *s.middle.env
	env.Values = maps.Clone(env.Values)
	maps.Copy(env.Values, values)
	resized := s.visit.shaped(s.shape, env)
	if resized != nil {
		resized.Code = s.Code // a rejoined sweep has that of its parts
	}
	return resized
}

func (v *visit) describe(env *Env) *Sweep { return v.shaped(shapeOf(v.sweep, v.counters), *env) }

func (v *visit) shaped(sh *shape, env Env) *Sweep {
	if v.code != nil {
		env.team = v.code.Threads
	}
	s := &Sweep{
		Sweep: v.sweep, Code: v.code, Nest: &traffic.Nest{}, Starts: 1, Depth: 1, Points: 1, Cell: ir.F64, Step: 1,
		visit: v, shape: sh, middle: v.scope.at(&env), spans: map[*ir.Var]span{},
	}
	if !s.addLoops() {
		return nil
	}
	s.Runs = v.runs / s.Starts
	if len(s.Stores) > 0 {
		s.Cell = s.Stores[0].Field.Elem
	}
	s.addAccesses()
	for _, f := range v.scope.fields {
		if len(f.Axes) > 0 {
			s.Nest.WorkingSet += s.middle.bytes(f)
		}
	}
	if s.Code != nil {
		s.applySchedule()
	}
	return s
}

// addLoops counts the loops, and reports whether the sweep has any point.
func (s *Sweep) addLoops() bool {
	for l, ranges := range s.shape.loops() {
		count := 0.0
		for _, r := range ranges {
			span := s.middle.span(r)
			if analysis.ReadsField(r.Lo, r.Hi) {
				span.count = s.likelyCount(r.Index)
			}
			s.spans[r.Index], count, s.Step = span, max(count, span.count), float64(span.step)
			s.middle = s.middle.with(r.Index, span.at(span.middle()))
		}
		switch {
		case l < s.shape.counters:
			s.Starts *= count
			fallthrough
		case l < len(s.shape.outer):
			s.Points *= count
		case len(s.Ranges) == 0:
			s.Points *= max(count, 1)
		}
		s.Nest.Loops = append(s.Nest.Loops, traffic.Loop{Name: ranges[0].Index.Name, Count: max(count, 1)})
	}
	for v, r := range s.shape.unrolled {
		s.spans[v] = s.middle.span(r)
	}
	if len(s.Nest.Loops) == 0 {
		s.Nest.Loops = []traffic.Loop{{Count: 1}}
	}
	return s.Points > 0
}

// likelyCount guesses the length of a range whose bounds are data, as those of a sparse matrix's rows are:
// over the loops around it, the index passes once along the axis that it subscripts.
func (s *Sweep) likelyCount(index *ir.Var) float64 {
	for _, t := range s.shape.touches {
		if a := slices.IndexFunc(t.subs, func(e *ir.Expr) bool { return e.Var == index }); a >= 0 {
			return max(math.Round(s.middle.number(t.field.Axes[a].Extent, 1)/s.Nest.Iterations()), 1)
		}
	}
	return 1
}

// probe is a point some steps further along one loop than the middle.
type probe struct {
	*point
	steps float64
}

// addAccesses finds each access's strides by evaluating its subscripts around the middle of the loops.
// Twelve steps give the right average for a subscript that is divided by 2, 3, 4 or 6.
func (s *Sweep) addAccesses() {
	var probes []probe
	for l, ranges := range s.shape.loops() {
		steps := int64(min(max(s.Nest.Loops[l].Count/4, 1), 12))
		p := s.middle
		for _, r := range ranges {
			span := s.spans[r.Index]
			p = p.with(r.Index, span.at(span.middle()+steps))
		}
		probes = append(probes, probe{p, float64(steps)})
	}
	seen := map[string]bool{}
	for _, t := range s.shape.touches {
		array := slices.Index(s.arrays, memoryOf(t.field))
		if array < 0 {
			array, s.arrays = len(s.arrays), append(s.arrays, memoryOf(t.field))
			s.Nest.Arrays = append(s.Nest.Arrays, traffic.Array{Name: t.field.Name, Bytes: s.middle.bytes(t.field)})
		}
		jumps := s.shape.jumps(t)
		s.unroll(t, s.shape.uses(t.subs...), func(t touch) {
			a := s.access(t, probes)
			a.Array, a.Jumps = array, jumps
			if key := fmt.Sprint(a); !seen[key] {
				seen[key] = true
				s.Nest.Accesses = append(s.Nest.Accesses, a)
			}
		})
	}
}

// unroll yields t for each value of those of vars that are unrolled.
func (s *Sweep) unroll(t touch, vars []*ir.Var, yield func(touch)) {
	i := slices.IndexFunc(vars, func(v *ir.Var) bool { return s.shape.unrolled[v].Index != nil })
	if i < 0 {
		yield(t)
		return
	}
	span := s.spans[vars[i]]
	for step := range int64(span.count) {
		fix := ir.Substitute(map[*ir.Var]*ir.Expr{vars[i]: ir.Int(span.at(step))})
		s.unroll(touch{t.field, fix.List(t.subs), t.write}, vars[i+1:], yield)
	}
}

func (s *Sweep) access(t touch, probes []probe) traffic.Access {
	a := traffic.Access{Cell: float64(t.field.Elem.Size()), Write: t.write, Strides: make([]float64, len(s.Nest.Loops))}
	pitch, loops := a.Cell, s.shape.loops()
	for axis, sub := range slices.Backward(t.subs) {
		middle := s.middle.number(sub, 0)
		first := middle
		for l, p := range probes {
			slope := (p.number(sub, 0) - middle) / p.steps
			a.Strides[l] += slope * pitch
			first -= slope * float64(s.spans[loops[l][0].Index].middle())
		}
		if len(probes) > 0 && probes[0].number(sub, 0) != middle {
			a.Lead = first
		}
		a.Offset += first * pitch
		pitch *= s.middle.number(t.field.Axes[axis].Extent, 1)
	}
	return a
}
