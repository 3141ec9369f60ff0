package split

import (
	"maps"

	"github.com/stencilc/stencilc/ir"
)

// Layout is the arguments that all the ranks of a program share.
type Layout struct {
	// Parts holds the number of parts along each cut. Their product is the number of ranks.
	Parts   []int64
	Depth   int64
	Overlap bool
}

// Rank is the arguments of one rank.
type Rank struct {
	*Program
	// Values holds the sizes and scalars of the program's kernel.
	Values map[*ir.Var]ir.Value
}

// Rank returns the arguments of a rank, given the sizes and scalars of the source.
func (p *Program) Rank(values map[*ir.Var]ir.Value, layout Layout, rank int64) Rank {
	r := Rank{p, map[*ir.Var]ir.Value{p.Depth: {Int: layout.Depth}, p.Overlap: ir.Truth(layout.Overlap).Value}}
	maps.Copy(r.Values, values)
	for scalar, parts := range p.complexParts {
		r.Values[parts[0]], r.Values[parts[1]] = ir.Value{Re: values[scalar].Re}, ir.Value{Re: values[scalar].Im}
	}
	for i := len(p.Cuts) - 1; i >= 0; i-- {
		c, parts := p.Cuts[i], layout.Parts[i]
		r.Values[c.Parts], r.Values[c.Part], rank = ir.Value{Int: parts}, ir.Value{Int: rank % parts}, rank/parts
		r.Values[c.Held] = ir.Value{Int: r.eval(c.Holds())}
	}
	return r
}

func (r Rank) eval(e *ir.Expr) int64 {
	value, _ := (&tracer{values: r.Values}).eval(e) // the extents of the source's parameters have values
	return value.Int
}

// HasRoom reports whether the rank's arguments meet [Program.Room]. If those of the last rank do, all do.
func (r Rank) HasRoom() bool { return r.eval(r.Room) != 0 }

// Shares is [Program.Shares] in numbers.
func (r Rank) Shares(f *ir.Field) (shares []Share[int64], first bool) {
	exprs, isFirst := r.Program.Shares(f)
	for _, s := range exprs {
		shares = append(shares, Share[int64]{r.eval(s.First), r.eval(s.Count), r.eval(s.Offset), r.eval(s.Extent)})
	}
	return shares, r.eval(isFirst) != 0
}

// Length is the number of cells along d, given the sizes and scalars of the source.
func (d *Direction) Length(values map[*ir.Var]ir.Value) int64 {
	return Rank{Values: values}.eval(d.Extent)
}
