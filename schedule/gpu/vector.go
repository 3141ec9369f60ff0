package gpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

// vectors lets a thread take a run of points along a sweep's last range, with one access for a whole run of
// cells. The run starts at a multiple of its length, so the rows of every field must too.
type vectors struct {
	along ir.Range
	lanes int
	// fields lists those that the range runs along.
	fields []*ir.Field
}

// vectorsFor returns the vectors of s, or nil if it has none. Points of a run that lie outside the box are
// computed and dropped, so nothing that varies along the run may be unsafe to compute.
func vectorsFor(s *ir.Sweep) *vectors {
	guarded := slices.ContainsFunc(s.Stores, func(st ir.Store) bool { return st.Guard != nil || st.Accumulate })
	if len(s.Ranges) < 2 || pass.Box(s) < len(s.Ranges) || s.Mask != nil || guarded || len(s.Stores) == 0 || len(s.Values) > 0 {
		return nil
	}
	v := &vectors{along: s.Ranges[len(s.Ranges)-1], lanes: vectorBytes / 4}
	if lo, known := v.along.Lo.Int(); !known || lo < 0 || lo >= alignment || v.along.Hi.Op == ir.OpConst {
		return nil
	}
	for _, w := range analysis.Writes(s) {
		if d, ok := v.follows(w.Field, w.Subs); !ok || d != 0 {
			return nil
		}
	}
	roots := s.PointExprs()
	varying, strict := lower.Varying(roots, v.along.Index), lower.Strict(roots...)
	for e := range ir.Walk(roots...) {
		if e.Op.IsReduction() || e.Op == ir.OpFault || !lower.Harmless(e) && !strict[e] {
			return nil
		}
		if varying[e] && !lower.Harmless(e) {
			if _, ok := v.follows(e.Field, e.Args); !ok {
				return nil
			}
		}
	}
	return v
}

// follows returns how far along its row the cell of f at subs lies from the point, if it moves with the
// point in just that way. It notes the field.
func (v *vectors) follows(f *ir.Field, subs []*ir.Expr) (int, bool) {
	last := len(subs) - 1
	if f == nil || last < 0 || f.Elem.Size() < 4 || slices.ContainsFunc(subs[:last], func(sub *ir.Expr) bool { return ir.Uses(sub, v.along.Index) }) {
		return 0, false
	}
	if !slices.Contains(v.fields, f) {
		v.fields, v.lanes = append(v.fields, f), min(v.lanes, vectorBytes/f.Elem.Size())
	}
	d, ok := ir.Distance(subs[last], v.along.Index.Ref())
	return int(d), ok
}

// whole is the condition that each field's rows hold whole vectors.
func (v *vectors) whole() *ir.Expr {
	cond := ir.Truth(true)
	for _, f := range v.fields {
		cond = ir.All(cond, ir.Compare(ir.OpEq, ir.Mod(lower.RowLength(f), ir.Int(v.lanes)), ir.Int(0)))
	}
	return cond
}

// aligned is the condition that each field starts at a whole vector, which only the device can tell.
func (v *vectors) aligned(b *lower.Builder) *ir.Expr {
	var off *ir.Expr
	for _, f := range v.fields {
		off = plus(off, misalignment(b.Pointer(f).Ref(), v.lanes))
	}
	return ir.Compare(ir.OpEq, off, ir.Int(0))
}

func misalignment(pointer *ir.Expr, lanes int) *ir.Expr {
	return loop.Intrinsic(loop.Misalignment, ir.I64, 0, pointer, ir.Int(lanes))
}

// emit emits a thread's run of points of s.
func (v *vectors) emit(b *lower.Builder, k *lower.Block, s *ir.Sweep) {
	x := v.along.Index.Ref()
	load := ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpLoad || !ir.Uses(e, v.along.Index) {
			return e
		}
		d, _ := v.follows(e.Field, e.Args)
		lane := (d%v.lanes + v.lanes) % v.lanes
		// A vector outside its row holds only cells for points outside the box, so any other will do.
		start := ir.Between(ir.Plus(x, d-lane), ir.Int(0), ir.Plus(lower.RowLength(e.Field), -v.lanes)).Named(v.along.Index.Name + "_run")
		offset := lower.Offset(e.Field, append(slices.Clone(e.Args[:len(e.Args)-1]), start))
		vector := loop.VectorAt(b.Pointer(e.Field).Ref(), offset, v.lanes).Named(e.Field.Name + "_run")
		return loop.Intrinsic(loop.Lane, e.Type, 0, vector, ir.Int(lane))
	})
	var values []*ir.Expr
	for _, st := range s.Stores {
		for lane := range v.lanes {
			values = append(values, load(lower.Shift(map[*ir.Var]int64{v.along.Index: int64(lane)})(st.Value)))
		}
	}
	values = k.Values(values...)
	for i, value := range values {
		values[i] = k.Let(s.Stores[i/v.lanes].Field.Name+"_new", value)
	}
	inside := span{v.along.Lo, v.along.Hi}.holds
	k.IfElse(ir.All(ir.AtMost(v.along.Lo, x), ir.AtMost(ir.Plus(x, v.lanes), v.along.Hi)), func(k *lower.Block) {
		for i, st := range s.Stores {
			k.Store(b.Pointer(st.Field).Ref(), lower.Offset(st.Field, st.Subs), pack(values[i*v.lanes:][:v.lanes]))
		}
	}, func(k *lower.Block) {
		for lane := range v.lanes {
			k.If(inside(ir.Plus(x, lane)), func(k *lower.Block) {
				for i, st := range s.Stores {
					k.Store(b.Pointer(st.Field).Ref(), ir.Plus(lower.Offset(st.Field, st.Subs), lane), values[i*v.lanes+lane])
				}
			})
		}
	})
}
