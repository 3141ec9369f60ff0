package lower

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Values emits what exprs share, and returns them ready for a plan. A nil stays nil.
//
// A node gets a variable if it is used twice or the source named it. It is computed in this block if every
// evaluation reaches it or if computing it early is harmless; otherwise it stays inside its lazy arm or
// its reduction's loop.
func (b *Block) Values(exprs ...*ir.Expr) []*ir.Expr {
	if !slices.ContainsFunc(exprs, func(e *ir.Expr) bool { return e != nil && !trivial(e) }) {
		return slices.Clone(exprs)
	}
	roots := b.canon.List(exprs)
	g := &graph{Block: b.Nested(), uses: map[*ir.Expr]int{}}
	g.survey(roots)
	values := ir.Rewriter(g.emit).List(roots)
	b.Emit(g.Stmts...)
	return values
}

// graph is one call of Values. Its block keeps the results only until that call returns.
type graph struct {
	*Block
	uses       map[*ir.Expr]int
	here       map[*ir.Expr]bool // computed in this block, if at all
	reductions []*ir.Expr        // those that are here, operands first
}

func (g *graph) operands(e *ir.Expr) []*ir.Expr {
	if g.lookup(e) != nil {
		return nil
	}
	return e.Operands()
}

func (g *graph) survey(roots []*ir.Expr) {
	var order []*ir.Expr
	bound := map[*ir.Var]bool{}
	var count func(e *ir.Expr)
	count = func(e *ir.Expr) {
		if e == nil {
			return
		}
		if g.uses[e]++; g.uses[e] > 1 {
			return
		}
		for _, a := range g.operands(e) {
			count(a)
		}
		if g.lookup(e) == nil {
			for _, r := range e.Ranges {
				bound[r.Index] = true
			}
		}
		order = append(order, e)
	}
	for _, e := range roots {
		count(e)
	}
	g.here = strict(roots, func(e *ir.Expr) bool { return g.lookup(e) != nil })
	for _, e := range order {
		switch {
		case g.lookup(e) != nil:
			g.here[e] = true
		case e.Op.IsReduction():
			if g.here[e] {
				g.reductions = append(g.reductions, e)
			}
		case Harmless(e) && !bound[e.Var] && !slices.ContainsFunc(e.Args, func(a *ir.Expr) bool { return !g.here[a] }):
			g.here[e] = true
		}
	}
}

// emit returns the finished form of a node that is here.
func (g *graph) emit(e *ir.Expr) *ir.Expr {
	if e == nil || trivial(e) {
		return e
	}
	if value := g.lookup(e); value != nil {
		return value
	}
	var value *ir.Expr
	switch {
	case e.Op.IsReduction():
		g.reduce(e)
		return g.lookup(e)
	case e.Op.IsLazy() && slices.ContainsFunc(e.Args[1:], func(a *ir.Expr) bool { return !g.here[a] }):
		value = g.choose(e)
	default:
		value = ir.Rewriter(g.emit).Operands(e)
	}
	if g.uses[e] > 1 || e.Name != "" {
		scope, place := g.Block, g.Block
		switch {
		case e.Type != ir.I64 || e.Lanes > 0:
		case g.root != nil && dependsOnly(e, ir.Size):
			scope, place, value = g.root, g.root, g.root.reusing(e)
		case dependsOnly(e, ir.Size, ir.Scalar, ir.Counter, ir.Index):
			scope = g.parent // it cannot change, so later statements may use it too
		}
		value = place.name(nameFor(e), value)
		scope.keep(e, value)
	}
	return value
}

// reusing returns e with the variables that b has for its parts.
func (b *Block) reusing(e *ir.Expr) *ir.Expr {
	if value := b.lookup(e); value != nil {
		return value
	}
	return ir.Rewriter(b.reusing).Operands(e)
}

// dependsOnly reports whether e is harmless arithmetic on variables with the given roles.
func dependsOnly(e *ir.Expr, roles ...ir.Role) bool {
	return !ir.Contains(e, func(n *ir.Expr) bool { return !Harmless(n) || n.Op == ir.OpVar && !slices.Contains(roles, n.Var.Role) })
}

// prepare computes the shared nodes under exprs that belong here, so that nested blocks find them.
func (g *graph) prepare(exprs []*ir.Expr) {
	seen := map[*ir.Expr]bool{}
	var visit func(e *ir.Expr)
	visit = func(e *ir.Expr) {
		if seen[e] {
			return
		}
		seen[e] = true
		if g.here[e] && (g.uses[e] > 1 || e.Op.IsReduction()) {
			g.emit(e)
			return
		}
		for _, a := range g.operands(e) {
			visit(a)
		}
	}
	for _, e := range exprs {
		visit(e)
	}
}

// choose emits a lazy operation: as an expression if its arms need no statements, else as a branch.
func (g *graph) choose(e *ir.Expr) *ir.Expr {
	args := []*ir.Expr{g.emit(e.Args[0])}
	g.prepare(e.Args[1:])
	var arms []*Block
	for _, a := range e.Args[1:] {
		arm := g.Nested()
		args, arms = append(args, arm.Value(a)), append(arms, arm)
	}
	if !slices.ContainsFunc(arms, func(arm *Block) bool { return len(arm.Stmts) > 0 }) {
		return e.With(args...)
	}
	cond, start := args[0], Splat(ir.Number(e.Type, 0), e.Lanes)
	if e.Op == ir.OpOrElse {
		cond, start = ir.Not(cond), ir.Truth(true)
	}
	result := g.define(nameFor(e), start)
	var blocks [2][]loop.Stmt
	for i, arm := range arms {
		blocks[i] = append(arm.Stmts, &loop.Assign{Var: result, Value: args[i+1]})
	}
	g.Emit(&loop.If{Cond: cond, Then: blocks[0], Else: blocks[1]})
	return result.Ref()
}

// nameFor suggests a variable's name for e.
func nameFor(e *ir.Expr) string {
	switch {
	case e.Name != "":
		return e.Name
	case e.Op.IsReduction() || e.Op.IsRule():
		return e.Op.String()
	case e.Op == ir.OpAt && e.Args[0].Op == ir.OpVar:
		return e.Args[0].Var.Name + "_at"
	case e.Type == ir.Bool:
		return "holds"
	case e.Op == ir.OpAdd && e.Args[0].Name == rowName:
		return "cell"
	case e.Type.IsInteger():
		return "n"
	}
	return "v"
}
