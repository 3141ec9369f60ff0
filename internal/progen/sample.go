package progen

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/internal/lists"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
)

// positionPrefix, followed by a size's letter, names integers that are subscripts along that size.
const positionPrefix = "at"

// Inputs are the arguments of one run of a kernel, as [interp.Run] takes them.
type Inputs struct {
	Kernel *ir.Kernel
	Args   []interp.Arg
	Sizes  []int64
}

// Sample draws inputs for k on a grid of at most the given number of cells.
//
// Reals are multiples of 1/64 from -1 to 1. Names guide the rest: steps and T count time steps, P counts
// points, U and V are the sides of a window, and integers named atX or atX_2 are subscripts below size X.
func Sample(k *ir.Kernel, rng *rand.Rand, cells int64) Inputs {
	in := Inputs{Kernel: k, Sizes: sampleSizes(k, rng, cells), Args: make([]interp.Arg, len(k.Params))}
	for i, p := range k.Params {
		if p.Scalar != nil {
			in.Args[i].Value = in.sampleValue(rng, p.Name(), p.Scalar.Type, false)
		}
	}
	// Targets may differ in which part of a complex number a NaN reaches.
	nans := rng.IntN(10) == 0 && !usesType(k, ir.Type.IsComplex)
	for i, p := range k.Params {
		if p.Field == nil {
			continue
		}
		c := ir.Cells{Elem: p.Field.Elem, Bytes: make([]byte, in.eval(p.Field.Cells())*int64(p.Field.Elem.Size()))}
		wide := rng.IntN(2) == 0
		for cell := range c.Len() {
			c.Set(cell, in.sampleValue(rng, p.Name(), c.Elem, wide))
		}
		if nans && c.Elem.IsReal() && c.Len() > 0 {
			c.Set(rng.Int64N(c.Len()), ir.Value{Re: math.NaN()})
		}
		in.Args[i].Cells = c.Bytes
	}
	return in
}

func sampleSizes(k *ir.Kernel, rng *rand.Rand, cells int64) []int64 {
	sizes := make([]int64, len(k.Sizes))
	var grid []*int64
	for i, size := range k.Sizes {
		switch size.Name {
		case "T":
			sizes[i] = sampleSteps(rng)
		case "P":
			sizes[i] = rng.Int64N(6)
		case "U", "V":
			sizes[i] = (1 + rng.Int64N(24)) / 2
		case "X":
			grid = slices.Insert(grid, 0, &sizes[i])
		default:
			grid = append(grid, &sizes[i])
		}
	}
	cells = gridCells(k, len(grid), cells)
	if rng.IntN(6) == 0 { // a thin grid, whose long axis is not the last
		slices.Reverse(grid)
	}
	tiny := rng.IntN(5) == 0
	for i, n := range grid {
		fair := math.Pow(float64(cells), 1/float64(len(grid)-i))
		if i < len(grid)-1 && i == 0 {
			fair = min(3*fair, float64(cells))
		}
		*n = 1 + int64((0.25+0.75*rng.Float64())*(fair-1))
		if rng.IntN(6) == 0 && *n > 16 {
			*n = min(*n, *n/16*16+rng.Int64N(2))
		}
		if tiny && rng.IntN(3) > 0 {
			*n = rng.Int64N(5)
		}
		cells = max(1, cells/max(*n, 1))
	}
	return sizes
}

// gridCells is the product of so many sizes for which the fields of k have about the given number of cells.
func gridCells(k *ir.Kernel, sizes int, cells int64) int64 {
	rank, fixed := 0, int64(1)
	for _, p := range k.Params {
		if p.Field == nil {
			continue
		}
		product := int64(1)
		for _, extent := range p.Field.Extents() {
			if n, ok := extent.Int(); ok {
				product *= n
			}
		}
		rank, fixed = max(rank, len(p.Field.Axes)), max(fixed, product)
	}
	if rank < sizes { // no field spans them all, as in a product of matrices
		cells *= 32
	}
	return max(1, cells/fixed)
}

func sampleSteps(rng *rand.Rand) int64 { return rng.Int64N([]int64{4, 10, 10, 24}[rng.IntN(4)]) }

// sampleValue draws a cell or a scalar. Wide integers take any value, and often one at the end of a type.
func (in Inputs) sampleValue(rng *rand.Rand, name string, t ir.Type, wide bool) ir.Value {
	fraction := func() float64 { return float64(rng.IntN(129)-64) / 64 }
	switch {
	case t.IsComplex():
		return ir.Value{Re: fraction(), Im: fraction()}
	case t.IsReal():
		return ir.Value{Re: fraction()}
	case t == ir.Bool:
		return ir.Value{Int: rng.Int64N(2)}
	}
	along := slices.IndexFunc(in.Kernel.Sizes, func(size *ir.Var) bool { return strings.HasPrefix(name, positionPrefix+size.Name) })
	switch {
	case name == "steps":
		return ir.Value{Int: sampleSteps(rng)}
	case along >= 0:
		return ir.Value{Int: rng.Int64N(max(1, in.Sizes[along]))}
	case wide && rng.IntN(4) == 0:
		return ir.Value{Int: rng.Int64N(2)<<(8*t.Size()-1) - rng.Int64N(2)}.Fit(t)
	case wide:
		return ir.Value{Int: int64(rng.Uint64())}.Fit(t)
	}
	return ir.Value{Int: rng.Int64N(12) - 2}.Fit(t)
}

// eval computes an expression of sizes and scalar parameters.
func (in Inputs) eval(e *ir.Expr) int64 {
	v, _ := ir.Eval(e, func(leaf *ir.Expr) (ir.Value, error) {
		if i := slices.Index(in.Kernel.Sizes, leaf.Var); i >= 0 {
			return ir.Value{Int: in.Sizes[i]}, nil
		}
		return in.Args[slices.Index(in.Kernel.Params, ir.Param{Scalar: leaf.Var})].Value, nil
	})
	return max(v.Int, 0)
}

// usesType reports whether k computes anything in a type that matches.
func usesType(k *ir.Kernel, match func(ir.Type) bool) bool {
	for _, k := range k.Reachable() {
		for s := range ir.Statements(k.Body) {
			for e := range ir.Walk(ir.ExprsOf(s)...) {
				if match(e.Type) {
					return true
				}
			}
		}
	}
	return false
}

// Clone copies the fields, so that another run can start from the same cells.
func (in Inputs) Clone() Inputs {
	in.Args = lists.Map(in.Args, func(a interp.Arg) interp.Arg { return interp.Arg{Cells: bytes.Clone(a.Cells), Value: a.Value} })
	return in
}

// String gives the sizes and scalars as flags of the run command.
func (in Inputs) String() string {
	var flags []string
	for i, size := range in.Kernel.Sizes {
		flags = append(flags, fmt.Sprintf("--size %s=%d", size.Name, in.Sizes[i]))
	}
	for i, p := range in.Kernel.Params {
		if p.Scalar != nil {
			flags = append(flags, fmt.Sprintf("--set '%s=%s'", p.Name(), in.Args[i].Value.Format(p.Scalar.Type)))
		}
	}
	return strings.Join(flags, " ")
}

// RealArgs gives each complex scalar as two reals, as a kernel in normal form takes it.
func (in Inputs) RealArgs() (args []interp.Arg) {
	for i, p := range in.Kernel.Params {
		if v := in.Args[i].Value; p.Scalar != nil && p.Scalar.Type.IsComplex() {
			args = append(args, interp.Arg{Value: ir.Value{Re: v.Re}}, interp.Arg{Value: ir.Value{Re: v.Im}})
		} else {
			args = append(args, in.Args[i])
		}
	}
	return args
}
