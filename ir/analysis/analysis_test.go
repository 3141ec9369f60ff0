package analysis

import (
	"testing"

	"github.com/stencilc/stencilc/ir"
)

func named(name string, role ir.Role) *ir.Expr {
	return (&ir.Var{Name: name, Type: ir.I64, Role: role}).Ref()
}

func table(values ...int64) func(*ir.Expr) *ir.Expr {
	t := &ir.Table{Name: "t", Elem: ir.I64, Shape: []int64{int64(len(values))}}
	for _, v := range values {
		t.Values = append(t.Values, ir.Value{Int: v})
	}
	return func(sub *ir.Expr) *ir.Expr {
		return &ir.Expr{Op: ir.OpLookup, Type: ir.I64, Table: t, Args: []*ir.Expr{sub}}
	}
}

func field(extents ...*ir.Expr) *ir.Field {
	f := &ir.Field{Name: "f", Elem: ir.I64}
	for _, e := range extents {
		f.Axes = append(f.Axes, ir.Axis{Extent: e})
	}
	return f
}

func span(index, lo, hi *ir.Expr) ir.Range { return ir.Range{Index: index.Var, Lo: lo, Hi: hi} }

func everyOther(r ir.Range) ir.Range {
	r.Step = two
	return r
}

type (
	ranges = []ir.Range
	subs   = []*ir.Expr
)

var (
	n, m             = named("N", ir.Size), named("M", ir.Size)
	s                = named("s", ir.Scalar)
	i, j, q          = named("i", ir.Index), named("j", ir.Index), named("q", ir.Index)
	zero, one, two   = ir.Int(0), ir.Int(1), ir.Int(2)
	allI, allJ, allQ = span(i, zero, n), span(j, zero, m), span(q, zero, ir.Int(4))
	innerI           = span(i, one, ir.Plus(n, -1))
	butterflies      = ranges{span(j, zero, ir.Div(n, ir.Mul(two, s))), span(i, zero, s)}
	upper            = ir.Add(ir.Mul(two, s, j), i)
	shift            = table(0, 1, -1, 0)
)

func TestProves(t *testing.T) {
	tests := []struct {
		name   string
		ranges ranges
		given  *ir.Expr
		goal   *ir.Expr
		want   bool
	}{
		{"neighbour", ranges{innerI}, nil, ir.Inside(ir.Plus(i, 1), n), true},
		{"too far", ranges{innerI}, nil, ir.Inside(ir.Plus(i, 2), n), false},
		{"range is not empty", ranges{innerI}, nil, ir.Inside(two, n), true},
		{"size may be zero", nil, nil, ir.Inside(zero, n), false},
		{"min and max", ranges{span(i, ir.Max(zero, ir.Mul(s, ir.Int(-1))), ir.Min(m, ir.Sub(n, s)))}, nil, ir.Inside(ir.Add(i, s), n), true},
		{"halves", ranges{span(i, zero, ir.Div(ir.Plus(n, 1), two))}, nil, ir.Inside(ir.Mul(i, two), n), true},
		{"odd halves", ranges{span(i, zero, ir.Div(ir.Plus(n, 1), two))}, nil, ir.Inside(ir.Plus(ir.Mul(i, two), 1), n), false},
		{"coarse grid", ranges{allI}, nil, ir.Inside(ir.Div(i, two), ir.Plus(ir.Div(n, two), 1)), true},
		{"remainder", ranges{allI}, nil, ir.Inside(ir.Mod(ir.Add(i, s), n), n), true},
		{"remainder of unknown sign", nil, nil, ir.Inside(ir.Mod(n, s), s), false},
		{"table", ranges{innerI, allQ}, nil, ir.Inside(ir.Sub(i, shift(q)), n), true},
		{"table too far", ranges{allI, allQ}, nil, ir.Inside(ir.Sub(i, shift(q)), n), false},
		{"flattened", ranges{allI, allJ}, nil, ir.Inside(ir.Add(ir.Mul(i, m), j), ir.Mul(n, m)), true},
		{"butterfly", butterflies, nil, ir.Inside(ir.Add(upper, s), n), true},
		{"past the butterfly", butterflies, nil, ir.Inside(ir.Add(upper, s, one), n), false},
		{"triangle", ranges{allI, span(j, zero, i)}, nil, ir.Inside(ir.Plus(j, 1), n), true},
		{"condition", ranges{allI}, ir.Compare(ir.OpNe, i, zero), ir.Inside(ir.Plus(i, -1), n), true},
		{"equal sizes", ranges{allI}, ir.Compare(ir.OpEq, n, m), ir.Inside(i, m), true},
		{"step", ranges{everyOther(span(i, zero, ir.Mul(two, n)))}, nil, ir.Inside(ir.Plus(i, 1), ir.Mul(two, n)), true},
		{"huge constant", ranges{allI}, nil, ir.Less(ir.Mul(i, ir.Int(1<<62)), zero), false},
	}
	for _, tt := range tests {
		if got := (Facts{}).With(tt.ranges...).Assume(tt.given).Proves(tt.goal); got != tt.want {
			t.Errorf("%s: proved is %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestExtremes(t *testing.T) {
	lo, hi, ok := Facts{}.Extremes(ir.Add(ir.Sub(n, j), shift(q)), allI, span(j, zero, i), allQ)
	if !ok || !ir.Equal(lo, one) || !ir.Equal(hi, ir.Plus(n, 1)) {
		t.Errorf("got %v to %v, want 1 to N+1", lo, hi)
	}
	if _, _, ok := (Facts{}).Extremes(field(n).At(i), allI); ok {
		t.Error("a load has bounds")
	}
}

func sweep(r ranges, mask *ir.Expr, targets ...subs) *ir.Sweep {
	result, f := &ir.Sweep{Ranges: r, Mask: mask}, field(subs{n, m, m}[:len(targets[0])]...)
	for _, target := range targets {
		result.Stores = append(result.Stores, ir.Store{Field: f, Subs: target, Value: zero})
	}
	return result
}

func TestCollision(t *testing.T) {
	twice := ir.Mul(two, i)
	dy, dx := table(0, 0, 1, 1), table(0, 1, 0, 1)
	tests := []struct {
		name  string
		sweep *ir.Sweep
		clash bool
	}{
		{"even and odd", sweep(ranges{allI}, nil, subs{twice}, subs{ir.Plus(twice, 1)}), false},
		{"even and even", sweep(ranges{allI}, nil, subs{twice}, subs{ir.Plus(twice, 2)}), true},
		{"step 2", sweep(ranges{everyOther(allI)}, nil, subs{i}, subs{ir.Plus(i, 1)}), false},
		{"steps from data", sweep(ranges{allI, everyOther(span(j, ir.New(ir.OpPopcount, ir.I64, i), m))}, nil, subs{i, j}), false},
		{"reversed", sweep(ranges{allI}, nil, subs{ir.Sub(n, i)}), false},
		{"two halves", sweep(ranges{span(i, zero, ir.Div(n, two))}, nil, subs{i}, subs{ir.Sub(ir.Plus(n, -1), i)}), false},
		{"flattened", sweep(ranges{allI, allJ}, nil, subs{ir.Add(ir.Mul(i, m), j)}), false},
		{"flattened too tightly", sweep(ranges{allI, allJ}, nil, subs{ir.Add(ir.Mul(i, ir.Plus(m, -1)), j)}), true},
		{"unflattened", sweep(ranges{allI}, nil, subs{ir.Div(i, m), ir.Mod(i, m)}), false},
		{"halved", sweep(ranges{allI}, nil, subs{ir.Div(i, two)}), true},
		{"rotated", sweep(ranges{allI}, nil, subs{ir.Mod(ir.Add(i, s), n)}), false},
		{"folded", sweep(ranges{allI}, nil, subs{ir.Mod(i, m)}), true},
		{"xor", sweep(ranges{allI}, nil, subs{ir.New(ir.OpXor, ir.I64, i, s)}), false},
		{"skewed", sweep(ranges{allI, allJ}, nil, subs{ir.Add(i, j), j}), false},
		{"diagonals", sweep(ranges{allI, allJ}, nil, subs{ir.Add(i, j), ir.Sub(i, j)}), false},
		{"summed", sweep(ranges{allI, allJ}, nil, subs{ir.Add(i, j)}), true},
		{"permutation", sweep(ranges{allI, allQ}, nil, subs{table(0, 2, 1, 3)(q), i}), false},
		{"no permutation", sweep(ranges{allI, allQ}, nil, subs{shift(q), i}), true},
		{"push", sweep(ranges{allI, allQ}, nil, subs{q, ir.Add(i, shift(q))}), false},
		{"children", sweep(ranges{allI, allJ, allQ}, nil, subs{ir.Add(twice, dy(q)), ir.Add(ir.Mul(two, j), dx(q))}), false},
		{"butterfly", sweep(butterflies, nil, subs{upper}, subs{ir.Add(upper, s)}), false},
		{"stride may be zero", sweep(ranges{allI}, nil, subs{ir.Mul(i, s)}), true},
		{"data", sweep(ranges{allI}, nil, subs{field(n).At(i)}), true},
		{"missing index", sweep(ranges{allI, allJ}, nil, subs{i}), true},
		{"one point by its mask", sweep(ranges{allI, allJ}, ir.Compare(ir.OpEq, j, s), subs{i}), false},
		{"transposed triangles", sweep(ranges{allI, span(j, zero, i)}, nil, subs{i, j}, subs{j, i}), false},
		{"with the diagonal", sweep(ranges{allI, span(j, zero, ir.Plus(i, 1))}, nil, subs{i, j}, subs{j, i}), true},
	}
	for _, tt := range tests {
		if got := Collision(tt.sweep, Facts{}); len(got) > 0 != tt.clash {
			t.Errorf("%s: got clashes %v", tt.name, got)
		}
	}
}

func TestOppositeEdgesClashOnlyWhenTiny(t *testing.T) {
	clashes := Collision(sweep(ranges{allJ}, nil, subs{zero, j}, subs{ir.Plus(n, -1), j}), Facts{})
	if len(clashes) != 1 || !ir.Equal(clashes[0].Unless, ir.Compare(ir.OpNe, zero, ir.Plus(n, -1))) {
		t.Errorf("got %v, want one clash unless 0 != N-1", clashes)
	}
}

func TestHazards(t *testing.T) {
	red := ir.Compare(ir.OpEq, ir.Mod(ir.Add(i, j), two), s)
	tests := []struct {
		name        string
		ranges      ranges
		mask        *ir.Expr
		write, read subs
		hazard      bool
	}{
		{"in place", ranges{allI}, nil, subs{i}, subs{i}, false},
		{"neighbour", ranges{innerI}, nil, subs{i}, subs{ir.Plus(i, 1)}, true},
		{"step 2", ranges{everyOther(innerI)}, nil, subs{i}, subs{ir.Plus(i, 1)}, false},
		{"red reads black", ranges{allI, allJ}, red, subs{i, j}, subs{i, ir.Plus(j, 1)}, false},
		{"red reads red", ranges{allI, allJ}, red, subs{i, j}, subs{ir.Plus(i, 1), ir.Plus(j, 1)}, true},
		{"other half", ranges{allI}, nil, subs{i}, subs{ir.Add(i, n)}, false},
		{"earlier column", ranges{allI}, nil, subs{i, s}, subs{ir.Plus(i, 1), ir.Plus(s, -1)}, false},
		{"pivot row", ranges{span(i, ir.Plus(s, 1), n), allJ}, nil, subs{i, j}, subs{s, j}, false},
		{"transpose", ranges{allI, allJ}, nil, subs{i, j}, subs{j, i}, true},
	}
	for _, tt := range tests {
		s := sweep(tt.ranges, tt.mask, tt.write)
		s.Stores[0].Value = s.Stores[0].Field.At(tt.read...)
		if got := Hazards(s, Facts{}); len(got) > 0 != tt.hazard {
			t.Errorf("%s: got hazards on %d fields", tt.name, len(got))
		}
	}
}

func TestEffectsFollowRecursion(t *testing.T) {
	a, b, c := field(n), field(n), field(n)
	k := &ir.Kernel{Params: []ir.Param{{Field: a}, {Field: b}, {Field: c}}}
	k.Body = []ir.Stmt{
		&ir.Sweep{Stores: []ir.Store{{Field: a, Subs: subs{zero}, Value: c.At(zero), Accumulate: true}}},
		&ir.Call{Kernel: k, Args: []ir.Arg{{Field: b}, {Field: a}, {Field: c}}},
	}
	if written := Written(k); !written[a] || !written[b] || written[c] {
		t.Errorf("written: a %v, b %v, c %v", written[a], written[b], written[c])
	}
	if read := Read(k); len(read) != 1 || !read[c] {
		t.Errorf("read %d fields, want only c", len(read))
	}
}
