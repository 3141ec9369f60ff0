package schedule

import (
	"fmt"

	"github.com/stencilc/stencilc/ir"
)

// maxOperations bounds the arithmetic of one sweep. The time that a C compiler takes grows with its square,
// and is about half a minute at the limit.
const maxOperations = 20_000

// checkSize refuses a kernel that no back end would finish compiling.
func checkSize(k *ir.Kernel) error {
	for _, kernel := range k.Reachable() {
		for s := range ir.Statements(kernel.Body) {
			if sweep, ok := s.(*ir.Sweep); ok && operations(sweep) > maxOperations {
				return fmt.Errorf("%s: this statement has %d operations once its funcs are expanded, and the limit for compiled code is %d; "+
					"write long sums with sum over a table, or keep parts in var fields", sweep.Pos, operations(sweep), maxOperations)
			}
		}
	}
	return nil
}

func operations(s *ir.Sweep) (n int) {
	for e := range ir.Walk(s.PointExprs()...) {
		if len(e.Args) > 0 && e.Op != ir.OpLoad {
			n++
		}
	}
	return n
}
