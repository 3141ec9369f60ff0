package cfamily

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// statedAccuracy is the table of docs/mathematics.md, in units in the last place: of the result, or of
// floor where that is larger.
var statedAccuracy = []struct {
	op          ir.Op
	ulps, floor float64
	exact       func(float64) float64
}{
	{ir.OpSin, 3, 1e-5, preciseSin}, {ir.OpCos, 3, 1e-5, preciseCos},
	{ir.OpSinc, 4, 1e-5, func(x float64) float64 { return cmp.Or(preciseSin(x), 1) / cmp.Or(x, 1) }},
	{ir.OpExp, 2, 0, func(x float64) float64 { return math.Exp(min(x, 700)) * math.Exp(max(x-700, 0)) }},
	{ir.OpExpm1, 3, 0, math.Expm1}, {ir.OpTanh, 4, 0, math.Tanh},
	{ir.OpLog, 2, 0, preciseLog}, {ir.OpLog1p, 3, 0, math.Log1p},
	{ir.OpAtan, 3, 0, math.Atan}, {ir.OpAsin, 5, 0, func(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }},
	{ir.OpAcos, 5, 0, func(x float64) float64 { return 2 * math.Atan2(math.Sqrt(1-x), math.Sqrt(1+x)) }},
	{ir.OpJ0, 6, 1, math.J0}, {ir.OpJ1, 6, 1, func(x float64) float64 { return math.Copysign(1, x) * math.J1(math.Abs(x)) }},
}

// preciseSin is better than math.Sin near its zeros.
func preciseSin(x float64) float64 { return shiftedSin(x, 0, math.Sin) }

func preciseCos(x float64) float64 { return shiftedSin(x, 0.5, math.Cos) }

func shiftedSin(x, shift float64, f func(float64) float64) float64 {
	const piTail = math.Pi - 0x1.921fb54442d18p+1
	k := math.Round(x/math.Pi + shift)
	r := math.FMA(shift-k, piTail, math.FMA(shift-k, math.Pi, x))
	if math.Abs(x) > 1e9 || math.Abs(x) < 1 {
		return f(x)
	}
	return math.Sin(r) * (1 - 2*math.Abs(math.Mod(k, 2)))
}

// preciseLog holds for subnormal numbers, which math.Log misreads on some processors.
func preciseLog(x float64) float64 {
	if x < 1e-300 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

// arguments mixes every magnitude of type t with the ranges in which the functions do their work.
func arguments(t ir.Type, n int) []ir.Value {
	r := rand.New(rand.NewPCG(1, 2))
	widest := map[ir.Type]float64{ir.F32: 148, ir.F64: 1073}[t]
	values := make([]ir.Value, n)
	for i := range values {
		x := 2*r.Float64() - 1
		x = []float64{x, 10 * x, 0.71 * widest * x, 1 + x/100, 2e4 * x, 2e6 * x, math.Round(999*x) * math.Pi / 2,
			math.Copysign(math.Exp2(widest*(2*r.Float64()-1)), x)}[r.IntN(8)]
		values[i] = ir.Value{Re: x}.Fit(t)
	}
	return values
}

// mathsPlan stores each of some functions for each place in the tables of their arguments, as F64.
func mathsPlan(tables []*ir.Table, lanes int, ops ...ir.Op) *loop.Plan {
	out := &ir.Var{Name: "out", Type: ir.F64, Role: ir.Pointer}
	i, table := &ir.Var{Name: "i", Type: ir.I64}, tables[0]
	var body []loop.Stmt
	var args []*ir.Expr
	for _, table := range tables {
		var cells []*ir.Expr
		for lane := range lanes {
			cells = append(cells, &ir.Expr{Op: ir.OpLookup, Type: table.Elem, Table: table, Args: []*ir.Expr{ir.Plus(i.Ref(), lane)}})
		}
		x := &ir.Var{Name: "x", Type: table.Elem, Lanes: lanes}
		body, args = append(body, &loop.Define{Var: x, Value: loop.Intrinsic(loop.Pack, table.Elem, lanes, cells...)}), append(args, x.Ref())
	}
	for n, op := range ops {
		value := ir.Convert(ir.F64, ir.New(op, table.Elem, args...))
		body = append(body, &loop.Store{Pointer: out.Ref(), Offset: ir.Plus(i.Ref(), n*len(table.Values)), Value: value})
	}
	worker := &loop.Func{Name: "apply", Kind: loop.Worker, Params: []*ir.Var{out}, Body: []loop.Stmt{
		&loop.For{Var: i, Lo: ir.Int(0), Hi: ir.Int(len(table.Values)), Step: ir.Int(lanes), Body: body},
	}}
	entry := &loop.Func{Name: "main", Params: worker.Params, Body: []loop.Stmt{&loop.Call{Func: worker, Args: []*ir.Expr{out.Ref()}}}}
	return &loop.Plan{Entry: entry, Funcs: []*loop.Func{worker, entry}}
}

func ulp(t ir.Type, x float64) float64 {
	if t == ir.F32 {
		return float64(math.Nextafter32(float32(x), math.MaxFloat32) - float32(x))
	}
	return math.Nextafter(x, math.MaxFloat64) - x
}

func TestVectorFunctionsHaveTheirStatedAccuracy(t *testing.T) {
	const n = 1 << 12
	var ops []ir.Op
	for _, f := range statedAccuracy {
		ops = append(ops, f.op)
	}
	fused := toolchain{cc: "gcc", flags: []string{"-march=native", "-O2"}}
	for _, tc := range []toolchain{fused, {cc: "gcc", flags: []string{"-std=c99"}}} {
		for _, elem := range []ir.Type{ir.F32, ir.F64} {
			t.Run(fmt.Sprint(tc.flags, elem), func(t *testing.T) {
				t.Parallel()
				table := &ir.Table{Name: "xs", Elem: elem, Shape: []int64{n}, Values: arguments(elem, n)}
				_, _, buffer := tc.run(t, mathsPlan([]*ir.Table{table}, 8, ops...), 8*n*len(statedAccuracy))
				for k, f := range statedAccuracy {
					var worst, at float64
					for i, x := range table.Values {
						got, want := math.Float64frombits(binary.NativeEndian.Uint64(buffer[8*(k*n+i):])), f.exact(x.Re)
						if got == (ir.Value{Re: want}).Fit(elem).Re || math.IsNaN(got) && math.IsNaN(want) {
							continue
						}
						size := max(math.Abs(want), f.floor)
						if math.Abs(x.Re) > 1e9 && f.floor > 0 {
							size = 1 // Go's own functions are no better
						}
						if ulps := math.Abs(got-want) / ulp(elem, size); !(ulps <= worst) && !math.IsNaN(worst) {
							worst, at = ulps, x.Re
						}
					}
					if t.Logf("%s: %.2f", f.op, worst); !(worst <= f.ulps) {
						t.Errorf("%s(%v) is %.1f units off in its last place, and may be %v", f.op, at, worst, f.ulps)
					}
				}
			})
		}
	}
}

func TestPowersOfF32HaveTheirStatedAccuracy(t *testing.T) {
	const n, lanes, ulps = 1 << 12, 8, 4
	r := rand.New(rand.NewPCG(3, 4))
	tables := [2]*ir.Table{{Name: "xs", Elem: ir.F32, Shape: []int64{n}}, {Name: "ys", Elem: ir.F32, Shape: []int64{n}}}
	for _, x := range arguments(ir.F32, n) {
		x.Re = max(math.Abs(x.Re), 1e-37)
		y := 126 * (2*r.Float64() - 1) / max(math.Abs(math.Log2(x.Re)), 1e-3) / float64(1+99*r.IntN(2))
		tables[0].Values, tables[1].Values = append(tables[0].Values, x.Fit(ir.F32)), append(tables[1].Values, ir.Value{Re: y}.Fit(ir.F32))
	}
	for _, tc := range []toolchain{{cc: "gcc", flags: []string{"-march=native", "-O2"}}, {cc: "gcc", flags: []string{"-march=native", "-std=c99"}}, gccArm} {
		t.Run(fmt.Sprint(tc.cc, tc.flags), func(t *testing.T) {
			t.Parallel()
			_, _, buffer := tc.run(t, mathsPlan(tables[:], lanes, ir.OpPow), 8*n)
			var worst float64
			for i, x := range tables[0].Values {
				got, want := math.Float64frombits(binary.NativeEndian.Uint64(buffer[8*i:])), math.Pow(x.Re, tables[1].Values[i].Re)
				if !math.IsInf(x.Re, 0) {
					worst = max(worst, math.Abs(got-want)/ulp(ir.F32, want))
				}
			}
			if t.Logf("%.2f", worst); !(worst <= ulps) {
				t.Errorf("a power is %.1f units off in its last place, and may be %v", worst, ulps)
			}
		})
	}
}
