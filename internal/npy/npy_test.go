package npy_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	npyio "codeberg.org/sbinet/npyio/npy"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
)

func load(path string, t ir.Type) ([]byte, error) {
	f, err := npy.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	cells := make([]byte, f.Cells()*int64(t.Size()))
	return cells, f.Read(t, cells)
}

func loadBytes(t *testing.T, contents string, elem ir.Type) ([]byte, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.npy")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return load(path, elem)
}

func file(dict, cells string) string {
	return string(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(dict)+1))) + dict + "\n" + cells
}

func dict(descr, shape string) string {
	return fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", descr, shape)
}

// everyForm saves arrays in every type, order and version, each beside its cells in the types that it casts to safely.
const everyForm = `
import itertools, numpy as np
rng = np.random.default_rng(1)
targets = dict(bool="?", u8="u1", i32="i4", u32="u4", i64="i8", u64="u8", f32="f4", f64="f8", c64="c8", c128="c16")
shapes = itertools.cycle([(), (7,), (3, 0), (5, 1, 37), (2, 3, 4, 5), (3, 11001), (1201, 35)])
for n, (code, ends, order) in enumerate(itertools.product("? u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 c8 c16".split(), "<>", "CF")):
    shape = next(shapes)
    a = rng.integers(-2**63, 2**63, shape) if code[0] in "iu" else rng.normal(size=shape) * 10.0**rng.integers(-7, 4, shape)
    a = np.array(a > 0 if code == "?" else a * (1 + 2j) if code[0] == "c" else a).astype(ends + code, order)
    with open(f"{n}.npy", "wb") as f:
        np.lib.format.write_array(f, a, (n % 3 + 1, 0))
    for name, target in targets.items():
        if np.can_cast(a.dtype, target):
            open(f"{n}.npy.{name}", "wb").write(a.astype(target).tobytes())
`

func TestReadsWhatNumPyWritesAndCastsAsItDoes(t *testing.T) {
	pythons := []string{"python3", "/usr/bin/python3"}
	at := slices.IndexFunc(pythons, func(python string) bool { return exec.Command(python, "-c", "import numpy").Run() == nil })
	if at < 0 {
		t.Skip("needs Python with NumPy")
	}
	t.Chdir(t.TempDir())
	if out, err := exec.Command(pythons[at], "-c", everyForm).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for n := range 56 {
		for elem := ir.Bool; elem <= ir.C128; elem++ {
			path := fmt.Sprint(n, ".npy")
			got, err := load(path, elem)
			want, unsafe := os.ReadFile(path + "." + elem.String())
			if (err != nil) != (unsafe != nil) || err == nil && !bytes.Equal(got, want) {
				t.Errorf("%s as %s differs from NumPy: %v", path, elem, err)
			}
		}
	}
}

// Each of these is large enough for several cores, and the last for several bands.
func TestReadsLargeArraysInEitherOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for _, shape := range [][3]int{{1, 300007, 3}, {3, 1, 300007}, {67, 71, 1001}} {
		z, y, x := shape[0], shape[1], shape[2]
		var want, inC, inFortran []byte
		for i := range z * y * x {
			want, inC = binary.NativeEndian.AppendUint64(want, uint64(i)), binary.BigEndian.AppendUint32(inC, uint32(i))
			inFortran = binary.BigEndian.AppendUint32(inFortran, uint32((i%z*y+i/z%y)*x+i/z/y))
		}
		header := dict("'>u4'", fmt.Sprintf("(%d, %d, %d)", z, y, x))
		for header, cells := range map[string][]byte{header: inC, strings.Replace(header, "False", "True", 1): inFortran} {
			if got, err := loadBytes(t, file(header, string(cells)), ir.U64); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s: wrong cells, or %v", header, err)
			}
		}
	}
}

func TestReadsHeadersOfOtherWriters(t *testing.T) {
	for _, header := range []string{
		dict("'uint8'", "(2,)"),
		dict("'<B'", "(2,)"),
		`{"shape":(2,),"fortran_order":False,"descr":"u1"}`,
		`{'descr': '|u1', 'fortran_order': True, 'shape': (1L, 2L), }   `,
		`{ 'descr' : '=u1', 'fortran_order' : False, 'shape' : ( 2 ) }`,
	} {
		if got, err := loadBytes(t, file(header, "ab"), ir.U8); err != nil || string(got) != "ab" {
			t.Errorf("%s: got %q, %v", header, got, err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	good := file(dict("'<f4'", "(2,)"), "12345678")
	for want, contents := range map[string]string{
		"the file is empty":        "",
		"not a .npy file":          "1.0,2.0\n3.0,4.0\n",
		".npz archive":             "PK\x03\x04....",
		"version 1.1":              "\x93NUMPY\x01\x01",
		"version 9":                "\x93NUMPY\x09\x00",
		"claims 4294967295 bytes":  "\x93NUMPY\x02\x00\xff\xff\xff\xff",
		"header is damaged":        file(dict("'<f4'", "(-1,)"), ""),
		"records":                  file(dict("[('x', '<f4')]", "(1,)"), "1234"),
		`type "|O"`:                file(dict("'|O'", "(1,)"), ""),
		"too large for any array":  file(dict("'<f4'", "(4294967296, 4294967296)"), ""),
		"take 4000000000000 bytes": file(dict("'<f4'", "(1000000, 1000000)"), "1234"),
		"65 axes":                  file(dict("'<f4'", "("+strings.Repeat("1,", 65)+")"), "1234"),
		"line ends":                strings.ReplaceAll(good, "\n", "\r\n"),
		"astype(numpy.float32)":    file(dict("'<f8'", "(1,)"), "12345678"),
	} {
		if _, err := loadBytes(t, contents, ir.F32); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "a.npy") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for n := 1; n < len(good); n++ {
		if _, err := loadBytes(t, good[:n], ir.F32); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("the first %d bytes: got %v", n, err)
		}
	}
}

func TestAnotherReaderTakesWhatIsWritten(t *testing.T) {
	for _, shape := range [][]int64{nil, {1}, {1, 1}} {
		var saved bytes.Buffer
		if err := npy.Write(&saved, ir.I32, shape, binary.NativeEndian.AppendUint32(nil, 7)); err != nil {
			t.Fatal(err)
		}
		if saved.Len()%64 != 4 {
			t.Errorf("the cells of shape %v are not aligned", shape)
		}
		r, err := npyio.NewReader(&saved)
		if err != nil {
			t.Fatal(err)
		}
		var got []int32
		if err := r.Read(&got); err != nil || !slices.Equal(got, []int32{7}) || len(r.Header.Descr.Shape) != len(shape) {
			t.Errorf("shape %v: got %v of shape %v, %v", shape, got, r.Header.Descr.Shape, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(file("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }", "abcdefghijkl"))
	f.Fuzz(func(t *testing.T, contents string) {
		if cells, err := loadBytes(t, contents, ir.C128); err == nil && len(cells) > 16*len(contents) {
			t.Errorf("%d bytes gave %d cells", len(contents), len(cells)/16)
		}
	})
}
