package cpu

import (
	"testing"

	"github.com/stencilc/stencilc/ir"
)

// origin follows a lane back through shuffles.
func origin(e *ir.Expr, lane int) (*ir.Expr, int) {
	if e.Op == ir.OpVar {
		return e, lane
	}
	from := int(e.Args[2+lane].Value.Int)
	return origin(e.Args[from/e.Lanes], from%e.Lanes)
}

func TestInterleavedTakesPartsInTurn(t *testing.T) {
	for _, elem := range []ir.Type{ir.U16, ir.F32, ir.F64} {
		for _, bytes := range []int{16, 32, 64} {
			var parts []*ir.Expr
			lanes := bytes / elem.Size()
			for n := 1; n <= 32; n++ {
				parts = append(parts, (&ir.Var{Name: "part", Type: elem, Lanes: lanes}).Ref())
				woven := interleaved(parts)
				for cell := range n * lanes {
					if part, lane := origin(woven[cell/lanes], cell%lanes); part != parts[cell%n] || lane != cell/n {
						t.Fatalf("cell %d of %d parts of %d × %v is misplaced", cell, n, lanes, elem)
					}
				}
			}
		}
	}
}
