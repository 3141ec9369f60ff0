package cpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// lineBytes is the size of a cache line, as far as prefetching goes.
const lineBytes = 64

// productWorker is the function that computes a thread's share of a product: the strips from first to below
// end, where all those of one point of groups are numbered before those of the next.
type productWorker struct {
	*loop.Func
	// groups runs over the batch, the parts of the sum and the blocks of columns.
	groups     []ir.Range
	first, end *ir.Var
}

func (p *product) worker() productWorker {
	column := ir.Range{Index: &ir.Var{Name: "column_block", Type: ir.I64, Role: ir.Index}, Lo: ir.Int(0), Hi: ir.CeilDiv(p.Columns.Count(), p.width)}
	w := productWorker{
		groups: append(slices.Clip(p.Batch), p.partials.Parts, column),
		first:  &ir.Var{Name: "first", Type: ir.I64}, end: &ir.Var{Name: "end", Type: ir.I64},
	}
	body := p.host.NewBlock()
	strips := body.Let("strips", p.strips())
	body.For("group", ir.Div(w.first.Ref(), strips), ir.CeilDiv(w.end.Ref(), strips), nil, func(b *lower.Block, group *ir.Expr) {
		at := lower.Unflatten(w.groups, group)
		for _, r := range w.groups {
			b.Emit(&loop.Define{Var: r.Index, Value: b.Value(at[r.Index])})
		}
		row := func(strip *ir.Var) *ir.Expr {
			return ir.Between(ir.Add(p.Rows.Lo, ir.Mul(ir.Sub(strip.Ref(), ir.Mul(group, strips)), ir.Int(p.rows))), p.Rows.Lo, p.Rows.Hi)
		}
		mine := ir.Range{Index: p.Rows.Index, Lo: b.Let("top", row(w.first)), Hi: b.Let("bottom", row(w.end))}
		columns := piece(b, p.Columns, ir.Add(p.Columns.Lo, ir.Mul(column.Index.Ref(), p.width)), p.width)
		terms := piece(b, p.Terms, ir.Mul(p.partials.Parts.Index.Ref(), p.partials.Span), p.partials.Span)
		inPieces(b, mine, "block", p.height, func(b *lower.Block, rows ir.Range) {
			inPieces(b, terms, "block", p.depth, func(b *lower.Block, block ir.Range) { p.block(b, rows, columns, block, terms) })
		})
	})
	w.Func = p.function("", "A thread's share", body, w.first, w.end)
	return w
}

// piece returns the part of r that starts at lo and has at most size values.
func piece(b *lower.Block, r ir.Range, lo, size *ir.Expr) ir.Range {
	lo = b.Let(r.Index.Name+"_lo", lo)
	return ir.Range{Index: r.Index, Lo: lo, Hi: b.Let(r.Index.Name+"_hi", ir.Min(ir.Add(lo, size), r.Hi))}
}

// inPieces visits r in pieces of at most size values.
func inPieces(b *lower.Block, r ir.Range, name string, size *ir.Expr, visit func(*lower.Block, ir.Range)) {
	b.For(r.Index.Name+"_"+name, r.Lo, r.Hi, size, func(b *lower.Block, lo *ir.Expr) { visit(b, piece(b, r, lo, size)) })
}

func (p *product) function(suffix, doc string, body *lower.Block, last ...*ir.Var) *loop.Func {
	name := "product_" + p.Source.Stores[0].Field.Name + suffix
	return p.host.Function(loop.Worker, name, fmt.Sprintf("%s of the product at line %d.", doc, p.Source.Pos.Line), body, last...)
}

// outline emits a call of a new worker with the body that fill emits.
func (p *product) outline(b *lower.Block, suffix, doc string, args map[*ir.Var]*ir.Expr, fill func(*lower.Block)) {
	body := p.host.NewBlock()
	fill(body)
	b.Call(p.function(suffix, doc, body), args)
}

// within returns how far the index of r is past its start.
func within(r ir.Range) *ir.Expr { return ir.Sub(r.Index.Ref(), r.Lo) }

// block adds the terms of one block to the sums of its tiles, and finishes those if they are the last of all.
func (p *product) block(b *lower.Block, rows, columns, terms, all ir.Range) {
	wide := ir.Int(p.tileWidth())
	panelAt := func(own ir.Range) *ir.Expr {
		return loop.Address(p.host.Pointer(p.panels).Ref(), ir.Mul(ir.Sub(own.Lo, columns.Lo), p.depth))
	}
	inPieces(b, columns, "panel", wide, func(b *lower.Block, own ir.Range) { p.packPanel(b, panelAt(own), terms, own) })
	strip := func(b *lower.Block, strip ir.Range, left *ir.Expr) {
		inPieces(b, columns, "panel", wide, func(b *lower.Block, own ir.Range) {
			place := ir.Add(ir.Mul(ir.Sub(strip.Lo, rows.Lo), p.keptWidth()), ir.Mul(ir.Sub(own.Lo, columns.Lo), ir.Int(p.rows)))
			t := &tileOfSums{product: p, all: rows, strip: strip, columns: own, left: left, block: terms}
			t.cells = b.Let("tile", loop.Address(p.host.Pointer(p.tiles).Ref(), ir.Select(p.revisits(), place, ir.Int(0))))
			t.panel = b.Let("panel", panelAt(own))
			inPieces(b, terms, "run", ir.Int(runTerms), func(b *lower.Block, run ir.Range) {
				t.multiply(b, run, b.Let("adds", ir.Less(all.Lo, run.Lo)))
			})
			b.If(ir.Compare(ir.OpEq, terms.Hi, all.Hi), t.finish)
		})
	}
	inPieces(b, rows, "band", ir.Int(p.bandRows()), func(b *lower.Block, band ir.Range) {
		if !p.packs {
			strip(b, band, p.Left)
			return
		}
		down, across := band, terms
		if p.keepsColumns() {
			down, across = terms, band
		}
		cell := p.band.At(within(down), within(across))
		p.outline(b, "_band", "Packs rows of the left operand", nil, func(b *lower.Block) { p.copy(b, cell, p.Left, down, across) })
		inPieces(b, band, "strip", ir.Int(p.rows), func(b *lower.Block, own ir.Range) { strip(b, own, cell) })
	})
}

// copy stores value in cell at each point of a rectangle.
func (p *product) copy(b *lower.Block, cell, value *ir.Expr, down, across ir.Range) {
	s := &ir.Sweep{Stores: []ir.Store{{Field: cell.Field, Subs: cell.Args, Value: value}}}
	patch{p.host, s, down, across, p.lanes}.emit(b)
}

// packPanel copies some columns of the right operand to cells, and fills their last vector with zeros.
// A panel with fewer vectors than a tile has shorter rows.
func (p *product) packPanel(b *lower.Block, cells *ir.Expr, terms, columns ir.Range) {
	count := ir.Sub(columns.Hi, columns.Lo)
	pitch := b.Let("pitch", lower.RoundUp(count, ir.Int(p.lanes)))
	panel := p.scratch("panel", p.depth, pitch)
	pointer := p.host.Pointer(panel)
	p.outline(b, "_panel", "Packs columns of the right operand", map[*ir.Var]*ir.Expr{pointer: cells}, func(b *lower.Block) {
		b.If(ir.Less(count, pitch), func(b *lower.Block) {
			b.Range(terms, func(b *lower.Block) {
				b.Store(pointer.Ref(), lower.Offset(panel, []*ir.Expr{within(terms), ir.Plus(pitch, -p.lanes)}), p.zero())
			})
		})
		p.copy(b, panel.At(within(terms), within(columns)), p.Right, terms, columns)
	})
}

func (p *product) zero() *ir.Expr { return lower.Splat(ir.Number(p.Type(), 0), p.lanes) }

// tileOfSums is where a strip meets a panel.
type tileOfSums struct {
	*product
	// The strip is among all the rows of a block of terms.
	all, strip, columns, block ir.Range
	// left is the left operand, or its packed cell. panel and cells point to the right one and to the sums.
	left, panel, cells *ir.Expr
}

// multiply sums a run of terms with as few vectors as the columns need. It adds the result to the tile's
// cells if adds holds, and otherwise replaces them.
func (t *tileOfSums) multiply(b *lower.Block, run ir.Range, adds *ir.Expr) {
	var choose func(b *lower.Block, vectors int)
	choose = func(b *lower.Block, vectors int) {
		needed := ir.Any(ir.Truth(vectors == 1), ir.Less(ir.Plus(t.columns.Lo, (vectors-1)*t.lanes), t.columns.Hi))
		b.IfElse(needed, func(b *lower.Block) {
			doc := fmt.Sprintf("Sums a tile of %d by %d", t.rows, vectors*t.lanes)
			// Fetching ahead has a kernel of its own, since even an empty loop for it slows the others.
			b.IfElse(ir.All(ir.Truth(vectors == t.vectors), t.ahead), func(b *lower.Block) {
				t.outline(b, "_ahead", doc+", and fetches ahead", nil, func(b *lower.Block) { t.kernel(b, vectors, run, adds, t.rightAhead(b)) })
			}, func(b *lower.Block) {
				t.outline(b, fmt.Sprint("_", vectors), doc, nil, func(b *lower.Block) { t.kernel(b, vectors, run, adds, nil) })
			})
		}, func(b *lower.Block) { choose(b, vectors-1) })
	}
	choose(b, t.vectors)
}

// kernel sums a tile. It calls prefetchRight, if set, before each line's worth of terms.
func (t *tileOfSums) kernel(b *lower.Block, vectors int, run ir.Range, adds *ir.Expr, prefetchRight func(b *lower.Block, first *ir.Expr)) {
	lefts := make([]*ir.Expr, t.rows)
	for i := range lefts { // a strip that is short of rows repeats its last
		row := b.Let(t.strip.Index.Name, ir.Min(ir.Plus(t.strip.Lo, i), ir.Plus(t.strip.Hi, -1)))
		lefts[i] = ir.Substitute(map[*ir.Var]*ir.Expr{t.strip.Index: row})(t.left)
	}
	sums := make([]*ir.Var, t.rows*vectors)
	place := func(i int) *ir.Expr { return ir.Int(i/vectors*t.tileWidth() + i%vectors*t.lanes) }
	for i := range sums {
		sums[i] = b.Variable("sum", t.zero())
		if i%vectors*t.vectorBytes%lineBytes == 0 {
			effect(b, loop.Prefetch, t.cells, place(i))
		}
	}
	inPieces(b, run, "line", ir.Int(lineBytes/t.Type().Size()), func(b *lower.Block, line ir.Range) {
		t.prefetchLeft(b, line.Lo)
		if prefetchRight != nil {
			prefetchRight(b, line.Lo)
		}
		step := b.Range(line, func(b *lower.Block) { t.step(b, lefts, sums) })
		if vectors == t.vectors {
			t.hot = step.Body
		}
	})
	b.If(adds, func(b *lower.Block) {
		for i, sum := range sums {
			b.Assign(sum, ir.Add(sum.Ref(), loop.VectorAt(t.cells, place(i), t.lanes)))
		}
	})
	for i, sum := range sums {
		b.Store(t.cells, place(i), sum.Ref())
	}
}

// step adds one term to each of sums.
func (t *tileOfSums) step(b *lower.Block, lefts []*ir.Expr, sums []*ir.Var) {
	rights := make([]*ir.Expr, len(sums)/len(lefts))
	for j := range rights {
		offset := ir.Plus(ir.Mul(within(t.block), ir.Int(len(rights)*t.lanes)), j*t.lanes)
		rights[j] = b.Let("right", loop.VectorAt(t.panel, offset, t.lanes))
	}
	for i, left := range lefts {
		left = b.Let("left", lower.Splat(left, t.lanes))
		for j, right := range rights {
			sum := sums[i*len(rights)+j]
			b.Assign(sum, ir.Add(sum.Ref(), ir.Mul(left, right)))
		}
	}
}

// rightAhead returns what asks for lines of the right operand that the next block will pack, for a line's worth of terms.
// The strips share that work.
func (t *tileOfSums) rightAhead(b *lower.Block) func(b *lower.Block, first *ir.Expr) {
	perLine := lineBytes / t.Type().Size()
	share := func(name string, row *ir.Expr) *ir.Expr {
		return b.Let(name, ir.Div(ir.Mul(ir.Sub(row, t.all.Lo), ir.Int(perLine)), t.all.Count()))
	}
	from, to := share("ahead_from", t.strip.Lo), share("ahead_to", t.strip.Hi)
	return func(b *lower.Block, first *ir.Expr) {
		b.For("ahead", from, to, nil, func(b *lower.Block, term *ir.Expr) {
			for column := 0; column < t.tileWidth(); column += perLine {
				at := ir.Substitute(map[*ir.Var]*ir.Expr{t.Columns.Index: ir.Plus(t.columns.Lo, column), t.Terms.Index: ir.Add(ir.Add(first, t.depth), term)})
				effect(b, loop.PrefetchFar, t.host.Pointer(t.Right.Field).Ref(), lower.Offset(t.Right.Field, at.List(t.Right.Args)))
			}
		})
	}
}

// prefetchLeft asks for lines of the left operand that the next band will read, for a line's worth of terms.
// If its memory runs along the rows, those of a line take one of the terms each.
func (t *tileOfSums) prefetchLeft(b *lower.Block, first *ir.Expr) {
	perLine := lineBytes / t.Type().Size()
	if !isRowOf(t.Left, t.Terms.Index) && !isRowOf(t.Left, t.Rows.Index) || !isStraight(t.Left, t.Rows.Index, t.Terms.Index) {
		return
	}
	row := ir.Plus(t.strip.Lo, t.bandRows())
	if t.keepsColumns() { // after the last rows come the first of the next block
		row = ir.Plus(t.strip.Lo, max(t.bandRows(), 2*perLine))
		wraps := atLeast(row, t.all.Hi)
		row, first = b.Let("ahead", ir.Select(wraps, ir.Sub(row, t.all.Count()), row)), b.Let("term", ir.Select(wraps, ir.Add(first, t.depth), first))
	}
	for i := range t.rows {
		term := first
		if t.keepsColumns() {
			term = ir.Add(first, ir.New(ir.OpAnd, ir.I64, ir.Plus(row, i), ir.Int(perLine-1)))
		}
		at := ir.Substitute(map[*ir.Var]*ir.Expr{t.Rows.Index: ir.Plus(row, i), t.Terms.Index: term})
		effect(b, loop.Prefetch, t.host.Pointer(t.Left.Field).Ref(), lower.Offset(t.Left.Field, at.List(t.Left.Args)))
	}
}

// finish does what the sweep does with the tile's sums, or sets them aside if they are those of one part.
func (t *tileOfSums) finish(b *lower.Block) {
	tile := t.scratch("tile", ir.Int(t.rows), ir.Int(t.tileWidth()))
	total := tile.At(within(t.strip), within(t.columns))
	store := func(suffix, doc string, s *ir.Sweep) func(*lower.Block) {
		return func(b *lower.Block) {
			t.outline(b, suffix, doc, map[*ir.Var]*ir.Expr{t.host.Pointer(tile): t.cells}, patch{t.host, s, t.strip, t.columns, t.lanes}.emit)
		}
	}
	b.IfElse(t.partials.Used, store("_part", "Keeps a tile of one part", t.partials.Keep(total)), store("_store", "Finishes a tile", t.Finish(total)))
}
