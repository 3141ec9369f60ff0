package evolve

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
)

func write(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestReadTable(t *testing.T) {
	want := []Row{{[]uint8{0, 1}, 2}, {[]uint8{1, 1}, 0}}
	array := filepath.Join(t.TempDir(), "table.NPY")
	if err := npy.Save(array, ir.U8, []int64{2, 3}, []byte{0, 1, 2, 1, 1, 0}); err != nil {
		t.Fatal(err)
	}
	archive := filepath.Join(t.TempDir(), "tables.npz")
	if err := npy.SaveMember(archive, "one", ir.U8, []int64{2, 3}, []byte{0, 1, 2, 1, 1, 0}); err != nil {
		t.Fatal(err)
	}
	for _, c := range [][2]string{
		{array, ""},
		{archive + ":one", ""},
		{write(t, "savetxt.csv", "# output,a,b\n2,0,1\n0,1,1\n"), ""},
		{write(t, "savetxt.txt", "# a z b\n0 2 1\n1 0 1\n"), "z"},
		{write(t, "pandas.csv", ",a,b,z\n0,0,1,2\n1,1,1,0\n"), ""},
		{write(t, "title.txt", "An adder, in full\na b z\n0 1 2\n1 1 0\n"), ""},
		{write(t, "bare.csv", "0,1,2\n1,1,0"), ""},
		{write(t, "numpy.txt", "# a b z\n0.0e+00 1.0e+00 2.0e+00\n1.0e+00 1.0e+00 0.0e+00\n"), ""},
		{write(t, "excel.csv", "\ufeffMy table;;\r\n;;\r\na;b;c\r\nFALSE;TRUE;2,0\r\n;;\r\n1;1;0\r\n"), ""},
		{write(t, "first.csv", "y,x0,x1\n2,0,1\n0,1,1\n"), ""},
		{write(t, "target.csv", "a,Target,b\n0,2,1\n1,0,1\n"), ""},
		{write(t, "named.csv", "a,b,c\n2,0,1\n0,1,1\n"), "A"},
		{write(t, "numbered.csv", "0,2,1\n1,0,1\n"), "2"},
	} {
		if diff := cmp.Diff(want, must(ReadTable(c[0], 3, c[1])).Rows); diff != "" {
			t.Errorf("%s:\n%s", filepath.Base(c[0]), diff)
		}
	}
}

func TestReadTableRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"":                          "at least two rows",
		"0,1,1\n1,2,0\n":            ":2: column 2 holds 2, but an input must be 0 or 1",
		"0,1,2\n1,1,0\n":            ":1: column 3 holds 2, but with modulus 2",
		"0,1,0.5\n1,1,0\n":          "holds 0.5",
		"O,1,1\n1,1,0\n0,0,0\n":     `:1: column 1 holds "O"`,
		"0,1,1\n#N/A,1,0\n0,0,0\n":  `:2: column 1 holds "#N/A"`,
		"0,1,1\n1,1\n":              ":2: this row has 2 columns",
		"a,b,z\n0,1,\n1,1,\n0,0,\n": ":2: this row has 2 columns",
	} {
		_, err := ReadTable(write(t, "table.csv", text), 2, "")
		wantError(t, err, want)
	}
}

func TestReadCase(t *testing.T) {
	const rows = `{"m": 2, "x": [[0.0], [1.0]], "z": [1, 0], "candidates": `
	table, _, err := ReadCase(write(t, "case.json", rows+`[]}`))
	if err != nil || !cmp.Equal(table.Rows, []Row{{[]uint8{0}, 1}, {[]uint8{1}, 0}}) {
		t.Errorf("read %v, %v", table, err)
	}
	for text, want := range map[string]string{
		`{"m": 2, "x": [[0], [1]], "z": [1, null], "candidates": []}`: "holds null",
		rows + `[{"tree": {"constant": 1, "coeffs": [1]}}]}`:          `unknown field "constant"`,
		rows + `[{"const": 1, "coeffs": [1]}]}`:                       `candidate 1 has no key "tree"`,
	} {
		_, _, err := ReadCase(write(t, "case.json", text))
		wantError(t, err, want)
	}
}

func TestUnseenRowsAreUnseen(t *testing.T) {
	hash := must(HashProblem(6, 2, 100, 1))
	for _, p := range []*Problem{hash, must(hash.Split(0.25, 100, 1)), must(hash.Split(0, 30, 1))} {
		bred := map[string]bool{}
		for _, r := range p.Rows {
			bred[string(r.X)] = true
		}
		for _, r := range p.Unseen {
			if bred[string(r.X)] {
				t.Errorf("%v was bred on", r.X)
			}
		}
		if len(p.Unseen) == 0 {
			t.Error("no row is unseen")
		}
	}
}
