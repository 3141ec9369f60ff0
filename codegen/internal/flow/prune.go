// Package flow holds what every printer needs to know about a plan: which of its variables are read,
// which cells are written, and which integers cannot be negative.
package flow

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Set is a set of variables.
type Set map[*ir.Var]bool

// Prune returns body without the variables that nothing reads, of which compilers complain, and
// the variables from outside that the rest reads. It does not change body.
func Prune(body []loop.Stmt) ([]loop.Stmt, Set) {
	var kept []loop.Stmt // in reverse
	read, assigned := Set{}, Assigned(body)
	for i, s := range slices.Backward(body) {
		s = MapBlocks(s, func(block []loop.Stmt) []loop.Stmt {
			block, inner := Prune(block)
			for v := range inner {
				read[v] = true
			}
			return block
		})
		v := loop.Defined(s)
		switch s := s.(type) {
		case *loop.Define:
			if !read[v] && feedsEffect(body[i+1:], v) {
				return Prune(slices.Insert(slices.Clone(body), i+1, loop.Stmt(&loop.Do{Expr: v.Ref()})))
			}
			if !read[v] && assigned[v] {
				return Prune(slices.Concat(body[:i], effect(s.Value), withoutAssigns(body[i+1:], v)))
			}
			if !read[v] {
				kept = append(kept, effect(s.Value)...)
				note(read, nil, effect(s.Value)...)
				continue
			}
		case *loop.Array:
			if !read[v] {
				continue
			}
			if !s.Shared && onlyStored(kept, v) {
				kept = append(kept, &loop.Do{Expr: v.Ref()})
			}
		case *loop.Assign:
			note(read, s.Var, s)
			kept = append(kept, s)
			continue
		}
		delete(read, v)
		note(read, nil, s)
		kept = append(kept, s)
	}
	slices.Reverse(kept)
	return kept, read
}

// note adds to read the variables that statements themselves read, except skip.
func note(read Set, skip *ir.Var, statements ...loop.Stmt) {
	for _, s := range statements {
		for e := range ir.Walk(loop.ExprsOf(s)...) {
			if e.Op == ir.OpVar && e.Var != skip {
				read[e.Var] = true
			}
		}
	}
}

// effect returns what must remain of e when its value is not needed.
func effect(e *ir.Expr) []loop.Stmt {
	if HasEffect(e) {
		return []loop.Stmt{&loop.Do{Expr: e}}
	}
	return nil
}

// HasEffect reports whether evaluating e does more than give a value.
func HasEffect(e *ir.Expr) bool {
	return ir.Contains(e, func(n *ir.Expr) bool {
		return n.Op == ir.OpFault || n.Intrinsic == loop.Claim || n.Intrinsic == loop.FlushTiny
	})
}

// feedsEffect reports whether v is read by an assignment to itself that must stay, such as one that adds a checked term.
func feedsEffect(body []loop.Stmt, v *ir.Var) bool {
	for s := range loop.Statements(body) {
		if a, ok := s.(*loop.Assign); ok && a.Var == v && HasEffect(a.Value) && ir.Uses(a.Value, v) {
			return true
		}
	}
	return false
}

// onlyStored reports whether body does nothing with an array but store to it.
func onlyStored(body []loop.Stmt, array *ir.Var) bool {
	for s := range loop.Statements(body) {
		exprs := loop.ExprsOf(s)
		if store, ok := s.(*loop.Store); ok && store.Pointer.Var == array {
			exprs = []*ir.Expr{store.Offset, store.Value}
		}
		if ir.AnyNode(func(e *ir.Expr) bool { return e.Var == array }, exprs...) {
			return false
		}
	}
	return true
}

func withoutAssigns(body []loop.Stmt, v *ir.Var) []loop.Stmt {
	var kept []loop.Stmt
	for _, s := range body {
		if a, ok := s.(*loop.Assign); ok && a.Var == v {
			kept = append(kept, effect(a.Value)...)
			continue
		}
		kept = append(kept, MapBlocks(s, func(block []loop.Stmt) []loop.Stmt { return withoutAssigns(block, v) }))
	}
	return kept
}

// MapBlocks returns s with f applied to the blocks directly inside it.
func MapBlocks(s loop.Stmt, f func([]loop.Stmt) []loop.Stmt) loop.Stmt {
	switch original := s.(type) {
	case *loop.For:
		s = new(*original)
	case *loop.If:
		s = new(*original)
	case *loop.Parallel:
		s = new(*original)
	}
	for _, block := range loop.Blocks(s) {
		*block = f(*block)
	}
	return s
}

// Assigned returns the variables that body assigns or swaps.
func Assigned(body []loop.Stmt) Set {
	assigned := Set{}
	for s := range loop.Statements(body) {
		switch s := s.(type) {
		case *loop.Assign:
			assigned[s.Var] = true
		case *loop.Swap:
			assigned[s.A], assigned[s.B] = true, true
		}
	}
	return assigned
}
