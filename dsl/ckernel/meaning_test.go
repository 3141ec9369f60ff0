package ckernel

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
)

const harnessStart = `#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define swap(a, b) { char held[sizeof a]; memcpy(held, a, sizeof a); memcpy(a, b, sizeof a); memcpy(b, held, sizeof a); }
enum { M = 6, N = 11, T = 3, B = 4 };
int main(void) {
`

var integers = map[string]int64{"M": 6, "N": 11, "T": 3, "B": 4}

// TestMeaningIsThatOfC runs each kernel in the interpreter, and as one block of a C program that reads
// the kernel's arguments and writes its fields.
func TestMeaningIsThatOfC(t *testing.T) {
	cc, err := exec.LookPath("cc")
	if err != nil {
		t.Skip("there is no C compiler to compare with")
	}
	program, input := bytes.NewBufferString(harnessStart), new(bytes.Buffer)
	var checks []func(output *bytes.Buffer)
	for _, c := range append(cases(t, "kernels"), randomKernels(120)...) {
		k := compile(t, c.Name, c.Data)
		args, sizes := randomArguments(t, k)
		var before, after string
		for i, p := range k.Params {
			if p.Field != nil {
				input.Write(args[i].Cells)
				before += fmt.Sprintf("if (!fread(&%s, sizeof %[1]s, 1, stdin)) return 1;\n", p.Name())
				after += fmt.Sprintf("fwrite(&%s, sizeof %[1]s, 1, stdout);\n", p.Name())
				checks = append(checks, func(output *bytes.Buffer) {
					compareCells(t, c.Name+"\n"+string(c.Data), p.Field, args[i].Cells, output.Next(len(args[i].Cells)))
				})
			} else if integers[p.Name()] == 0 && p.Scalar.Default == nil {
				before += fmt.Sprintf("%s = %s;\n", p.Name(), args[i].Value.Format(p.Scalar.Type))
			}
		}
		declarations, loops, _ := strings.Cut(string(c.Data), "\n\n")
		fmt.Fprintf(program, "{\n%s\n%s%s%s}\n", declarations, before, loops, after)
		if err := interp.Run(t.Context(), k, args, sizes); err != nil {
			t.Fatal(err)
		}
	}
	program.WriteString("}\n")

	executable := filepath.Join(t.TempDir(), "kernels.exe")
	build := exec.Command(cc, "-x", "c", "-", "-o", executable, "-lm")
	build.Stdin = program
	if report, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, report)
	}
	run := exec.Command(executable)
	output := new(bytes.Buffer)
	run.Stdin, run.Stdout = input, output
	if err := run.Run(); err != nil {
		t.Fatal(err)
	}
	for _, check := range checks {
		check(output)
	}
}

func randomArguments(t *testing.T, k *ir.Kernel) (args []interp.Arg, sizes []int64) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range k.Params {
		var arg interp.Arg
		switch {
		case p.Field != nil:
			cells, err := ir.Eval(p.Field.Cells(), func(e *ir.Expr) (ir.Value, error) { return ir.Value{Int: integers[e.Var.Name]}, nil })
			if err != nil {
				t.Fatal(err)
			}
			for len(arg.Cells) < int(cells.Int)*p.Field.Elem.Size() {
				x := 4*random.Float64() - 2
				part := map[ir.Type]any{
					ir.F64: x, ir.F32: float32(x), ir.I64: int64(9 * x), ir.I32: int32(9 * x), ir.U32: random.Uint32(), ir.U8: uint8(random.Uint32()),
				}[p.Field.Elem.Part()]
				arg.Cells, _ = binary.Append(arg.Cells, binary.NativeEndian, part)
			}
		case p.Scalar.Default != nil:
			arg.Value = *p.Scalar.Default
		case p.Scalar.Type.IsReal():
			arg.Value.Re = 0.375
		default:
			arg.Value.Int = cmp.Or(integers[p.Name()], 7)
		}
		args = append(args, arg)
	}
	for _, size := range k.Sizes {
		sizes = append(sizes, integers[size.Name])
	}
	return args, sizes
}

func compareCells(t *testing.T, kernel string, f *ir.Field, got, want []byte) {
	part := f.Elem.Part()
	if !part.IsReal() || len(got) != len(want) {
		if !bytes.Equal(got, want) {
			t.Errorf("%s: %s is %v, but C gives %v", kernel, f.Name, got, want)
		}
		return
	}
	at, tolerance := func(b []byte) float64 { return math.Float64frombits(binary.NativeEndian.Uint64(b)) }, 1e-12
	if part == ir.F32 {
		at, tolerance = func(b []byte) float64 { return float64(math.Float32frombits(binary.NativeEndian.Uint32(b))) }, 1e-5
	}
	for i := 0; i < len(got); i += part.Size() {
		if x, y := at(got[i:]), at(want[i:]); !(math.Abs(x-y) <= tolerance*(1+math.Abs(y))) {
			t.Errorf("%s: number %d of %s is %v, but C gives %v", kernel, i/part.Size(), f.Name, x, y)
			return
		}
	}
}
