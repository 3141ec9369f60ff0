package npy

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stencilc/stencilc/ir"
)

func TestPartsAreReadAndWritten(t *testing.T) {
	shape, whole := []int64{3, 4, 5}, make([]byte, 60)
	for i := range whole {
		whole[i] = byte(i + 1)
	}
	folder := t.TempDir()
	byRows, byColumns, copied := filepath.Join(folder, "c.npy"), filepath.Join(folder, "f.npy"), filepath.Join(folder, "copy.npy")
	transposed, _ := RowMajor(ir.U8, Reversed(shape), whole)
	header := bytes.Replace(formatHeader(dtypes[ir.U8], shape), []byte("False"), []byte("True "), 1)
	for _, err := range []error{Save(byRows, ir.U8, shape, whole), os.WriteFile(byColumns, append(header, transposed...), 0o666)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, path := range []string{byRows, byColumns} {
		if err := Save(copied, ir.U8, shape, nil); err != nil {
			t.Fatal(err)
		}
		for _, shares := range [][]Share{
			{{0, 1, 0, 2}, {0, 4, 0, 4}, {0, 5, 0, 5}},
			{{1, 2, 1, 3}, {0, 1, 2, 5}, {0, 5, 0, 5}},
			{{1, 2, 1, 3}, {1, 3, 1, 4}, {0, 2, 0, 3}},
			{{1, 2, 0, 2}, {1, 3, 0, 3}, {2, 3, 2, 7}},
			{{3, 0, 1, 1}, {0, 4, 0, 4}, {0, 5, 0, 5}},
		} {
			copyPart(t, path, copied, shares)
		}
		got, _ := os.ReadFile(copied)
		if want, _ := os.ReadFile(byRows); !slices.Equal(got, want) {
			t.Errorf("the parts of %s make %v, want %v", path, got, want)
		}
	}
}

func copyPart(t *testing.T, from, to string, shares []Share) {
	t.Helper()
	in, err := Open(from)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	cells := make([]byte, shares[0].Extent*shares[1].Extent*shares[2].Extent)
	if err = in.ReadPart(ir.U8, shares, cells); err == nil {
		err = WritePart(out, ir.U8, in.Shape, shares, cells)
	}
	if err != nil {
		t.Fatal(err)
	}
}
