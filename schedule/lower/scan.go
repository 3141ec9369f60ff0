package lower

import (
	"cmp"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// Scan is a running sum, minimum or maximum in each column of a box. Its terms do not depend on each other and
// cannot fault, so they may be grouped in any way.
type Scan struct {
	Columns []ir.Range
	// Steps counts upwards, whichever way the loop went.
	Steps ir.Range
	// Op is the reduction that joins the terms to Start, which has their type.
	Op          ir.Op
	Start, Term *ir.Expr
	// Cell takes the total after each step.
	Cell *ir.Expr
	Pos  ir.Pos
}

// scan lowers r as scans wherever the target prefers that, and otherwise through usual.
func (b *Builder) scan(r *ir.Repeat, usual func(*Builder)) {
	all := scansOf(r)
	pays := ir.Truth(all != nil)
	for _, s := range all {
		pays = ir.All(pays, b.target.Scans(b, s))
	}
	if pays.Is(0) {
		usual(b)
		return
	}
	b.Note(r.Pos, "the recurrence is a running total, so its steps can run side by side")
	b.IfElse(pays, func(block *Block) {
		block.If(NonEmpty(all[0].box()), func(block *Block) {
			for _, s := range all {
				b.target.Scan(b.In(block), s)
			}
		})
	}, func(block *Block) { usual(b.In(block)) })
}

// scansOf returns a scan for each store of r, such as the two parts of a complex sum, or nil if r is anything else.
func scansOf(r *ir.Repeat) []*Scan {
	if len(r.Body) != 1 || r.Until != nil || r.Step != nil {
		return nil
	}
	s, ok := r.Body[0].(*ir.Sweep)
	if !ok || s.Mask != nil || pass.Box(s) < len(s.Ranges) || slices.ContainsFunc(s.Exprs(), CanFault) {
		return nil
	}
	varies := func(e *ir.Expr) bool { return e.Var == r.Index || !Harmless(e) }
	if ir.AnyNode(varies, ir.Bounds(append([]ir.Range{r.Range}, s.Ranges...))...) {
		return nil
	}
	steps := ir.Range{Index: &ir.Var{Name: r.Index.Name, Type: ir.I64, Role: ir.Index}, Lo: r.Lo, Hi: r.Hi}
	counter := steps.Index.Ref()
	if r.Down {
		steps.Lo, steps.Hi, counter = ir.Sub(ir.Int(1), r.Hi), ir.Sub(ir.Int(1), r.Lo), ir.Sub(ir.Int(0), counter)
	}
	s = ir.Substitute(map[*ir.Var]*ir.Expr{r.Index: counter}).Sweep(s)
	written := analysis.EffectsOf(s).Written
	var scans []*Scan
	for i, st := range s.Stores {
		scan := &Scan{Columns: s.Ranges, Steps: steps, Cell: st.Field.At(st.Subs...), Pos: s.Pos}
		meets := func(other ir.Store) bool { return other.Field == st.Field && !scan.isBeside(other.Subs) }
		if st.Accumulate || st.Guard != nil || !scan.ownsCells() || slices.ContainsFunc(s.Stores[:i], meets) || !scan.split(st.Value) {
			return nil
		}
		if ir.Contains(scan.Term, func(e *ir.Expr) bool {
			return e.Op.IsReduction() || e.Op == ir.OpLoad && written[e.Field] && !scan.reads(e, 0)
		}) {
			return nil
		}
		scans = append(scans, scan)
	}
	return scans
}

func (s *Scan) box() []ir.Range { return append(slices.Clip(s.Columns), s.Steps) }

// ownsCells reports whether each index moves the cell along an axis of its own.
func (s *Scan) ownsCells() bool {
	indices := ir.Indices(s.box())
	return !analysis.ReadsField(s.Cell.Args...) && !slices.ContainsFunc(indices, func(index *ir.Var) bool {
		return !slices.ContainsFunc(s.Cell.Args, func(sub *ir.Expr) bool {
			coef, rest, ok := ir.LinearOf(sub).Split(index)
			return ok && coef != 0 && !ir.Uses(rest.Expr(), indices...)
		})
	})
}

// isBeside reports whether subs name another component of the cell's field, which the scan never touches.
func (s *Scan) isBeside(subs []*ir.Expr) bool {
	for axis, sub := range subs {
		if d, ok := ir.Distance(sub, s.Cell.Args[axis]); ok && d != 0 && sub.Op == ir.OpConst {
			return true
		}
	}
	return false
}

// reads reports whether e loads the cell of so many steps before.
func (s *Scan) reads(e *ir.Expr, before int64) bool {
	return e.Field == s.Cell.Field && slices.EqualFunc(e.Args, Shift(map[*ir.Var]int64{s.Steps.Index: -before}).List(s.Cell.Args), func(a, b *ir.Expr) bool {
		d, ok := ir.Distance(a, b)
		return ok && d == 0
	})
}

// split finds the operation, the start and the term in a step's value, and reports whether it has that form.
func (s *Scan) split(value *ir.Expr) bool {
	cell := s.Cell.Type
	// A sum may be made in a wider type of the same kind, as that of signed integers is.
	plain := func(e *ir.Expr) *ir.Expr {
		for e.Op == ir.OpConvert && e.Args[0].Type.IsReal() == cell.IsReal() && e.Args[0].Type != ir.Bool && e.Args[0].Type.Size() >= cell.Size() {
			e = e.Args[0]
		}
		return e
	}
	join := plain(value)
	switch {
	case cell == ir.Bool:
		return false
	case join.Op == ir.OpAdd || join.Op == ir.OpSub:
		s.Op = ir.OpSum
	case value.Op == ir.OpMin:
		s.Op, plain = ir.OpLeast, func(e *ir.Expr) *ir.Expr { return e }
	case value.Op == ir.OpMax:
		s.Op, plain = ir.OpGreatest, func(e *ir.Expr) *ir.Expr { return e }
	default:
		return false
	}
	t := join.Type
	if s.Op == ir.OpSum {
		t = wrapping(t)
	} else if t == ir.U8 {
		t = ir.I32
	}
	// without returns e less the total before, and whether that was among its terms. Nil is no term at all.
	var without func(e *ir.Expr) (*ir.Expr, bool)
	visits := 0
	without = func(e *ir.Expr) (*ir.Expr, bool) {
		e, visits = plain(e), visits+1
		switch {
		case s.reads(e, 1):
			return nil, true
		case visits > maxScanTerms || e.Op != s.Op.Combiner() && (e.Op != ir.OpSub || s.Op != ir.OpSum):
			return nil, false
		}
		a, b := ir.Convert(t, e.Args[0]), ir.Convert(t, e.Args[1])
		if rest, ok := without(e.Args[0]); ok {
			if rest == nil && e.Op != ir.OpSub {
				return b, true
			}
			return ir.New(e.Op, t, cmp.Or(rest, ir.Number(t, 0)), b), true
		}
		if rest, ok := without(e.Args[1]); ok && e.Op != ir.OpSub {
			if rest == nil {
				return a, true
			}
			return ir.New(e.Op, t, a, rest), true
		}
		return nil, false
	}
	term, ok := without(join)
	s.Term, s.Start = term, ir.Convert(t, s.At(ir.Plus(s.Steps.Lo, -1))(s.Cell))
	return ok
}

// maxScanTerms bounds the search of a step's value, which may be a graph with much sharing.
const maxScanTerms = 64

// At returns the Rewriter that moves an expression to a step.
func (s *Scan) At(step *ir.Expr) ir.Rewriter {
	return ir.Substitute(map[*ir.Var]*ir.Expr{s.Steps.Index: step})
}

// Total is the reduction of the terms of the steps lo..hi.
func (s *Scan) Total(lo, hi *ir.Expr) *ir.Expr {
	return &ir.Expr{Op: s.Op, Type: s.Term.Type, Args: []*ir.Expr{s.Term}, Ranges: []ir.Range{{Index: s.Steps.Index, Lo: lo, Hi: hi}}}
}

// Join returns total with one more term, in the type of total.
func (s *Scan) Join(total, term *ir.Expr) *ir.Expr { return Combine(s.Total(nil, nil), total, term) }

// Identity is the total of no terms.
func (s *Scan) Identity() *ir.Expr { return ir.Identity(s.Op, s.Term.Type) }

// Pitch is how far the cell moves in memory with each step, if that is constant, and otherwise 0.
func (s *Scan) Pitch() int64 {
	offset := Offset(s.Cell.Field, s.Cell.Args)
	d, ok := ir.Distance(Shift(map[*ir.Var]int64{s.Steps.Index: 1})(offset), offset)
	if !ok {
		return 0
	}
	return d
}

// Sweep returns a sweep with the accesses and about the arithmetic of the scan, for estimates.
func (s *Scan) Sweep() *ir.Sweep {
	value := ir.Convert(s.Cell.Type, s.Join(s.Identity(), s.Term))
	return &ir.Sweep{Ranges: s.box(), Stores: []ir.Store{{Field: s.Cell.Field, Subs: s.Cell.Args, Value: value, Pos: s.Pos}}, Pos: s.Pos}
}
