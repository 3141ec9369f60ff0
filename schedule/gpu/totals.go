package gpu

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// finisher returns the sweep that takes the total of a product's sum.
type finisher func(total *ir.Expr) *ir.Sweep

// totalsVisitor is given the totals of neighbouring cells in a row, and the place of the first in the tile.
type totalsVisitor func(k *lower.Block, row, column spot, totals []*ir.Expr)

// spot is a row or a column of a tile: the place at which its run starts, and its lane in that run.
type spot struct{ place, lane *ir.Expr }

// finish does what the sweep does with the work-group's sums, or sets them aside if they are those of one part.
func (m *multiplier) finish(k *lower.Block) {
	visit := m.ownTotals
	if m.slices > 1 {
		m.pool(k)
		visit = m.pooledTotals
	}
	with := func(sweep finisher) func(*lower.Block) {
		store := func(k *lower.Block, row, column spot, totals []*ir.Expr) { m.store(k, sweep, row, column, totals) }
		return func(k *lower.Block) {
			k.IfElse(m.storesVectors(sweep(ir.Number(m.Type(), 0))),
				func(k *lower.Block) { visit(k, m.operands[1].run, store) }, func(k *lower.Block) { visit(k, 1, store) })
		}
	}
	k.IfElse(m.partials.Used, with(m.partials.Keep), with(m.Finish))
}

// storesVectors is the condition that s can store each run of the tile's columns with one access. Then none is moved.
func (m *multiplier) storesVectors(s *ir.Sweep) *ir.Expr {
	st, rows, columns := s.Stores[0], m.operands[0], m.operands[1]
	corner := ir.Substitute(map[*ir.Var]*ir.Expr{m.Rows.Index: rows.corner, m.Columns.Index: columns.corner})
	return ir.All(ir.Truth(len(s.Stores) == 1 && len(s.Values) == 0),
		m.inVectors(st.Field, st.Subs, corner, m.Columns.Index, m.Rows.Index, columns.run), columns.movesWholeRuns())
}

// store emits the points of a sweep for some totals, unless another run of the tile has those cells.
func (m *multiplier) store(k *lower.Block, sweep finisher, row, column spot, totals []*ir.Expr) {
	rows, columns := m.operands[0], m.operands[1]
	i, isNew := rows.indexOf(row)
	j, isInside := columns.indexOf(column)
	if len(totals) > 1 {
		j = ir.Add(columns.corner, column.place)
		isInside = ir.Less(j, m.Columns.Hi)
	}
	at := func(lane int) *ir.Sweep {
		return ir.Substitute(map[*ir.Var]*ir.Expr{m.Rows.Index: i, m.Columns.Index: ir.Plus(j, lane)}).Sweep(sweep(totals[lane]))
	}
	k.If(ir.All(isNew, isInside), func(k *lower.Block) {
		if len(totals) == 1 {
			k.Point(at(0), writer(m.host))
			return
		}
		st, values := at(0).Stores[0], make([]*ir.Expr, len(totals))
		for lane := range values {
			values[lane] = at(lane).Stores[0].Value
		}
		// NVIDIA's compiler takes a vector apart if it can fold a constant into the address.
		k.Store(m.host.Pointer(st.Field).Ref(), loop.Intrinsic(loop.Eager, ir.I64, 0, lower.Offset(st.Field, st.Subs)), pack(values))
	})
}

// indexOf returns the index at a spot, and the condition that no earlier run has it.
func (o *operand) indexOf(s spot) (index, isNew *ir.Expr) {
	index = ir.Add(o.indexAt(s.place), s.lane)
	return index, ir.AtMost(ir.Add(o.corner, s.place), index)
}

// spotAt is the spot at a place in the tile.
func (o *operand) spotAt(place *ir.Expr) spot {
	_, lane := divide(ir.U32, place, ir.Int(o.run))
	return spot{ir.Sub(place, lane), lane}
}

// ownSpot is the nth of the thread's rows or columns.
func (o *operand) ownSpot(n *ir.Expr) spot {
	return spot{o.placeOf(ir.Div(n, ir.Int(o.run))), ir.Mod(n, ir.Int(o.run))}
}

// ownTotals visits the thread's sums, so many at a time. Single cells are the rare case unless the device
// has no vectors for them, so there a loop over the rows keeps the code short.
func (m *multiplier) ownTotals(k *lower.Block, lanes int, visit totalsVisitor) {
	sums := k.Array("sums", m.Type(), len(m.sums), false)
	for i, sum := range m.sums {
		k.Store(sums, ir.Int(i), sum.Ref())
	}
	rows, columns := m.operands[0], m.operands[1]
	each := k.For("row", ir.Int(0), ir.Int(m.registers[0]), nil, func(k *lower.Block, row *ir.Expr) {
		k.For("column", ir.Int(0), ir.Int(m.registers[1]), ir.Int(lanes), func(k *lower.Block, column *ir.Expr) {
			totals := make([]*ir.Expr, lanes)
			for i := range totals {
				totals[i] = k.Let("total", loop.At(sums, ir.Plus(ir.Add(ir.Mul(row, ir.Int(m.registers[1])), column), i)))
			}
			visit(k, rows.ownSpot(row), columns.ownSpot(column), totals)
		}).Unroll = m.registers[1] / lanes
	})
	if each.Unroll = m.registers[0]; lanes == 1 && m.hardware.Warp > 0 {
		each.Unroll = 1
	}
}

// pooled is the offset in shared memory of a slice's sum for a place in the tile.
func (m *multiplier) pooled(slice, row, column *ir.Expr) *ir.Expr {
	return ir.Convert(ir.I32, ir.Add(ir.Mul(ir.Add(ir.Mul(slice, ir.Int(m.extent(0))), row), ir.Int(m.poolPitch())), column))
}

// pool puts the sums of all slices in shared memory.
func (m *multiplier) pool(k *lower.Block) {
	rows, columns := m.operands[0], m.operands[1]
	first, lanes := k.Let("own", m.pooled(m.slice, rows.placeOf(ir.Int(0)), columns.placeOf(ir.Int(0)))), m.runOf(columns.run)
	apart := func(o *operand, n int) *ir.Expr { return ir.Int(n/o.run*o.items[o.side]*o.run + n%o.run) }
	barrier(k)
	for i := 0; i < len(m.sums); i += lanes {
		values := make([]*ir.Expr, lanes)
		for lane := range values {
			values[lane] = m.sums[i+lane].Ref()
		}
		k.Store(m.shared, ir.Add(first, m.pooled(ir.Int(0), apart(rows, i/m.registers[1]), apart(columns, i%m.registers[1]))), pack(values))
	}
	barrier(k)
}

// pooledTotals adds up the slices' sums, so many cells at a time. Neighbouring threads take neighbouring cells.
// Where there are enough to go round, each takes a whole run of rows at once, which share their arithmetic.
func (m *multiplier) pooledTotals(k *lower.Block, lanes int, visit totalsVisitor) {
	inRow, rows := m.extent(1)/lanes, m.operands[0].run
	if m.extent(0)*inRow < rows*m.threads() {
		rows = 1
	}
	count := m.extent(0) / rows * inRow
	k.For("turn", ir.Int(0), ir.Int(count), ir.Int(m.threads()), func(k *lower.Block, turn *ir.Expr) {
		n := k.Let("piece", ir.Add(turn, m.thread))
		k.If(ir.Any(ir.Truth(count%m.threads() == 0), ir.Less(n, ir.Int(count))), func(k *lower.Block) {
			row, column := divide(ir.U32, n, ir.Int(inRow))
			if m.threads()%inRow == 0 {
				_, column = divide(ir.U32, m.thread, ir.Int(inRow))
			}
			row, column = k.Let("row", ir.Mul(row, ir.Int(rows))), k.Let("column", ir.Mul(column, ir.Int(lanes)))
			totals := make([][]*ir.Expr, rows)
			for i := range totals {
				totals[i] = m.addPooled(k, ir.Plus(row, i), column, lanes)
			}
			for i := range totals {
				at := spot{row, ir.Int(i)}
				if rows == 1 {
					at = m.operands[0].spotAt(row)
				}
				visit(k, at, m.operands[1].spotAt(column), totals[i])
			}
		})
	}).Unroll = 1
}

// addPooled returns the totals of so many cells from a place in the tile.
func (m *multiplier) addPooled(k *lower.Block, row, column *ir.Expr, lanes int) (totals []*ir.Expr) {
	first, vector := k.Let("cell", m.pooled(ir.Int(0), row, column)), m.runOf(lanes)
	for i := 0; i < lanes; i += vector {
		totals = append(totals, unpack(k, "sums", m.shared, ir.Plus(first, i), vector)...)
		for slice := 1; slice < m.slices; slice++ {
			for lane, sum := range unpack(k, "sums", m.shared, ir.Add(first, m.pooled(ir.Int(slice), ir.Int(0), ir.Int(i))), vector) {
				totals[i+lane] = ir.Add(totals[i+lane], sum)
			}
		}
	}
	return k.Values(totals...)
}
