package loop

import (
	"iter"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// Statements yields each statement of body and those nested in it, in order. It does not follow calls.
func Statements(body []Stmt) iter.Seq[Stmt] {
	return func(yield func(Stmt) bool) {
		for _, s := range body {
			if !yield(s) {
				return
			}
			for _, block := range Blocks(s) {
				for inner := range Statements(*block) {
					if !yield(inner) {
						return
					}
				}
			}
		}
	}
}

// Blocks lists the blocks directly inside s.
func Blocks(s Stmt) []*[]Stmt {
	switch s := s.(type) {
	case *For:
		return []*[]Stmt{&s.Body}
	case *If:
		return []*[]Stmt{&s.Then, &s.Else}
	case *Parallel:
		return []*[]Stmt{&s.Body}
	}
	return nil
}

// Defined returns the variable that s makes, if any.
func Defined(s Stmt) *ir.Var {
	switch s := s.(type) {
	case *Define:
		return s.Var
	case *Array:
		return s.Var
	case *For:
		return s.Var
	case *Alloc:
		return s.Var
	}
	return nil
}

// ExprsOf lists the expressions that s itself evaluates, leaving out those of nested statements.
func ExprsOf(s Stmt) []*ir.Expr {
	var all []*ir.Expr
	switch s := s.(type) {
	case *Define:
		all = []*ir.Expr{s.Value}
	case *Assign:
		all = []*ir.Expr{s.Value}
	case *Store:
		all = []*ir.Expr{s.Pointer, s.Offset, s.Value}
	case *Do:
		all = []*ir.Expr{s.Expr}
	case *For:
		all = []*ir.Expr{s.Lo, s.Hi, s.Step}
	case *If:
		all = []*ir.Expr{s.Cond}
	case *Call:
		all = slices.Clone(s.Args)
	case *Swap:
		all = []*ir.Expr{s.A.Ref(), s.B.Ref()}
	case *Alloc:
		all = slices.Clone(s.Extents)
		if s.Like != nil {
			all = append(all, s.Like.Ref())
		}
	case *Parallel:
		all = []*ir.Expr{s.Threads}
	case *Launch:
		all = slices.Concat(s.Groups[:], s.Args)
	case *Fail:
		all = []*ir.Expr{s.Value}
	case *Poll:
		all = []*ir.Expr{s.Done, s.Total}
	}
	return slices.DeleteFunc(all, func(e *ir.Expr) bool { return e == nil })
}

// Exprs yields each node of each expression in body once.
func Exprs(body []Stmt) iter.Seq[*ir.Expr] {
	var roots []*ir.Expr
	for s := range Statements(body) {
		roots = append(roots, ExprsOf(s)...)
	}
	return ir.Walk(roots...)
}

// Free lists the variables that body reads and does not define, in order of first use.
func Free(body []Stmt) []*ir.Var {
	known := map[*ir.Var]bool{}
	for s := range Statements(body) {
		known[Defined(s)] = true
	}
	var free []*ir.Var
	for e := range Exprs(body) {
		if e.Op == ir.OpVar && !known[e.Var] {
			known[e.Var] = true
			free = append(free, e.Var)
		}
	}
	return free
}
