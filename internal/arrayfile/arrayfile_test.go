package arrayfile_test

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/internal/arrayfile"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
)

var sample = arrayfile.Of([]complex128{0, 1i, 2, 3i, 4, 5i}, []int64{2, 3})

func load(name string) (arrayfile.Array, error) {
	f, err := arrayfile.Open(name)
	if err != nil {
		return arrayfile.Array{}, err
	}
	defer f.Close()
	a := arrayfile.Of(make([]complex128, f.Cells()), f.Shape)
	return a, f.Read(ir.C128, a.Cells)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantSample(t *testing.T, name string) {
	t.Helper()
	if got, err := load(name); err != nil || !slices.Equal(got.Shape, sample.Shape) || !bytes.Equal(got.Cells, sample.Cells) {
		t.Errorf("%s: got %v, %v", name, got, err)
	}
}

func wantError(t *testing.T, name, want string) {
	t.Helper()
	if _, err := load(name); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestEveryFormatHoldsTheSameArray(t *testing.T) {
	t.Chdir(t.TempDir())
	byColumns := arrayfile.Of([]complex64{0, 3i, 1i, 4, 2, 5i}, sample.Shape)
	byColumns.ColumnMajor = true
	for _, a := range []arrayfile.Array{sample, byColumns} {
		for _, name := range []string{"a.npy", "a.npz", "b.npz:x", "a.cfl"} {
			must(t, a.Save(name))
			wantSample(t, name)
		}
		if cells, _ := os.ReadFile("a.cfl"); !bytes.Equal(cells, byColumns.Cells) {
			t.Errorf("a.cfl holds %v", cells)
		}
	}
	for _, name := range []string{"a", "a.hdr", "a.npz:arr_0", "b.npz"} {
		wantSample(t, name)
	}
}

func TestAnArchiveKeepsItsOtherArrays(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, sample.Save("a.npz:first"))
	must(t, arrayfile.Of([]float32{1}, nil).Save("a.npz:second"))
	must(t, sample.Save("a.npz:second"))
	wantSample(t, "a.npz:first")
	wantSample(t, "a.npz:second")
	wantError(t, "a.npz", `holds 2 arrays, ["first" "second"]`)
	wantError(t, "a.npz:frist", "did you mean")

	must(t, os.WriteFile("notes.npz", []byte("notes"), 0o600))
	err := sample.Save("notes.npz")
	if kept, _ := os.ReadFile("notes.npz"); err == nil || string(kept) != "notes" {
		t.Errorf("got %v, and the file holds %q", err, kept)
	}
}

func TestDamageIsReported(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, sample.Save("a.cfl"))
	must(t, os.Truncate("a.cfl", 40))
	wantError(t, "a.cfl", "take 48 bytes, and it holds 40")
	must(t, os.Remove("a.hdr"))
	wantError(t, "a.cfl", "needs its header")

	must(t, sample.Save("a.npz"))
	archive, err := os.ReadFile("a.npz")
	must(t, err)
	must(t, os.WriteFile("short.npz", archive[:200], 0o600))
	wantError(t, "short.npz", "not a whole .npz")
	archive[bytes.Index(archive, sample.Cells)]++
	must(t, os.WriteFile("changed.npz", archive, 0o600))
	wantError(t, "changed.npz", "checksum")
}

func TestAnArchiveCannotClaimMoreThanItHolds(t *testing.T) {
	t.Chdir(t.TempDir())
	var header, archive bytes.Buffer
	must(t, npy.Write(&header, ir.C128, []int64{1 << 36}, nil))
	w, size := zip.NewWriter(&archive), uint64(header.Len())
	member, err := w.CreateRaw(&zip.FileHeader{Name: "a.npy", CompressedSize64: size, UncompressedSize64: size + 1<<40})
	must(t, err)
	_, err = header.WriteTo(member)
	must(t, err)
	must(t, w.Close())
	must(t, os.WriteFile("a.npz", archive.Bytes(), 0o600))
	wantError(t, "a.npz", "cannot hold")
}

func TestArchivesAgreeWithNumPy(t *testing.T) {
	t.Chdir(t.TempDir())
	python, err := exec.LookPath("/usr/bin/python3")
	if err != nil || exec.Command(python, "-c", "import numpy").Run() != nil {
		t.Skip("/usr/bin/python3 has no NumPy")
	}
	must(t, sample.Save("ours.npz:x"))
	const script = `import numpy as np; x = np.load("ours.npz")["x"]; np.savez("plain.npz", x); np.savez_compressed("small.npz", y=np.asfortranarray(x), z=1)`
	if out, err := exec.Command(python, "-c", script).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wantSample(t, "plain.npz")
	wantSample(t, "small.npz:y")
}
