package pass

import "github.com/stencilc/stencilc/ir"

// dropArms removes the arms that constant conditions rule out. The front end keeps them for the ranges that they limit.
func dropArms(k *ir.Kernel, _ Options) {
	taken := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpSelect || e.Args[0].Op != ir.OpConst {
			return e
		}
		return like(e, ir.Select(e.Args[0], e.Args[1], e.Args[2]))
	})
	replaceEach(k, func(s ir.Stmt, _ facts) []ir.Stmt { return block(mapExprs(s, taken)) })
}
