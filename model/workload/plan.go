package workload

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Code is how a plan carries out a sweep.
type Code struct {
	*loop.Nest
	// Threads is the number of CPU threads that share the sweep.
	Threads int
	// Launches is how often a call starts those threads, or a GPU kernel, for the sweep. A launch
	// that serves several sweeps counts for one of them.
	Launches float64
	// Groups is the number of work-groups in one launch on a GPU.
	Groups float64
	// Carrier is the sweep of the same function for which the launches count. It may be this one.
	Carrier *Code

	// order is the nest's place in its plan.
	order int
}

// GroupThreads is the number of threads in a work-group.
func (c *Code) GroupThreads() int { return c.Func.Group[0] * c.Func.Group[1] * c.Func.Group[2] }

// HotLoop returns the loop whose body is Hot, or nil if there is none.
func (c *Code) HotLoop() *loop.For {
	if c.Func == nil || len(c.Hot) == 0 {
		return nil
	}
	for s := range loop.Statements(c.Func.Body) {
		// Pruning may have dropped some of the body's definitions since the nest was described.
		if f, ok := s.(*loop.For); ok && slices.Contains(f.Body, c.Hot[len(c.Hot)-1]) {
			return f
		}
	}
	return nil
}

// planWalker follows the host code of a plan.
type planWalker struct {
	*walker
	plan  *loop.Plan
	nests map[*loop.Func][]*loop.Nest
	// seen holds the nests that each call has reached. A nest's own count of runs covers the whole call.
	seen map[nestInScope]*Code
	// threads is the size of the Parallel that the walk is in, or 0.
	threads int
	// launches is those that have not yet been counted for a sweep, and latest the sweep that was reached last.
	launches float64
	latest   *Code
}

type nestInScope struct {
	nest  *loop.Nest
	scope *scope
}

// Planned lists the sweeps that one call of a plan carries out, in order of first use.
func Planned(plan *loop.Plan, env Env) []*Sweep {
	base, top := newWalker(plan.Kernel, env)
	w := &planWalker{walker: base, plan: plan, nests: map[*loop.Func][]*loop.Nest{}, seen: map[nestInScope]*Code{}}
	for _, n := range plan.Nests {
		w.nests[n.Func] = append(w.nests[n.Func], n)
	}
	w.host(top, plan.Entry.Body)
	w.reach(top, plan.Entry, 0)
	w.reach(top, nil, 0)
	sweeps := w.sweeps()
	sharePasses(sweeps)
	return sweeps
}

func (w *planWalker) host(at place, body []loop.Stmt) (swept bool) {
	for _, s := range body {
		swept = w.statement(at, s) || swept
	}
	return swept
}

func (w *planWalker) statement(at place, s loop.Stmt) (swept bool) {
	switch s := s.(type) {
	case *loop.Define:
		at.scope.lets[s.Var] = s.Value
	case *loop.Assign:
		w.assign(at, s)
	case *loop.For:
		return w.host(w.inside(at, rangeOf(s)), s.Body)
	case *loop.If:
		if w.threads > 0 { // threads choose among the workers of one nest
			swept = w.host(at, s.Then)
			return w.host(at, s.Else) || swept
		}
		return w.branch(at, s.Cond, func(at place, taken bool) bool {
			if taken {
				return w.host(at, s.Then)
			}
			return w.host(at, s.Else)
		})
	case *loop.Parallel:
		w.threads, w.launches = max(w.env.Threads, 1), at.times()
		if threads := at.scope.at(w.env).eval(s.Threads); threads.doubt&onData == 0 {
			w.threads = int(min(max(threads.Int, 1), int64(w.threads)))
		}
		swept = w.host(at, s.Body)
		w.threads, w.launches = 0, 0
	case *loop.Launch:
		groups, p := 1.0, at.scope.at(w.env)
		for _, count := range s.Groups {
			groups *= max(p.number(count, 1), 0)
		}
		enter(at.scope, s.Func, s.Args)
		w.launches += at.times()
		return w.reach(at, s.Func, groups)
	case *loop.Call:
		if s.Func.Kind == loop.Host {
			return w.hostCall(at, s)
		}
		return w.worker(at, s)
	}
	return swept
}

func rangeOf(f *loop.For) ir.Range { return ir.Range{Index: f.Var, Lo: f.Lo, Hi: f.Hi, Step: f.Step} }

// assign follows a variable that is set in the arm of a condition that is known, and the flag that says whether
// two buffers have changed places. Any other variable that changes is from then on unknown.
func (w *planWalker) assign(at place, a *loop.Assign) {
	before, defined := at.scope.lets[a.Var]
	switch {
	case defined && ir.Equal(a.Value, ir.Not(a.Var.Ref())):
		if int64(at.passes*at.share)%2 == 1 {
			at.scope.lets[a.Var] = ir.Not(before)
		}
	case !at.guessed && at.share == 1 && w.threads == 0 && !ir.Uses(a.Value, a.Var):
		at.scope.lets[a.Var] = a.Value
	default:
		delete(at.scope.lets, a.Var)
	}
}

func (w *planWalker) hostCall(at place, c *loop.Call) bool {
	arguments := map[*ir.Var]*ir.Expr{}
	for i, p := range c.Func.Params {
		arguments[p] = c.Args[i]
	}
	callee, ok := w.call(at, c.Func, arguments, c.Func.Params)
	if !ok {
		return false
	}
	swept := w.host(callee, c.Func.Body)
	return w.reach(callee, c.Func, 0) || swept
}

// worker reaches the nests of a Worker function, and of those that it calls.
func (w *planWalker) worker(at place, c *loop.Call) bool {
	enter(at.scope, c.Func, c.Args)
	var calls []*loop.Call
	for s := range loop.Statements(c.Func.Body) {
		switch s := s.(type) {
		case *loop.For:
			if s.Var.Role == ir.Counter {
				at.counters = append(slices.Clip(at.counters), rangeOf(s))
			}
		case *loop.Call:
			calls = append(calls, s)
		}
	}
	swept := w.reach(at, c.Func, 0)
	for _, inner := range calls {
		swept = w.worker(at, inner) || swept
	}
	return swept
}

// enter adds the variables of a Worker or Device function to its caller's scope, whose names it shares.
func enter(s *scope, f *loop.Func, args []*ir.Expr) {
	for i, p := range f.Params {
		// Workers that hand their edges to one another share their parameters. The outermost call counts.
		if _, bound := s.lets[p]; !bound && args[i].Var != p {
			s.lets[p] = args[i]
		}
	}
	for stmt := range loop.Statements(f.Body) {
		switch stmt := stmt.(type) {
		case *loop.Define:
			s.lets[stmt.Var] = stmt.Value
		case *loop.For:
			s.loops[stmt.Var] = rangeOf(stmt)
		}
	}
}

// reach records the nests of f. A kernel that has none, such as one that joins partial sums, belongs to the sweep before.
func (w *planWalker) reach(at place, f *loop.Func, groups float64) bool {
	for i, n := range w.nests[f] {
		key := nestInScope{n, at.scope}
		if w.seen[key] == nil {
			at := at
			at.counters = slices.Concat(n.Counters, at.counters)
			v := w.record(at, n.Sweep, at.calls*at.share*w.guarded(at, n)*w.runs(at, n))
			if v.code == nil {
				v.code = &Code{Nest: n, Threads: max(w.threads, 1), Groups: groups, order: slices.Index(w.plan.Nests, n)}
			}
			w.seen[key] = v.code
		}
		if i == 0 || len(n.Hot) > len(w.latest.Hot) {
			w.latest = w.seen[key]
		}
	}
	for _, n := range w.nests[f] {
		w.seen[nestInScope{n, at.scope}].Carrier = w.latest
	}
	if found := len(w.nests[f]) > 0; w.latest != nil && (found || groups > 0) {
		w.latest.Launches += w.launches
		w.launches = 0
	}
	return len(w.nests[f]) > 0
}

// guarded is the share of a nest's runs that its guard lets through: all, if that depends on data.
func (w *planWalker) guarded(at place, n *loop.Nest) float64 {
	if n.Guard == nil {
		return 1
	}
	p := at.scope.at(w.env)
	first := p
	for _, r := range n.Counters {
		first = first.with(r.Index, first.span(r).lo)
	}
	switch holds := first.eval(n.Guard); {
	case holds.doubt&unknown != 0:
		return 1
	case !ir.Uses(n.Guard, ir.Indices(n.Counters)...):
		return float64(holds.Int)
	}
	return sampled(p, n.Counters, n.Guard)
}

// runs is how often one call of a Host function runs a nest: once, if that depends on data.
func (w *planWalker) runs(at place, n *loop.Nest) float64 {
	runs := at.scope.at(w.env).eval(n.Runs)
	if runs.doubt&unknown != 0 {
		return max(float64(runs.Int), 1)
	}
	return float64(runs.Int)
}
