package sas_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stencilc/stencilc/programs/sas"
)

// FuzzParse checks that any file is refused, or gives sorted sets whose columns are finite and equally long.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"# q (1/nm)\tI\tdI\n0.1\t2\t0.1\n0.2\t1\t0.1 # end\n", "\ufeffTitle\r\nI;Q;dq\r\n\"1,5\";0,1;0,01\r\nn/a;0,2;0,01\r\n",
		"The 6 columns are\n0.1 2 0.1 -0.1 0.1 1\n0.2 2 0.1 -0.1 0.2 1\n", "Qx - Qy - I(Qx,Qy) - Qz\nASCII data\n0.1 -0.1 2 0 0.01 0.02\n",
		`<SASroot><SASentry><SASdata><Idata><Q unit="1/nm">1</Q><I>2</I><dQl>1</dQl></Idata></SASdata></SASentry></SASroot>`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		sets, err := sas.Parse("data", content)
		if err != nil {
			return
		}
		for _, d := range sets {
			if d.Len() == 0 || len(d.I) != d.Len() || !slices.IsSorted(d.Q) {
				t.Fatalf("read %+v", d)
			}
			for _, c := range d.Columns() {
				if len(*c.Values) != d.Len() || slices.ContainsFunc(*c.Values, func(x float64) bool { return math.IsNaN(x - x) }) {
					t.Fatalf("column %s of %d rows is %v", c.Name, d.Len(), *c.Values)
				}
			}
		}
	})
}

// FuzzModel checks that any file is refused, or is a model whose defaults lie within their limits.
func FuzzModel(f *testing.F) {
	f.Add("// A rod.\n// parameter theta = 60, degrees, -360..360, angle\n// parameter phi = 0, , , angle\n// radius modes: a, b\n"+
		"func amplitude(qab, qc) = 1\nfunc diameter() = 1\nfunc effective_radius(mode) = 1\n", "@hardsphere+sphere*guinier")
	path := filepath.Join(f.TempDir(), "model.stencil")
	f.Fuzz(func(t *testing.T, source, others string) {
		check(t, os.WriteFile(path, []byte(source), 0o600))
		model, err := sas.Load(path + others)
		if err != nil {
			return
		}
		for _, p := range model.Parameters {
			if !(p.Limits.Min <= p.Default && p.Default <= p.Limits.Max) {
				t.Errorf("%+v", p)
			}
		}
	})
}
