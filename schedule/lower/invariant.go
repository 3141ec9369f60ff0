package lower

import "github.com/stencilc/stencilc/ir"

// withInvariants runs loop, which evaluates terms for each value of r, after computing the functions and
// reductions in them that do not vary with it. A C compiler leaves those in the loop, since they branch.
func (b *Block) withInvariants(terms []*ir.Expr, r ir.Range, loop func(*Block)) {
	roots := b.canon.List(terms)
	varying := Varying(roots, r.Index)
	for e := range strict(roots, func(e *ir.Expr) bool { return b.lookup(e) != nil }) {
		if !varying[e] && b.lookup(e) == nil && (e.Op.IsReduction() || ir.OpSqrt <= e.Op && e.Op <= ir.OpHypot) {
			b.If(ir.Less(r.Lo, r.Hi), func(b *Block) {
				b.Hoist(terms, r.Index)
				loop(b)
			})
			return
		}
	}
	loop(b)
}
