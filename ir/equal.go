package ir

import "slices"

// head is what identifies a node apart from its operands.
type head struct {
	op        Op
	typ       Type
	lanes     int
	value     [3]uint64
	v         *Var
	field     *Field
	table     *Table
	fault     *Fault
	intrinsic Intrinsic
}

func (e *Expr) head() head {
	return head{e.Op, e.Type, e.Lanes, e.Value.bits(), e.Var, e.Field, e.Table, e.Fault, e.Intrinsic}
}

func sameIndices(a, b []Range) bool {
	return slices.EqualFunc(a, b, func(r, s Range) bool { return r.Index == s.Index && (r.Step == nil) == (s.Step == nil) })
}

// Equal reports whether a and b are the same computation, node for node.
func Equal(a, b *Expr) bool {
	if a == b || a == nil || b == nil || a.Op != b.Op || a.Var != b.Var {
		return a == b
	}
	var known map[[2]*Expr]bool
	var equal func(a, b *Expr) bool
	equal = func(a, b *Expr) bool {
		if a == b || known[[2]*Expr{a, b}] {
			return true
		}
		if a == nil || b == nil || a.head() != b.head() || !sameIndices(a.Ranges, b.Ranges) ||
			!slices.EqualFunc(a.Operands(), b.Operands(), equal) {
			return false
		}
		if len(a.Args) > 1 {
			if known == nil {
				known = map[[2]*Expr]bool{}
			}
			known[[2]*Expr{a, b}] = true
		}
		return true
	}
	return equal(a, b)
}

// Share returns a Rewriter under which equal expressions become one node, which keeps the first name
// that any of them has. This is how common subexpressions are found.
func Share() Rewriter {
	type key struct {
		head
		first [3]*Expr
	}
	nodes := map[key][]*Expr{}
	return Rewrite(func(e *Expr) *Expr {
		k := key{head: e.head()}
		copy(k.first[:], e.Args)
		for _, n := range nodes[k] {
			if sameIndices(n.Ranges, e.Ranges) && slices.Equal(n.Operands(), e.Operands()) {
				if n.Name == "" {
					n.Name = e.Name
				}
				return n
			}
		}
		own := *e // a copy, so that naming it later changes no other graph
		nodes[k] = append(nodes[k], &own)
		return &own
	})
}
