package pass

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// simplify folds constants and identities, and drops the guards, rules and branches that the facts decide.
func simplify(k *ir.Kernel, _ Options) { k.Body = newSimplifier().block(k.Body, facts{}) }

// simplified returns e as it may be written wherever known holds.
func simplified(e *ir.Expr, known facts) *ir.Expr { return newSimplifier().scope(known).rewrite(e) }

// simplifiedSweep returns s as it may be written wherever known holds. It may be left with nothing to do.
func simplifiedSweep(s *ir.Sweep, known facts) *ir.Sweep {
	if body := newSimplifier().sweep(s, known); len(body) > 0 {
		return body[0].(*ir.Sweep)
	}
	return &ir.Sweep{Pos: s.Pos}
}

// maxRetries is how many nodes are simplified again, for the sake of the conditions around them.
const maxRetries = 20_000

type simplifier struct {
	share ir.Rewriter
	free  ir.FreeVars
	// constants holds the lets whose values are known.
	constants map[*ir.Var]*ir.Expr
	// Tests for nodes that can fault, that read a table, that more facts could simplify, and that give facts.
	faults, tabled, open, informs func(*ir.Expr) bool
	retries                       int
}

func newSimplifier() *simplifier {
	return &simplifier{
		share: ir.Share(), free: ir.FreeVars{}, constants: map[*ir.Var]*ir.Expr{},
		faults:  containing(ir.IsFault),
		tabled:  containing(func(e *ir.Expr) bool { return e.Op == ir.OpLookup }),
		informs: containing(func(e *ir.Expr) bool { return e.Op.IsComparison() && e.Args[0].Type.IsInteger() }),
		open:    containing(func(e *ir.Expr) bool { return e.Op == ir.OpInside || e.Op.IsRule() || ir.IsFault(e) }),
	}
}

func (s *simplifier) block(body []ir.Stmt, known facts) []ir.Stmt {
	var result []ir.Stmt
	for _, stmt := range body {
		replacement := s.statement(stmt, known)
		result, known = append(result, replacement...), after(known, replacement)
	}
	return result
}

func (s *simplifier) statement(stmt ir.Stmt, known facts) []ir.Stmt {
	s.share = ir.Share() // afresh, so that names and places do not spread to other statements
	switch stmt := stmt.(type) {
	case *ir.Sweep:
		return s.sweep(stmt, known)
	case *ir.Repeat:
		r := clone(stmt)
		r.Range = s.ranges([]ir.Range{r.Range}, s.scope(known))[0]
		known = known.Loop(r)
		r.Body = s.block(r.Body, known)
		r.Until = optional(s.scope(after(known, r.Body)).rewrite, r.Until)
		return block(r)
	}
	switch stmt = mapExprs(stmt, s.scope(known).rewrite); stmt := stmt.(type) {
	case *ir.Let:
		if stmt.Value.Op == ir.OpConst {
			s.constants[stmt.Var] = stmt.Value
		}
		// Asserts tell later statements more than faults within the value do.
		if asserts, passed := checksOver(nil, []*ir.Expr{stmt.Value}, faultless); len(asserts) > 0 {
			return s.block(append(asStatements(asserts), mapExprs(stmt, passed)), known)
		}
	case *ir.Assert:
		if stmt.Cond.Is(1) {
			return nil
		}
	case *ir.If:
		if stmt.Cond.Is(1) {
			return s.block(stmt.Then, known)
		}
		if stmt.Cond.Is(0) {
			return s.block(stmt.Else, known)
		}
	}
	return block(nested(stmt, known, s.block))
}

func (s *simplifier) sweep(original *ir.Sweep, known facts) []ir.Stmt {
	ranges := s.ranges(original.Ranges, s.scope(known))
	known = known.With(ranges...)
	mask := condition(optional(s.scope(known).rewrite, original.Mask))
	if mask != nil && mask.Is(0) && !canFault(ir.Bounds(ranges)...) {
		return nil
	}
	point := &ir.Sweep{Values: original.Values, Stores: original.Stores}
	weightless := s.scope(known.Assume(mask))
	weightless.dropped = map[*ir.Expr]*ir.Expr{}
	sweep := ir.Rewriter(weightless.rewrite).Sweep(point)
	if losesReads(point, sweep, weightless.dropped) {
		sweep = ir.Rewriter(s.scope(known.Assume(mask)).rewrite).Sweep(point)
	}
	sweep.Ranges, sweep.Mask, sweep.Pos = ranges, mask, original.Pos
	for i, st := range sweep.Stores {
		sweep.Stores[i].Guard = condition(st.Guard)
	}
	return asStatements(trimmed(sweep))
}

// losesReads reports whether a store no longer reads a cell, because it had a weight of zero. A NaN in that
// cell would then not show.
func losesReads(before, after *ir.Sweep, dropped map[*ir.Expr]*ir.Expr) bool {
	if len(dropped) == 0 {
		return false
	}
	for i, st := range before.Stores {
		var gone []*ir.Expr
		for e := range ir.Walk(st.Value) {
			gone = append(gone, dropped[e])
		}
		left := map[*ir.Expr]bool{}
		for e := range ir.Walk(after.Stores[i].Value) {
			left[e] = true
		}
		if ir.AnyNode(func(e *ir.Expr) bool { return ir.IsLoad(e) && e.Type.IsReal() && !left[e] }, gone...) {
			return true
		}
	}
	return false
}

// ranges simplifies each bound with what is known of the indices that it uses, and of no others: a range
// that needs no outer index may be moved outwards.
func (s *simplifier) ranges(ranges []ir.Range, outer *scope) []ir.Range {
	var result []ir.Range
	for _, r := range ranges {
		at := outer
		if uses(ir.Indices(result), boundsOf(r)...) {
			at = outer.inner(outer.known.With(result...), ir.Indices(result))
		}
		r = ir.Rewriter(at.rewrite).Ranges([]ir.Range{r})[0]
		if n, fixed := stepOf(r).Int(); fixed && n <= 1 { // an assert refuses a step below 1
			r.Step = nil
		}
		result = append(result, r)
	}
	return result
}

// scope is a part of a statement in which the same facts hold.
type scope struct {
	*simplifier
	known facts
	// outer is the scope around this one, which does not know indices.
	outer   *scope
	indices []*ir.Var
	done    map[*ir.Expr]*ir.Expr
	prover  func(*ir.Expr) bool
	proofs  map[*ir.Expr]bool
	// dropped, if not nil, lets products with a zero from a table be left out, and records them.
	dropped map[*ir.Expr]*ir.Expr
}

func (s *simplifier) scope(known facts) *scope {
	return &scope{simplifier: s, known: known, prover: known.Prover(), done: map[*ir.Expr]*ir.Expr{}, proofs: map[*ir.Expr]bool{}}
}

func (c *scope) inner(known facts, indices []*ir.Var) *scope {
	inner := c.scope(known)
	inner.outer, inner.indices, inner.dropped = c, indices, c.dropped
	return inner
}

// rewrite simplifies e in the outermost scope that it can, so that what is shared stays shared.
func (c *scope) rewrite(e *ir.Expr) *ir.Expr {
	result, ok := c.done[e]
	if ok {
		return result
	}
	if c.outer != nil && !slices.ContainsFunc(c.free.Of(e), func(v *ir.Var) bool { return slices.Contains(c.indices, v) }) {
		if result = c.outer.rewrite(e); c.open(result) && c.retries < maxRetries {
			c.retries++
			result = nil
		}
	}
	if result == nil {
		result = c.share(like(e, c.node(e)))
	}
	c.done[e] = result
	return result
}

func (c *scope) node(e *ir.Expr) *ir.Expr {
	switch {
	case c.constants[e.Var] != nil:
		return c.constants[e.Var]
	case e.Op.IsLazy():
		return c.choice(e)
	case e.Op.IsReduction():
		ranges := c.ranges(e.Ranges, c)
		body := c.inner(c.known.With(ranges...), ir.Indices(ranges)).rewrite(e.Args[0])
		if e.Op == ir.OpSum && body.Is(0) && !canFault(ir.Bounds(ranges)...) {
			return body
		}
		return reduce(e.Op, ranges, body)
	}
	result := ir.Rewriter(c.rewrite).Operands(e)
	if e.Op == ir.OpMul && c.dropped != nil {
		for i, weight := range result.Args {
			if weight.Is(0) && c.tabled(e.Args[i]) && !c.faults(result) {
				c.dropped[e] = result
				return zeroOf(e.Type)
			}
		}
	}
	return c.decide(c.fold(result))
}

func (c *scope) choice(e *ir.Expr) *ir.Expr {
	cond := c.rewrite(e.Args[0])
	if isCheck(e) && cond.Op != ir.OpConst && !c.faults(cond) && c.proves(cond) {
		cond = ir.Truth(true)
	}
	arm := func(i int, given *ir.Expr) *ir.Expr {
		// A guard's own test is not assumed: the load of a zero rule keeps its clamp, and so is valid anywhere.
		if given.Op == ir.OpConst || isCheck(e) || !c.open(e.Args[i]) || !c.informs(given) {
			return c.rewrite(e.Args[i])
		}
		return c.inner(c.known.Assume(given), nil).rewrite(e.Args[i])
	}
	switch {
	case e.Op == ir.OpSelect && cond.Is(0):
		return arm(2, cond)
	case e.Op == ir.OpSelect && cond.Is(1):
		return arm(1, cond)
	case e.Op == ir.OpSelect:
		a, b := arm(1, cond), arm(2, ir.Not(cond))
		if a == b && !c.faults(cond) {
			return a
		}
		return e.With(cond, a, b)
	case cond.Op == ir.OpConst && cond.Is(1) == (e.Op == ir.OpOrElse):
		return cond
	}
	given, join := cond, ir.All
	if e.Op == ir.OpOrElse {
		given, join = ir.Not(cond), ir.Any
	}
	second := arm(1, given)
	if second.Op == ir.OpConst && second.Is(1) == (e.Op == ir.OpOrElse) && !c.faults(cond) {
		return second
	}
	return join(cond, second)
}

func (c *scope) proves(cond *ir.Expr) bool {
	cond = c.share(cond)
	proved, ok := c.proofs[cond]
	if !ok {
		proved = c.prover(cond)
		c.proofs[cond] = proved
	}
	return proved
}

// decide replaces a test, a rule or an extreme of I64 values by its outcome, if the facts settle that.
func (c *scope) decide(e *ir.Expr) *ir.Expr {
	if len(e.Args) != 2 || !e.Args[0].Type.IsInteger() {
		return e
	}
	a, b := e.Args[0], e.Args[1]
	switch {
	case c.faults(e):
	case e.Op == ir.OpInside || e.Op.IsComparison():
		if c.proves(e) {
			return ir.Truth(true)
		}
		if c.proves(ir.Not(e)) {
			return ir.Truth(false)
		}
	case e.Type != ir.I64:
	case e.Op.IsRule() || e.Op == ir.OpMod:
		if c.proves(ir.Inside(a, b)) {
			return a
		}
	case e.Op == ir.OpMin || e.Op == ir.OpMax:
		if e.Op == ir.OpMax {
			a, b = b, a
		}
		if c.proves(ir.Compare(ir.OpLe, a, b)) {
			return e.Args[0]
		}
		if c.proves(ir.Compare(ir.OpLe, b, a)) {
			return e.Args[1]
		}
	}
	return e
}
