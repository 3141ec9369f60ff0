package pass

import (
	"errors"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Limits on unrolling.
const (
	maxTerms      = 128     // of one reduction
	maxValues     = 32      // of one index
	maxComponents = 8       // of a sweep's index along the contiguous axis
	maxRounds     = 4       // of a repeat
	maxUnrolled   = 8       // statements that a repeat may become
	maxCopy       = 8192    // nodes that one index may add, guards included
	maxGrowth     = 100_000 // nodes that a kernel may gain
	batchLatitude = 8       // times as many nodes may be added in a batch, where copies are folded as they are made
)

// unroll writes out repeats, reductions and indices whose ranges are short and constant.
func unroll(k *ir.Kernel, o Options) {
	u := newUnroller()
	replaceEach(k, u.repeat)
	u.rewrite = ir.Rewrite(u.reduction)
	batched := inBatches(k)
	replaceEach(k, func(s ir.Stmt, _ facts) []ir.Stmt {
		u.window = nil
		if s, ok := s.(*ir.Sweep); ok {
			u.window, u.batched = o.window(s), batched[s]
			return block(u.rewrite.Sweep(u.sweep(s)))
		}
		return block(mapExprs(s, u.rewrite))
	})
}

type unroller struct {
	rewrite ir.Rewriter
	free    ir.FreeVars
	room    int
	// batched says that the sweep in hand is part of a batch, whose short ranges become lanes or threads.
	batched bool
	// window is that of the present sweep. Its indices are kept, unless they have a single value.
	window *analysis.Window
}

func (u *unroller) keeps(index *ir.Var, values []*ir.Expr) bool {
	return u.window.Has(index) && len(values) > 1
}

func newUnroller() *unroller { return &unroller{free: ir.FreeVars{}, room: maxGrowth} }

var errVaries = errors.New("not a constant")

func constantOf(e *ir.Expr) (int64, bool) {
	v, err := ir.Eval(e, func(*ir.Expr) (ir.Value, error) { return ir.Value{}, errVaries })
	return v.Int, err == nil
}

// valuesOf lists the values of r, if they are constants and there are at most limit of them.
func valuesOf(r ir.Range, limit int) ([]*ir.Expr, bool) {
	lo, fixedLo := constantOf(r.Lo)
	hi, fixedHi := constantOf(r.Hi)
	step, fixedStep := constantOf(stepOf(r))
	if !fixedLo || !fixedHi || !fixedStep || step <= 0 {
		return nil, false
	}
	var values []*ir.Expr
	for n := lo; lo <= n && n < hi && len(values) <= limit; n += step {
		values = append(values, ir.Int(n))
	}
	return values, len(values) <= limit
}

func stepOf(r ir.Range) *ir.Expr {
	if r.Step == nil {
		return ir.Int(1)
	}
	return r.Step
}

func (u *unroller) repeat(r *ir.Repeat, _ facts) []ir.Stmt {
	values, ok := valuesOf(r.Range, maxRounds)
	if !ok || r.Until != nil || r.Down && r.Step != nil || len(values)*length(r.Body) > maxUnrolled ||
		!uses([]*ir.Var{r.Index}, bodyExprs(r.Body)...) && len(values) > 1 {
		return block(r)
	}
	if r.Down {
		slices.Reverse(values)
	}
	var body []ir.Stmt
	for _, value := range values {
		body = append(body, instantiate(r.Body, map[*ir.Var]*ir.Expr{r.Index: value}, fieldMap{})...)
	}
	return body
}

// bodyExprs lists the roots of the expressions in body, at any depth.
func bodyExprs(body []ir.Stmt) []*ir.Expr {
	var roots []*ir.Expr
	for s := range ir.Statements(body) {
		roots = append(roots, ir.ExprsOf(s)...)
	}
	return roots
}

// at returns the Rewriter that gives index a value. It looks only at nodes that use the index.
func (u *unroller) at(index *ir.Var, value *ir.Expr) ir.Rewriter {
	return rewriting(func(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
		switch {
		case !slices.Contains(u.free.Of(e), index):
			return e
		case e.Op == ir.OpVar:
			return value
		case u.batched:
			return folding(e, rewrite)
		}
		return rewrite.Operands(e)
	})
}

// folding rewrites the operands of e, of which it leaves out an arm that is then not taken, and folds constants.
func folding(e *ir.Expr, rewrite ir.Rewriter) *ir.Expr {
	if e.Op == ir.OpSelect {
		if cond := rewrite(e.Args[0]); cond.Op == ir.OpConst {
			return like(e, rewrite(ir.Select(cond, e.Args[1], e.Args[2])))
		}
	}
	e = rewrite.Operands(e)
	if constant := evaluate(e); constant != nil {
		return constant
	}
	return e
}

// affords reports whether there is room for count copies of what uses index under roots, and takes that room.
func (u *unroller) affords(count int, index *ir.Var, roots ...*ir.Expr) bool {
	nodes := 0
	for e := range ir.Walk(roots...) {
		if slices.Contains(u.free.Of(e), index) {
			nodes += count - 1
		}
	}
	if u.batched {
		nodes /= batchLatitude
	}
	if nodes > min(maxCopy, u.room) {
		return false
	}
	u.room -= nodes
	return true
}

func (u *unroller) reduction(e *ir.Expr) *ir.Expr {
	if !e.Op.IsReduction() {
		return e
	}
	return like(e, u.reduce(e.Op, e.Ranges, e.Args[0], maxTerms))
}

// reduce returns the reduction of body over ranges, with up to terms copies of body.
func (u *unroller) reduce(op ir.Op, ranges []ir.Range, body *ir.Expr, terms int) *ir.Expr {
	for i, r := range slices.Backward(ranges) {
		// An index that later bounds use is unrolled around them, and any other inside them.
		outer, inner := slices.Concat(ranges[:i], ranges[i+1:]), []ir.Range(nil)
		if uses([]*ir.Var{r.Index}, ir.Bounds(ranges[i+1:])...) {
			outer, inner = ranges[:i], ranges[i+1:]
		}
		values, ok := valuesOf(r, min(terms, maxValues))
		if !ok || u.keeps(r.Index, values) || inner != nil && (op > ir.OpProduct || ir.AnyNode(ir.IsLoad, ir.Bounds(inner)...)) || !u.affords(len(values), r.Index, body) {
			continue
		}
		if len(values) == 0 {
			return ir.Identity(op, body.Type)
		}
		parts := make([]*ir.Expr, len(values))
		for j, value := range values {
			parts[j] = u.rewrite(u.at(r.Index, value)(reduce(op, inner, body)))
		}
		joined := balanced(parts, func(a, b *ir.Expr) *ir.Expr { return binary(op.Combiner(), a, b) })
		return u.reduce(op, outer, joined, terms/len(values))
	}
	return reduce(op, ranges, body)
}

// sweep unrolls the indices of single stores, and those of the sweep that tell components apart.
func (u *unroller) sweep(s *ir.Sweep) *ir.Sweep {
	var stores []ir.Store
	for _, st := range s.Stores {
		own := &ir.Sweep{Ranges: st.Ranges, Stores: []ir.Store{st}}
		own.Stores[0].Ranges = nil
		own = u.indices(own, true)
		for _, st := range own.Stores {
			st.Ranges = own.Ranges
			stores = append(stores, st)
		}
	}
	return u.indices(withStores(s, stores), false)
}

// indices unrolls what it can of the ranges of s: all short ones if eager, and else those worth it.
func (u *unroller) indices(s *ir.Sweep, eager bool) *ir.Sweep {
	for i := len(s.Ranges) - 1; i >= 0; i-- {
		r := s.Ranges[i]
		values, ok := valuesOf(r, min(maxValues, maxTerms/max(len(s.Stores), 1)))
		if !ok || len(values) == 0 || u.keeps(r.Index, values) || uses([]*ir.Var{r.Index}, append(ir.Bounds(s.Ranges), s.Mask)...) ||
			!eager && (u.batched && len(values) > 1 || !isComponent(s, r.Index, len(values))) || !u.affords(len(values), r.Index, s.PointExprs()...) {
			continue
		}
		unrolled := &ir.Sweep{Ranges: slices.Concat(s.Ranges[:i], s.Ranges[i+1:]), Mask: s.Mask, Pos: s.Pos}
		for _, value := range values {
			one := u.at(r.Index, value).Sweep(s)
			unrolled.Values, unrolled.Stores = append(unrolled.Values, one.Values...), append(unrolled.Stores, one.Stores...)
		}
		s = unrolled
	}
	return s
}

// isComponent reports whether index, which has count values, is better written out than swept: it selects
// from tables, or is so short that it would spoil the innermost loop.
func isComponent(s *ir.Sweep, index *ir.Var, count int) bool {
	vars := []*ir.Var{index}
	if count == 1 {
		return true
	}
	if all(s.Ranges, func(r ir.Range) bool { _, short := valuesOf(r, maxValues); return short }) {
		return false
	}
	contiguous := func(st ir.Store) bool { return len(st.Subs) > 0 && uses(vars, st.Subs[len(st.Subs)-1]) }
	// The corners of the cell that holds a particle share most of their work.
	corner := func(st ir.Store) bool {
		return st.Accumulate && slices.ContainsFunc(st.Subs, func(sub *ir.Expr) bool { return uses(vars, sub) && ir.AnyNode(ir.IsLoad, sub) })
	}
	if count < maxRounds && slices.ContainsFunc(s.Stores, corner) {
		return true
	}
	if slices.ContainsFunc(s.Stores, contiguous) && count <= maxComponents {
		return count <= maxRounds || !slices.ContainsFunc(s.Stores, accumulates)
	}
	return ir.AnyNode(func(e *ir.Expr) bool { return e.Op == ir.OpLookup && uses(vars, e) }, s.PointExprs()...)
}

func accumulates(st ir.Store) bool { return st.Accumulate }
