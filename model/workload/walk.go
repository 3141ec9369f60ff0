package workload

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// maxCalls bounds how many calls a walk follows.
const maxCalls = 4096

// walker is what the walks over a kernel and over a plan share.
type walker struct {
	env   *Env
	calls int
	found []*visit
	// byKey merges the visits that do the same work.
	byKey map[visitKey]*visit
}

type visitKey struct {
	sweep     *ir.Sweep
	arguments string
}

// place is a position in a walk.
type place struct {
	scope *scope
	// arguments identifies the call's scalars and sizes.
	arguments string
	// calls is how often the kernel around this place is called, passes how often each call's loops come here,
	// and share the part of those passes that its conditions let through.
	calls, passes, share float64
	// counters are the repeats around this place, outermost first.
	counters []ir.Range
	// callers lists the kernels that have been called on the way here, and guessed says that
	// data decides whether the latest of them comes here.
	callers []any
	guessed bool
}

// times is how often one call of the outermost kernel comes here.
func (p place) times() float64 { return p.calls * p.passes * p.share }

// visit is a sweep that a walk has found.
type visit struct {
	sweep *ir.Sweep
	place
	runs float64
	code *Code
	// handed is what the sweeps before it in its pass over memory leave it.
	handed handover
}

func newWalker(k *ir.Kernel, env Env) (*walker, place) {
	top := place{scope: newScope(nil), calls: 1, passes: 1, share: 1}
	// The sweeps add the fields that they touch. Kerncraft counts those that are only declared too.
	effects := analysis.EffectsOf(k.Body...)
	for _, p := range k.Params {
		if p.Field != nil && !effects.Touches(p.Field) {
			top.scope.fields[memoryOf(p.Field)] = p.Field
		}
	}
	return &walker{env: &env, byKey: map[visitKey]*visit{}}, top
}

func (w *walker) record(at place, s *ir.Sweep, runs float64) *visit {
	key := visitKey{s, at.arguments}
	if w.byKey[key] == nil {
		w.byKey[key] = &visit{sweep: s, place: at}
		w.found = append(w.found, w.byKey[key])
	}
	w.byKey[key].runs += runs
	effects := analysis.EffectsOf(s)
	for _, fields := range []map[*ir.Field]bool{effects.Read, effects.Written} {
		for f := range fields {
			at.scope.fields[memoryOf(f)] = f
		}
	}
	return w.byKey[key]
}

// sweeps describes the visits that do any work.
func (w *walker) sweeps() []*Sweep {
	var all []*Sweep
	for _, v := range w.found {
		if s := v.describe(w.env); s != nil && s.Runs > 0 {
			all = append(all, s)
		}
	}
	return all
}

// inside is the place within a loop. A loop whose length depends on data runs once.
func (w *walker) inside(at place, r ir.Range) place {
	at.scope.loops[r.Index] = r
	if span := at.scope.at(w.env).span(r); span.doubt&unknown == 0 {
		at.passes *= span.count
	}
	if r.Index.Role == ir.Counter {
		at.counters = append(slices.Clip(at.counters), r)
	}
	return at
}

// branch walks the arms of a condition, each with the share of passes that take it. If that depends on
// data it takes the first arm, or the second if the first sweeps nothing.
func (w *walker) branch(at place, cond *ir.Expr, arm func(at place, taken bool) (swept bool)) bool {
	p := at.scope.at(w.env)
	result := p.eval(cond)
	if result.doubt&unknown != 0 {
		at.guessed = true
		return arm(at, true) || arm(at, false)
	}
	share := float64(result.Int)
	if result.doubt != 0 {
		share = sampled(p, at.counters, cond)
	}
	then, otherwise := at, at
	then.share *= share
	otherwise.share *= 1 - share
	swept := share > 0 && arm(then, true)
	return share < 1 && arm(otherwise, false) || swept
}

// sampled is the share of the passes of some loops in which cond holds.
func sampled(p *point, counters []ir.Range, cond *ir.Expr) float64 {
	if len(counters) == 0 {
		return float64(p.eval(cond).Int)
	}
	const budget = 1000
	span := p.span(counters[0])
	samples := min(span.count, math.Ceil(math.Pow(budget, 1/float64(len(counters)))))
	sum := 0.0
	for i := range int(samples) {
		// Multiples of the golden ratio spread evenly, and do not fall in step with a period.
		step := float64(i)
		if samples < span.count {
			step = math.Floor(math.Mod(step*math.Phi, 1) * span.count)
		}
		sum += sampled(p.with(counters[0].Index, span.at(int64(step))), counters[1:], cond)
	}
	return sum / max(samples, 1)
}

// call is the place at the start of a kernel that is called with the given scalars and sizes. It reports
// whether the walk should go there: a recursion whose end depends on data is taken to end at once.
func (w *walker) call(at place, kernel any, arguments map[*ir.Var]*ir.Expr, order []*ir.Var) (place, bool) {
	if w.calls++; w.calls > maxCalls || len(at.callers) >= ir.MaxCallDepth || at.guessed && slices.Contains(at.callers, kernel) {
		return at, false
	}
	callee := place{scope: newScope(at.scope), calls: at.times(), passes: 1, share: 1}
	callee.callers = append(slices.Clip(at.callers), kernel)
	callee.scope.arguments = arguments
	p := at.scope.at(w.env)
	for _, v := range order {
		if e := arguments[v]; e != nil && v.Role != ir.Pointer {
			callee.arguments += fmt.Sprint(p.eval(e).Int, " ")
		}
	}
	return callee, true
}

// Written lists the sweeps of a kernel as the source has them, in order of first use.
func Written(k *ir.Kernel, env Env) []*Sweep {
	w, top := newWalker(k, env)
	w.source(top, k.Body)
	return w.sweeps()
}

// Updates is the number of points that sweeps cover in all their runs.
func Updates(sweeps []*Sweep) float64 {
	updates := 0.0
	for _, s := range sweeps {
		updates += s.Runs * s.Points
	}
	return updates
}

func (w *walker) source(at place, body []ir.Stmt) (swept bool) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Sweep:
			w.record(at, s, at.times())
			swept = true
		case *ir.Let:
			at.scope.lets[s.Var] = s.Value
		case *ir.Repeat:
			swept = w.source(w.inside(at, s.Range), s.Body) || swept
		case *ir.If:
			swept = w.branch(at, s.Cond, func(at place, taken bool) bool {
				if taken {
					return w.source(at, s.Then)
				}
				return w.source(at, s.Else)
			}) || swept
		case *ir.Call:
			swept = w.sourceCall(at, s) || swept
		}
	}
	return swept
}

func (w *walker) sourceCall(at place, c *ir.Call) bool {
	arguments, order := map[*ir.Var]*ir.Expr{}, slices.Clone(c.Kernel.Sizes)
	for i, size := range c.Kernel.Sizes {
		arguments[size] = c.Sizes[i]
	}
	for i, p := range c.Kernel.Params {
		if p.Scalar != nil {
			arguments[p.Scalar], order = c.Args[i].Value, append(order, p.Scalar)
		}
	}
	callee, ok := w.call(at, c.Kernel, arguments, order)
	return ok && w.source(callee, c.Kernel.Body)
}
