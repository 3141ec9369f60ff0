package pass

import "github.com/stencilc/stencilc/ir"

// WithFields returns body with each field of to in the place of its key, in loads, stores, calls and swaps.
func WithFields(body []ir.Stmt, to map[*ir.Field]*ir.Field) []ir.Stmt {
	fields := fieldMap(to)
	loads := ir.Rewrite(fields.load)
	return replace(body, facts{}, func(s ir.Stmt, _ facts) []ir.Stmt {
		if swap, ok := s.(*ir.Swap); ok {
			return block(&ir.Swap{A: fields.of(swap.A), B: fields.of(swap.B), Odd: swap.Odd})
		}
		return block(fields.targets(mapExprs(s, loads)))
	})
}
