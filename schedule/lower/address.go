package lower

import (
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// rowName is the name of the offset at which a row starts.
const rowName = "row"

// Offset returns the place of the cell at subs among f's cells. The constant parts of the subscripts are
// added last, so that neighbouring cells share the rest.
func Offset(f *ir.Field, subs []*ir.Expr) *ir.Expr { return offset(f.Extents(), subs) }

func offset(extents, subs []*ir.Expr) *ir.Expr {
	base, near := ir.Int(0), ir.Linear{}
	for i, sub := range subs {
		l := ir.LinearOf(sub)
		near = near.Add(ir.LinearOf(stride(extents[i+1:])).Scale(l.Const))
		l.Const = 0
		if base = product(base, extents[i]); i == len(subs)-1 && !trivial(base) {
			base = base.Named(rowName)
		}
		base = sum(base, l.Expr())
	}
	return Displace(base, near)
}

// Displace returns base + by, with base kept whole so that it can be shared.
func Displace(base *ir.Expr, by ir.Linear) *ir.Expr {
	if !base.Is(0) {
		by.Terms = append([]ir.Term{{Coef: 1, Atom: base}}, by.Terms...)
	}
	return by.Expr()
}

func sum(a, b *ir.Expr) *ir.Expr {
	if a.Is(0) {
		return b
	}
	return Displace(a, ir.LinearOf(b))
}

func product(a, b *ir.Expr) *ir.Expr {
	if a.Op == ir.OpConst || b.Is(1) {
		return ir.Mul(a, b)
	}
	return ir.New(ir.OpMul, ir.I64, a, b)
}

// RowLength is the extent of f's last axis.
func RowLength(f *ir.Field) *ir.Expr { return f.Axes[len(f.Axes)-1].Extent }

// Stride is the distance between neighbouring cells along one of f's axes.
func Stride(f *ir.Field, axis int) *ir.Expr { return stride(f.Extents()[axis+1:]) }

func stride(extents []*ir.Expr) *ir.Expr {
	constant, symbolic := ir.Int(1), ir.Int(1)
	var names []string
	for _, n := range extents {
		if n.Op == ir.OpConst {
			constant = ir.Mul(constant, n)
			continue
		}
		symbolic = product(symbolic, n)
		if n.Op == ir.OpVar {
			names = append(names, n.Var.Name)
		}
	}
	if len(names) > 1 {
		symbolic = symbolic.Named(strings.Join(names, ""))
	}
	return ir.Mul(constant, symbolic)
}

// flatten turns a load into a read through a pointer, and gives a table lookup one subscript.
func (b *Builder) flatten(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.OpLoad:
		return loop.At(b.Pointer(e.Field).Ref(), Offset(e.Field, e.Args)).Named(e.Name)
	case e.Op == ir.OpLookup && len(e.Args) > 1:
		extents := make([]*ir.Expr, len(e.Args))
		for i, n := range e.Table.Shape {
			extents[i] = ir.Int(n)
		}
		return e.With(offset(extents, e.Args))
	}
	return e
}
