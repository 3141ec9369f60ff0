package ckernel

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// maxPointStores bounds the cells that one point may write, since each is compared with every later access.
const maxPointStores = 256

// point runs one pass of a loop's body on symbols. A read of a cell that the pass has written becomes
// the value that was written, so that all the reads that remain can come before all the writes.
type point struct {
	facts     analysis.Facts
	temporary map[*ir.Field]bool
	// stores holds the last assignment to each cell, and values what was assigned to temporaries.
	stores []assignment
	values []*ir.Expr
	// unsure is set once two accesses may or may not be to one cell.
	unsure bool
}

// run reports whether steps could be followed.
func (p *point) run(steps []step) bool {
	for _, s := range steps {
		switch s := s.(type) {
		case assignment:
			s.cell, s.value = s.cell.With(p.current().List(s.cell.Args)...), p.current()(s.value)
			if f := s.cell.Field; p.temporary[f] {
				s.value = s.value.Named(f.Name)
				p.values = append(p.values, s.value)
			}
			p.write(s)
		case branch:
			p.branch(s)
		default:
			return false
		}
		if p.unsure || len(p.stores) > maxPointStores {
			return false
		}
	}
	return true
}

// current returns the rewriter that replaces each read of a written cell by the cell's value.
func (p *point) current() ir.Rewriter {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == ir.OpLoad {
			return p.read(e)
		}
		return e
	})
}

func (p *point) read(cell *ir.Expr) *ir.Expr {
	if i := p.written(cell); i >= 0 {
		return p.stores[i].value
	}
	return cell
}

func (p *point) write(a assignment) {
	if i := p.written(a.cell); i >= 0 {
		p.stores[i] = a
	} else {
		p.stores = append(p.stores, a)
	}
}

// written returns the place in stores of the assignment to cell, or -1.
func (p *point) written(cell *ir.Expr) int {
	return slices.IndexFunc(p.stores, func(a assignment) bool {
		if a.cell.Field != cell.Field {
			return false
		}
		same := true
		for i, sub := range cell.Args {
			d, known := ir.Distance(sub, a.cell.Args[i])
			if known && d != 0 {
				return false
			}
			same = same && known
		}
		if !same && p.facts.Overlap(nil, access(a.cell), access(cell)) != analysis.Never {
			p.unsure = true
		}
		return same
	})
}

func access(cell *ir.Expr) analysis.Access {
	return analysis.Access{Field: cell.Field, Subs: cell.Args}
}

// branch runs both arms, and makes each cell that either writes a choice between their values.
func (p *point) branch(b branch) {
	cond := p.current()(b.cond)
	var arms [2]point
	for i, steps := range [][]step{b.then, b.otherwise} {
		arms[i] = point{facts: p.facts, temporary: p.temporary, stores: slices.Clone(p.stores)}
		if !arms[i].run(steps) {
			p.unsure = true
			return
		}
	}
	for _, a := range slices.Concat(arms[0].stores, arms[1].stores) {
		inBoth := arms[0].written(a.cell) >= 0 && arms[1].written(a.cell) >= 0
		// A cell that one arm leaves alone is read and written back, which the condition may be there to prevent.
		if !inBoth && !p.exists(a.cell) {
			p.unsure = true
		}
		then, otherwise := arms[0].read(a.cell), arms[1].read(a.cell)
		if a.value = then; then != otherwise {
			a.value = ir.Select(cond, then, otherwise)
		}
		p.write(a)
	}
	p.unsure = p.unsure || arms[0].unsure || arms[1].unsure
}

// exists reports whether cell is sure to lie inside its field.
func (p *point) exists(cell *ir.Expr) bool {
	for i, sub := range cell.Args {
		if !p.facts.Proves(ir.All(ir.Less(ir.Int(-1), sub), ir.Less(sub, cell.Field.Axes[i].Extent))) {
			return false
		}
	}
	return true
}
