package store_test

import (
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/schedule/store"
)

const source = `kernel k(u: real[Y, X], seed: i64 = 1, steps: i64 = 1) {
	repeat steps { u[y, x] = u[y, x-1] + seed }
}`

func compile(t *testing.T, name, text string, width ir.Type) *ir.Kernel {
	program, err := dsl.Compile(name, func(string) ([]byte, error) { return []byte(text), nil }, dsl.Options{Real: width})
	if err != nil {
		t.Fatal(err)
	}
	return program.Kernels[0]
}

func put(t *testing.T, k *ir.Kernel, site store.Site, spec string, shape ...int64) {
	if err := store.Update(k, site, func(r *store.Record) { r.Put(store.Entry{Shape: shape, Schedule: spec}) }); err != nil {
		t.Error(err)
	}
}

func TestKeysAndShapes(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	k, site := compile(t, "a.stencil", source, ir.F64), store.Site{Device: "d", Compiler: "cc", Revision: "1"}
	if axes := store.Axes(k); !slices.Equal(axes, []store.Axis{{Name: "Y"}, {Name: "X"}, {Name: "steps", Count: true}}) {
		t.Fatalf("the axes are %v", axes)
	}
	put(t, k, site, "depth=2", 100, 100, 32)
	put(t, k, site, "depth=4", 100, 100, 32)
	put(t, k, site, "default", 150, 100, 32)
	if store.Find(compile(t, "a.stencil", source, ir.F32), site) != nil || store.Find(k, store.Site{Device: "d", Compiler: "cc", Revision: "2"}) != nil {
		t.Error("another precision or compiler has a record")
	}
	r := store.Find(compile(t, "elsewhere/b.stencil", "// A comment.\n\n"+source, ir.F64), site)
	for shape, want := range map[[3]int64]string{
		{100, 100, 32}: "depth=4", {110, 90, 5000}: "depth=4", {140, 100, 32}: "default", {100, 100, 2}: "", {60, 60, 32}: "", {0, 0, 0}: "",
	} {
		if got := r.Choose(shape[:]); got != want {
			t.Errorf("%v gets %q, want %q", shape, got, want)
		}
	}
}

func TestWritersLoseNothing(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	k := compile(t, "a.stencil", source, ir.F64)
	put(t, k, store.Site{}, "old", 1, 1, 1)
	path, _ := store.KeyOf(k, store.Site{}).Path(".json")
	if err := os.Truncate(path, 50); err != nil || store.Find(k, store.Site{}) != nil {
		t.Fatal("a damaged record was read", err)
	}
	var writers sync.WaitGroup
	for i := range int64(8) {
		writers.Go(func() { put(t, k, store.Site{}, "new", i, 1, 1) })
	}
	writers.Wait()
	if _, err := os.Stat(path + ".damaged"); err != nil || len(store.Find(k, store.Site{}).Entries) != 8 {
		t.Error("an entry or the damaged file is lost", err)
	}
}

func TestParseRefusesWhatWouldMislead(t *testing.T) {
	chooser := func(trees string) string {
		return `{"version":1,"axes":[{}],"chooser":{"profiles":["a"],"least":[1],"most":[2],"forest":{"shares":[[1]],"trees":` + trees + `}}}`
	}
	if _, err := store.Parse([]byte(chooser(`[[[0,5,2],[-1,0],[-1,0]]]`))); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		`{"version":2}`, `{"version":1,"entries":[{"shape":[1]}]}`, `{"version":1,"chooser":{}}`,
		chooser(`[[]]`), chooser(`[[[0,5,0]]]`), chooser(`[[[9,5,1],[-1,0]]]`), chooser(`[[[-1,1]]]`),
	} {
		if _, err := store.Parse([]byte(text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}
