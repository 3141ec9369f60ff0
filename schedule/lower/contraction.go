package lower

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
)

const (
	// maxSums is the most reductions in a sweep whose contractions get kernels of their own.
	maxSums = 4
	// maxParts bounds how many additions, and how many multiplications, of one term are taken apart.
	maxParts = 8
	// alignedCells divides the length of a row of partial sums, so that a GPU can store them as vectors.
	alignedCells = 4
)

// Contraction is a sweep whose every point takes the sum, over Terms, of Left times Right. Left does not
// vary with Columns nor Right with Rows, so a tile of points needs far fewer of their values than it has terms.
type Contraction struct {
	Source *ir.Sweep
	// Columns is the sweep's last range, Rows one of the others, and Batch the rest.
	Batch         []ir.Range
	Rows, Columns ir.Range
	// Terms starts at zero. It stands for all the ranges of the sum, and for the products in each term.
	Terms       ir.Range
	Left, Right *ir.Expr
	// Alone says that the sweep has no other reduction.
	Alone bool

	sum *ir.Expr
}

// FindContraction returns the hazard-free sweep s as a contraction, or nil if it is none.
func FindContraction(s *ir.Sweep) *Contraction {
	if len(s.Ranges) < 2 || pass.Box(s) < len(s.Ranges) || s.Mask != nil {
		return nil
	}
	var sums, values []*ir.Expr
	for _, st := range s.Stores {
		if st.Accumulate || st.Guard != nil {
			return nil
		}
		values = append(values, st.Value)
	}
	for e := range ir.Walk(s.PointExprs()...) {
		if e.Op.IsReduction() {
			sums = append(sums, e)
		}
	}
	if len(sums) == 0 || len(sums) > maxSums {
		return nil
	}
	reached, last := Strict(values...), len(s.Ranges)-1
	for _, sum := range sums {
		if !reached[sum] || !isPlainSum(sum) {
			continue
		}
		for row := last - 1; row >= 0; row-- {
			c := &Contraction{
				Source: s, Batch: slices.Concat(s.Ranges[:row], s.Ranges[row+1:last]), Rows: s.Ranges[row], Columns: s.Ranges[last],
				Alone: len(sums) == 1, sum: sum,
			}
			if c.separate() {
				return c
			}
		}
	}
	return nil
}

// isPlainSum reports whether e is a real sum over a box that the host knows, with no reduction inside.
func isPlainSum(e *ir.Expr) bool {
	for n := range ir.Walk(ir.Bounds(e.Ranges)...) {
		if !Harmless(n) || n.Op == ir.OpVar && n.Var.Role == ir.Index {
			return false
		}
	}
	return e.Op == ir.OpSum && e.Type.IsReal() && !ir.Contains(e.Args[0], ir.IsReduction)
}

// separate finds Left, Right and Terms, and reports whether the sum's term allows that.
func (c *Contraction) separate() bool {
	m, n := c.Rows.Index, c.Columns.Index
	mixed := func(e *ir.Expr) bool { return ir.Uses(e, m) && ir.Uses(e, n) }
	var lefts, rights []*ir.Expr
	for _, product := range operandsOf(c.sum.Args[0], ir.OpAdd, mixed) {
		var left, right *ir.Expr
		for _, factor := range operandsOf(product, ir.OpMul, mixed) {
			switch {
			case mixed(factor):
				return false
			case ir.Uses(factor, m):
				left = times(left, factor)
			default:
				right = times(right, factor)
			}
		}
		if left == nil || right == nil || !ir.Uses(right, n) {
			return false
		}
		lefts, rights = append(lefts, left), append(rights, right)
	}
	ranges, which := c.sum.Ranges, &ir.Var{Name: "which", Type: ir.I64, Role: ir.Index}
	if len(lefts) > 1 {
		ranges = append(slices.Clip(ranges), ir.Range{Index: which, Lo: ir.Int(0), Hi: ir.Int(len(lefts))})
	}
	c.Terms = ir.Range{Index: &ir.Var{Name: ranges[0].Index.Name, Type: ir.I64, Role: ir.Index}, Lo: ir.Int(0), Hi: Volume(ranges)}
	flatten := ir.Substitute(Unflatten(ranges, c.Terms.Index.Ref()))
	c.Left, c.Right = flatten(Pick(which.Ref(), lefts)), flatten(Pick(which.Ref(), rights))
	return true
}

// operandsOf lists what op, which is OpAdd or OpMul, joins to make e. It opens only the nodes that open accepts.
func operandsOf(e *ir.Expr, op ir.Op, open func(*ir.Expr) bool) []*ir.Expr {
	parts := []*ir.Expr{e}
	for i := 0; i < len(parts) && len(parts) < maxParts; {
		switch part := parts[i]; {
		case !open(part):
			i++
		case part.Op == op:
			parts = slices.Replace(parts, i, i+1, part.Args...)
		case part.Op == ir.OpSub && op == ir.OpAdd:
			parts = slices.Replace(parts, i, i+1, part.Args[0], ir.New(ir.OpNeg, e.Type, part.Args[1]))
		case part.Op == ir.OpNeg && op == ir.OpMul:
			parts = slices.Replace(parts, i, i+1, ir.Number(e.Type, -1), part.Args[0])
		default:
			i++
		}
	}
	return parts
}

func times(a, b *ir.Expr) *ir.Expr {
	if a == nil {
		return b
	}
	return ir.Mul(a, b)
}

// Pick returns the one of values that which numbers, from zero.
func Pick(which *ir.Expr, values []*ir.Expr) *ir.Expr {
	result := values[len(values)-1]
	for i, value := range slices.Backward(values[:len(values)-1]) {
		if !ir.Equal(value, result) {
			result = ir.Select(ir.Compare(ir.OpEq, which, ir.Number(which.Type, int64(i))), value, result)
		}
	}
	return result
}

// Unflatten returns the values of the indices of a box at its nth point, in row-major order.
func Unflatten(box []ir.Range, n *ir.Expr) map[*ir.Var]*ir.Expr {
	values := map[*ir.Var]*ir.Expr{}
	for i, r := range slices.Backward(box) {
		digit := n
		if i > 0 {
			digit, n = ir.Mod(n, r.Count()), ir.Div(n, r.Count())
		}
		values[r.Index] = ir.Add(r.Lo, digit)
	}
	return values
}

// Type is the type of the sum.
func (c *Contraction) Type() ir.Type { return c.sum.Type }

// Finish returns the sweep with total in the place of the sum.
func (c *Contraction) Finish(total *ir.Expr) *ir.Sweep {
	return ir.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e == c.sum {
			return total
		}
		return e
	}).Sweep(c.Source)
}

// Nest describes a product to the model. One run of step adds a term to a block of sums, and the operands are
// shared within tiles of the given size.
func (c *Contraction) Nest(f *loop.Func, step []loop.Stmt, sums [2]int, rows, columns *ir.Expr) loop.Nest {
	tile := slices.Repeat([]*ir.Expr{ir.Int(1)}, len(c.Source.Ranges))
	block := slices.Repeat([]int{1}, len(tile))
	down, across := slices.Index(c.Source.Ranges, c.Rows), len(tile)-1
	tile[down], tile[across], block[down], block[across] = rows, columns, sums[0], sums[1]
	hot := &loop.For{Var: c.Terms.Index, Lo: c.Terms.Lo, Hi: c.Terms.Hi, Body: step}
	return loop.Nest{Sweep: c.Source, Func: f, Hot: []loop.Stmt{hot}, Points: sums[0] * sums[1], Block: block, Tile: tile}
}

// Partials is the field that takes the sums over parts of a contraction's terms.
type Partials struct {
	Field *ir.Field
	// Parts numbers the parts. Each has Span terms, except that the last may have fewer.
	Parts ir.Range
	Span  *ir.Expr
	// Used is the condition under which the sums go through the field. Otherwise it has no cells.
	Used *ir.Expr

	c    *Contraction
	subs []*ir.Expr
}

// InParts emits the host's arithmetic for cutting the terms, of which there are some, into about so many
// parts. All but the last are multiples of unit.
func (c *Contraction) InParts(b *Builder, parts, unit *ir.Expr) *Partials {
	p := &Partials{c: c, Span: b.Setting("span", RoundUp(ir.CeilDiv(c.Terms.Hi, parts), unit))}
	count := b.Setting("parts", ir.CeilDiv(c.Terms.Hi, p.Span))
	p.Parts = ir.Range{Index: &ir.Var{Name: "part", Type: ir.I64, Role: ir.Index}, Lo: ir.Int(0), Hi: count}
	p.Used = ir.Any(ir.Truth(!c.Alone), ir.Less(ir.Int(1), count))
	p.Field = &ir.Field{Name: "partial", Elem: c.Type(), Axes: []ir.Axis{{Extent: count}}}
	p.subs = []*ir.Expr{p.Parts.Index.Ref()}
	for _, r := range c.Source.Ranges {
		p.Field.Axes, p.subs = append(p.Field.Axes, ir.Axis{Extent: r.Count()}), append(p.subs, ir.Sub(r.Index.Ref(), r.Lo))
	}
	p.Field.Axes[len(p.subs)-1].Extent = RoundUp(c.Columns.Count(), ir.Int(alignedCells))
	return p
}

// Extents is the shape to allocate for the field.
func (p *Partials) Extents() []*ir.Expr {
	extents := p.Field.Extents()
	extents[0] = ir.Select(p.Used, extents[0], ir.Int(0))
	return extents
}

// Keep returns the sweep that stores total as the sum of the current part.
func (p *Partials) Keep(total *ir.Expr) *ir.Sweep {
	return &ir.Sweep{Ranges: p.c.Source.Ranges, Stores: []ir.Store{{Field: p.Field, Subs: p.subs, Value: total}}, Pos: p.c.Source.Pos}
}

// Join returns the contraction's sweep with its sum taken over the parts.
func (p *Partials) Join() *ir.Sweep {
	total := p.c.sum.With(p.Field.At(p.subs...))
	total.Ranges = []ir.Range{p.Parts}
	return p.c.Finish(total)
}

// RoundUp returns the least multiple of a positive unit that is not below n.
func RoundUp(n, unit *ir.Expr) *ir.Expr { return ir.Mul(ir.CeilDiv(n, unit), unit) }

// Flatten is the inverse of [Unflatten]: the number of the point that the indices of a box name.
func Flatten(box []ir.Range) *ir.Expr {
	point := ir.Int(0)
	for _, r := range box {
		point = ir.Add(ir.Mul(point, r.Count()), ir.Sub(r.Index.Ref(), r.Lo))
	}
	return point
}
