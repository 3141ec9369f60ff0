package cpu

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// aheadBytes is how far ahead of a sweep its cells are called in. The processor's own prefetcher keeps
	// fewer lines in flight, and stops at the end of each page.
	aheadBytes = 2048
)

// prefetch calls in the line that lies some bytes past a cell of f, and need not exist.
func prefetch(host *lower.Builder, b *lower.Block, f *ir.Field, offset *ir.Expr, bytes int) {
	effect(b, loop.Prefetch, host.Pointer(f).Ref(), lower.Displace(offset, ir.Linear{Const: int64(bytes / f.Elem.Size())}))
}

// fetchAhead calls in what a later pass of blk's loop will be the first to read, and to write unless streams holds.
func (r *rows) fetchAhead(b *lower.Block, blk *block, streams *ir.Expr) {
	fetch := func(b *lower.Block, cell *ir.Expr) {
		step, _ := stride(cell.Field, cell.Args, r.in.x)
		bytes := int(step) * cell.Type.Size() * r.lanes * blk.vectors
		for _, row := range blk.rows {
			for line := 0; line+lineBytes/2 <= bytes; line += lineBytes {
				offset := lower.Offset(cell.Field, row.List(cell.Args))
				if next := r.nextStep(cell); next != nil {
					prefetch(r.host, b, cell.Field, ir.Add(offset, next), line)
				} else {
					prefetch(r.host, b, cell.Field, offset, aheadBytes+line)
				}
			}
		}
	}
	read := r.leading(r.single.loads())
	for _, cell := range read {
		fetch(b, cell)
	}
	b.If(ir.Not(streams), func(b *lower.Block) {
		for _, cell := range r.leading(lower.Targets(r.inner.Stores)) {
			if !slices.ContainsFunc(read, func(load *ir.Expr) bool { return load.Field == cell.Field }) {
				fetch(b, cell)
			}
		}
	})
}

// nextStep returns how far a cell moves with each step of a recurrence, or nil if the sweep is none. What lies
// further along the row may belong to another thread.
func (r *rows) nextStep(cell *ir.Expr) *ir.Expr {
	st, axis, moves := r.inner.Stores[0], r.stepAxis(), slices.IndexFunc(cell.Args, usesCounter)
	if axis >= 0 && moves >= 0 {
		for _, load := range r.single.loads() {
			if load.Field != st.Field {
				continue
			}
			if d, ok := ir.Distance(st.Subs[axis], load.Args[axis]); ok && d != 0 {
				return ir.Mul(ir.Int(cmp.Compare(d, 0)), lower.Stride(cell.Field, moves))
			}
		}
	}
	return nil
}

// leading returns, for each stream of memory among cells, the one that is furthest ahead.
func (r *rows) leading(cells []*ir.Expr) []*ir.Expr {
	var leaders []*ir.Expr
	for _, cell := range cells {
		step, ok := stride(cell.Field, cell.Args, r.in.x)
		unused := func(index *ir.Var) bool { return !ir.Uses(cell, index) }
		if !ok || step > maxComponents || slices.Contains(r.resident, cell.Field) || slices.ContainsFunc(ir.Indices(r.box), unused) {
			continue
		}
		switch i := slices.IndexFunc(leaders, func(other *ir.Expr) bool { return r.sameStream(cell, other) }); {
		case i < 0:
			leaders = append(leaders, cell)
		case slices.Compare(offsets(cell), offsets(leaders[i])) > 0:
			leaders[i] = cell
		}
	}
	return leaders
}

// sameStream reports whether two cells are of one field, and not in different planes that the box does not cross.
func (r *rows) sameStream(a, b *ir.Expr) bool {
	last := len(a.Args) - 1
	return a.Field == b.Field && slices.EqualFunc(a.Args[:last], b.Args[:last], func(a, b *ir.Expr) bool {
		return ir.Uses(a, ir.Indices(r.box)...) || ir.Equal(a, b)
	})
}
