package cfamily

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

var (
	reals    = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, -2.5, 3.5, 0.1, 7.9, 8.1, -40.25, 3e9, -1e19, 1e29, math.Inf(1), math.NaN()}
	integers = []int64{0, 1, -1, 2, -3, 7, 8, 31, 32, 63, 64, -100, math.MaxInt32, math.MinInt32, math.MaxInt64 - 1, math.MinInt64}
)

const pairs = 16 * 16

func operand(t ir.Type, i int) ir.Value {
	switch {
	case t.IsReal():
		return ir.Value{Re: reals[i]}.Fit(t)
	case t == ir.Bool:
		return ir.Value{Int: integers[i] & 1}
	}
	return ir.Value{Int: integers[i]}.Fit(t)
}

// operations lists every scalar operation for every type, applied to variables and to some constants.
func operations(x, y map[ir.Type]*ir.Var) []*ir.Expr {
	var all []*ir.Expr
	add := func(op ir.Op, t ir.Type, args ...*ir.Expr) {
		if e := ir.New(op, t, args...); ir.FunctionOf(e) != nil {
			all = append(all, e)
		}
	}
	for t := ir.Bool; t <= ir.F64; t++ {
		a, b := x[t].Ref(), y[t].Ref()
		for to := ir.Bool; to <= ir.F64; to++ {
			add(ir.OpConvert, to, a)
		}
		if t < ir.I32 {
			continue
		}
		for op := ir.OpNeg; op <= ir.OpCopysign; op++ {
			switch {
			case op <= ir.OpMul && t.IsSigned() || op == ir.OpNot || op == ir.OpConvert: // plans keep signed sums in range
			case op.IsComparison():
				add(op, ir.Bool, a, b)
			case op == ir.OpNeg || op >= ir.OpAbs && op < ir.OpHypot && op != ir.OpMin && op != ir.OpMax && op != ir.OpAtan2:
				add(op, t, a)
			default:
				add(op, t, a, b)
			}
		}
		add(ir.OpPow, t, a, y[ir.I64].Ref())
		add(ir.OpPopcount, ir.I64, a)
		for _, op := range []ir.Op{ir.OpDiv, ir.OpMod, ir.OpShl, ir.OpShr} {
			add(op, t, a, ir.Number(t, 8))
			add(op, t, a, ir.Number(t, 7))
		}
	}
	for op := ir.OpWrap; op <= ir.OpMirror; op++ {
		add(op, ir.I64, x[ir.I64].Ref(), ir.Int(1))
		add(op, ir.I64, x[ir.I64].Ref(), ir.Int(5))
	}
	return all
}

// operationsPlan returns a plan that applies each operation to each pair of operands, in vectors if lanes
// is not zero, and the values that it must store: each result as an F64, or as the bits of an I64.
func operationsPlan(lanes int) (plan *loop.Plan, exprs []*ir.Expr, want [][pairs]ir.Value) {
	x, y := map[ir.Type]*ir.Var{}, map[ir.Type]*ir.Var{}
	for t := ir.Bool; t <= ir.F64; t++ {
		x[t], y[t] = &ir.Var{Name: "y0", Type: t}, &ir.Var{Name: "int", Type: t}
	}
	out := map[bool]*ir.Var{true: {Name: "reals", Type: ir.F64, Role: ir.Pointer}, false: {Name: "NULL", Type: ir.I64, Role: ir.Pointer}}
	entry := &loop.Func{Name: "main", Params: []*ir.Var{out[true], out[false]}}
	plan = &loop.Plan{Entry: entry}
	tables := map[[2]ir.Value]*ir.Table{}
	for _, e := range operations(x, y) {
		if lanes > 0 && (e.Args[0].Type < ir.I32 || e.Type < ir.I32 && !e.Op.IsComparison() || e.Op.IsRule()) {
			continue
		}
		i := &ir.Var{Name: "i", Type: ir.I64}
		var results [pairs]ir.Value
		args := make([]*ir.Expr, len(e.Args))
		var values [2][16]ir.Value
		for n, a := range e.Args {
			for k := range 16 {
				values[n][k] = operand(a.Type, k)
				if check := ir.CheckOf(e); n == 1 && check != nil && check(values[n][k]) != nil {
					values[n][k] = ir.Value{Int: 3}
				}
				if a.Op == ir.OpConst {
					values[n][k] = a.Value
				}
			}
			key := [2]ir.Value{{Int: int64(a.Type)}, {Int: values[n][0].Int + values[n][2].Int*16}}
			if a.Op != ir.OpConst && tables[key] == nil {
				tables[key] = &ir.Table{Name: a.Type.String(), Elem: a.Type, Shape: []int64{16}, Values: values[n][:]}
			}
			args[n] = operandAt(a, tables[key], i.Ref(), n, lanes)
		}
		for k := range results {
			results[k], _ = ir.Apply(e, []ir.Value{values[0][k%16], values[1][k/16]}[:len(args)])
		}
		value := ir.New(e.Op, e.Type, args...)
		if lanes > 0 && e.Op.IsComparison() {
			value.Type = shapeOf(args[0]).mask().elem
			value = ir.New(ir.OpNeg, value.Type, value)
		}
		pointer := out[e.Type.IsReal()]
		store := &loop.Store{Pointer: pointer.Ref(), Offset: ir.Plus(i.Ref(), len(want)*pairs), Value: ir.Convert(pointer.Type, value)}
		worker := &loop.Func{Name: helperName(e.Op), Kind: loop.Worker, Params: entry.Params, Body: []loop.Stmt{
			&loop.For{Var: i, Lo: ir.Int(0), Hi: ir.Int(pairs), Step: ir.Int(max(lanes, 1)), Body: []loop.Stmt{store}},
		}}
		plan.Funcs = append(plan.Funcs, worker)
		entry.Body = append(entry.Body, &loop.Call{Func: worker, Args: []*ir.Expr{out[true].Ref(), out[false].Ref()}})
		exprs, want = append(exprs, e), append(want, results)
	}
	plan.Funcs = append(plan.Funcs, entry)
	return plan, exprs, want
}

// operandAt reads the first or second operand of pair i from its table.
func operandAt(a *ir.Expr, table *ir.Table, i *ir.Expr, n, lanes int) *ir.Expr {
	if a.Op == ir.OpConst && lanes > 0 {
		return loop.Intrinsic(loop.Broadcast, a.Type, lanes, a)
	} else if a.Op == ir.OpConst {
		return a
	}
	var cells []*ir.Expr
	for lane := range max(lanes, 1) {
		place := []*ir.Expr{ir.Mod(ir.Plus(i, lane), ir.Int(16)), ir.Div(i, ir.Int(16))}[n]
		cells = append(cells, &ir.Expr{Op: ir.OpLookup, Type: a.Type, Table: table, Args: []*ir.Expr{place}})
	}
	if lanes == 0 {
		return cells[0]
	}
	return loop.Intrinsic(loop.Pack, a.Type, lanes, cells...)
}

// toolchain compiles C with strict warnings, and runs the result.
type toolchain struct {
	cc    string
	flags []string
	// runner starts programs for another processor.
	runner string
}

var (
	gccNative   = toolchain{cc: "gcc", flags: []string{"-march=native", "-fopenmp", "-O1"}}
	gccChecked  = toolchain{cc: "gcc", flags: []string{"-std=c99", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"}}
	clangNative = toolchain{cc: "clang", flags: []string{"-march=native"}}
	clangAVX2   = toolchain{cc: "clang", flags: []string{"-march=native", "-mno-avx512f"}}
	gccArm      = toolchain{cc: "aarch64-linux-gnu-gcc", flags: []string{"-static", "-fopenmp"}, runner: "qemu-aarch64"}
)

// run calls the library of plan with pointers to buffers of the given size, and returns the context,
// the status and the buffers.
func (tc toolchain) run(t *testing.T, plan *loop.Plan, size int) (ctx Context, status Status, buffers []byte) {
	t.Helper()
	for _, tool := range []string{tc.cc, tc.runner} {
		if _, err := exec.LookPath(tool); tool != "" && err != nil {
			t.Skip(err)
		}
	}
	main := fmt.Sprintf(`
#include <stdio.h>
int main(void) {
    static char buffers[%[1]d][%[2]d] __attribute__((aligned(128)));
    sc_slot args[%[1]d];
    for (int i = 0; i < %[1]d; i++) args[i].cells = buffers[i];
    sc_context ctx = {.threads = 3, .cache_bytes = {1, 2, 3}};
    int status = stencilc_run(&ctx, args);
    stencilc_free(&ctx);
    return !(fwrite(&ctx, sizeof ctx, 1, stdout) && fwrite(&status, 4, 1, stdout) && fwrite(buffers, sizeof buffers, 1, stdout));
}
`, len(plan.Entry.Params), size)
	program := filepath.Join(t.TempDir(), "plan")
	if err := os.WriteFile(program+".c", append(Library(plan), main...), 0o600); err != nil {
		t.Fatal(err)
	}
	build := exec.Command(tc.cc, append(tc.flags, "-Wall", "-Wextra", program+".c", "-o", program, "-lm")...)
	if said, err := build.CombinedOutput(); err != nil || len(said) > 0 {
		t.Fatalf("%v: %v\n%.3000s", build, err, said)
	}
	command := exec.Command(program)
	if tc.runner != "" {
		command = exec.Command(tc.runner, program)
	}
	command.Stderr = t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	var head struct {
		State     [9]int64
		Workspace uint64
		_         [3]uint64 // Limit, Reserved and Message
		Status    Status
	}
	n, _ := binary.Decode(output, binary.NativeEndian, &head)
	s := head.State
	return Context{Done: s[5], Total: s[6], Fault: FaultWord{s[7], s[8]}, Workspace: uintptr(head.Workspace)}, head.Status, output[n:]
}

func TestOperationsMatchApply(t *testing.T) {
	for _, c := range []struct {
		toolchain
		lanes int
	}{{gccChecked, 0}, {clangNative, 0}, {gccNative, 16}, {gccChecked, 4}, {clangAVX2, 8}, {clangNative, 2}, {gccArm, 4}} {
		t.Run(fmt.Sprint(c.cc, c.flags, c.lanes), func(t *testing.T) {
			t.Parallel()
			plan, exprs, want := operationsPlan(c.lanes)
			_, _, buffers := c.run(t, plan, 8*pairs*len(want))
			checkOperations(t, exprs, want, buffers)
		})
	}
}

func checkOperations(t *testing.T, exprs []*ir.Expr, want [][pairs]ir.Value, buffers []byte) {
	t.Helper()
	gotReals, gotIntegers := make([][pairs]float64, len(want)), make([][pairs]int64, len(want))
	reader := bytes.NewReader(buffers)
	for _, into := range []any{gotReals, gotIntegers} {
		if err := binary.Read(reader, binary.NativeEndian, into); err != nil {
			t.Fatal(err)
		}
	}
	for n, e := range exprs {
		for k, w := range want[n] {
			got := ir.Value{Re: gotReals[n][k], Int: gotIntegers[n][k]}
			if got.Int != w.Int || !agrees(e, got.Re, w.Re) {
				t.Errorf("%s of %s, operands %d and %d: got %v, want %v", e, e.Args[0].Type, k%16, k/16, got, w)
				break
			}
		}
	}
}

func agrees(e *ir.Expr, got, want float64) bool {
	tolerance := map[ir.Type]float64{ir.F32: 1e-6, ir.F64: 1e-14}[e.Type]
	switch {
	case math.Float64bits(got) == math.Float64bits(want) || math.IsNaN(got) && math.IsNaN(want):
		return true
	case e.Op == ir.OpJ0 || e.Op == ir.OpJ1:
		return math.Abs(got-want) <= tolerance
	case e.Op == ir.OpPow:
		tolerance *= 20 // Go's own is less exact
	case e.Op < ir.OpExp:
		return false
	}
	return math.Abs(got-want) <= tolerance*math.Abs(want)
}
