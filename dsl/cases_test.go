package dsl_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/interp"
)

var update = flag.Bool("update", false, "rewrite the .want sections of testdata")

// outcomes gives, for each archive in testdata, what is recorded of its programs.
var outcomes = map[string]func(*testing.T, string, fstest.MapFS) (string, error){
	"syntax": refusal, "names": refusal, "types": refusal, "statements": refusal,
	"ranges": ranges, "values": values, "format": formatted,
}

// TestCases compares each NAME.stencil of an archive with the NAME.want after it. Files in folders are imports.
func TestCases(t *testing.T) {
	for topic, outcome := range outcomes {
		path := filepath.Join("testdata", topic+".txtar")
		archive, files := readArchive(t, path)
		updated := txtar.Archive{Comment: archive.Comment}
		for _, f := range archive.Files {
			name, isSource := strings.CutSuffix(f.Name, ".stencil")
			if isSource {
				updated.Files = append(updated.Files, f)
			}
			if !isSource || strings.Contains(name, "/") {
				continue
			}
			t.Run(topic+"/"+name, func(t *testing.T) {
				got, err := outcome(t, f.Name, files)
				if err != nil {
					got = err.Error() + "\n"
				}
				updated.Files = append(updated.Files, txtar.File{Name: name + ".want", Data: []byte(got)})
				want, _ := files.ReadFile(name + ".want")
				if diff := cmp.Diff(string(want), got); diff != "" && !*update {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
		if *update {
			if err := os.WriteFile(path, txtar.Format(&updated), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func readArchive(t testing.TB, path string) (*txtar.Archive, fstest.MapFS) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	files := fstest.MapFS{}
	for _, f := range archive.Files {
		files[f.Name] = &fstest.MapFile{Data: f.Data}
	}
	return archive, files
}

// compile also verifies what it returns.
func compile(t *testing.T, name string, files fstest.MapFS, o dsl.Options) (*dsl.Program, error) {
	p, err := dsl.Compile(name, files.ReadFile, o)
	if err != nil {
		return nil, err
	}
	for _, k := range p.Kernels {
		if err := ir.Verify(k); err != nil {
			t.Fatal(err)
		}
	}
	return p, nil
}

func refusal(t *testing.T, name string, files fstest.MapFS) (string, error) {
	_, err := compile(t, name, files, dsl.Options{})
	if err == nil {
		t.Error("the program was accepted")
	}
	return "", err
}

func ranges(t *testing.T, name string, files fstest.MapFS) (string, error) {
	p, err := compile(t, name, files, dsl.Options{})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, r := range dsl.Ranges(p) {
		fmt.Fprintf(&out, "%d: %s\n", r.Pos.Line, r.Text)
	}
	return out.String(), nil
}

func formatted(_ *testing.T, name string, files fstest.MapFS) (string, error) {
	out, err := dsl.Format(name, files[name].Data)
	return string(out), err
}

func values(t *testing.T, name string, files fstest.MapFS) (string, error) {
	p, err := compile(t, name, files, dsl.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run(t, p.Kernels[len(p.Kernels)-1])
}

// run interprets k with every size 4 and each field counting from 1, and prints the fields that it writes.
func run(t *testing.T, k *ir.Kernel) (string, error) {
	sizes, four := make([]int64, len(k.Sizes)), func(*ir.Expr) (ir.Value, error) { return ir.Value{Int: 4}, nil }
	for i := range sizes {
		sizes[i] = 4
	}
	args, cells := make([]interp.Arg, len(k.Params)), make([]any, len(k.Params))
	for i, p := range k.Params {
		if p.Scalar != nil {
			args[i].Value = *p.Scalar.Default
			continue
		}
		n, _ := ir.Eval(p.Field.Cells(), four)
		cells[i] = counting(p.Field.Elem, int(n.Int))
		args[i].Cells, _ = binary.Append(nil, binary.NativeEndian, cells[i])
	}
	if err := interp.Run(t.Context(), k, args, sizes); err != nil {
		return "", err
	}
	var out strings.Builder
	for i, p := range k.Params {
		if analysis.Written(k)[p.Field] {
			if _, err := binary.Decode(args[i].Cells, binary.NativeEndian, cells[i]); err != nil {
				t.Fatal(err)
			}
			fmt.Fprintln(&out, p.Name(), "=", cells[i])
		}
	}
	return out.String(), nil
}

// counting returns the slice 1, 2, … n of type t.
func counting(t ir.Type, n int) any {
	zero := map[ir.Type]any{
		ir.U8: uint8(0), ir.I32: int32(0), ir.U32: uint32(0), ir.I64: int64(0), ir.U64: uint64(0),
		ir.F32: float32(0), ir.F64: 0.0, ir.C64: complex64(0), ir.C128: 0i,
	}[t]
	slice := reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(zero)), n, n)
	for i := range n {
		cell := reflect.ValueOf(i + 1)
		if t.IsComplex() {
			cell = reflect.ValueOf(complex(float64(i+1), 0))
		}
		slice.Index(i).Set(cell.Convert(slice.Type().Elem()))
	}
	return slice.Interface()
}
