package schedule

import (
	"fmt"

	"github.com/stencilc/stencilc/ir"
)

// maxOperations bounds the arithmetic of one sweep. The time that a C compiler takes grows with its square,
// and is about half a minute at the limit.
const maxOperations = 20_000

// maxSweeps bounds those of a kernel and its callees. Each takes about a megabyte to lower, and 40 ms to compile.
const maxSweeps = 1500

// checkSize refuses a kernel that no back end would finish compiling.
func checkSize(k *ir.Kernel) error {
	var sweeps []*ir.Sweep
	for _, kernel := range k.Reachable() {
		for s := range ir.Statements(kernel.Body) {
			if sweep, ok := s.(*ir.Sweep); ok {
				sweeps = append(sweeps, sweep)
			}
		}
	}
	if len(sweeps) > maxSweeps {
		return fmt.Errorf("%s: kernel %s has %d assignments and foralls, and the limit for compiled code is %d; "+
			"use a repeat, or an axis in place of many fields", k.Pos, k.Name, len(sweeps), maxSweeps)
	}
	for _, s := range sweeps {
		if n := operations(s); n > maxOperations {
			return fmt.Errorf("%s: this statement has %d operations once its funcs are expanded, and the limit for compiled code is %d; "+
				"write long sums with sum over a table, or keep parts in var fields", s.Pos, n, maxOperations)
		}
	}
	return nil
}

// operations counts equal expressions once, as a C compiler does.
func operations(s *ir.Sweep) (n int) {
	for e := range ir.Walk(ir.Share().Sweep(s).PointExprs()...) {
		if len(e.Args) > 0 && e.Op != ir.OpLoad {
			n++
		}
	}
	return n
}
