package stencilc_test

import (
	"context"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/schedule/store"
)

func TestEachCallTakesTheScheduleForItsShape(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	raw, err := runtime.Open(runtime.Options{Target: stencilc.C})
	if err != nil {
		t.Skip(err)
	}
	defer raw.Close()
	files := fstest.MapFS{"k.stencil": {Data: []byte("kernel k(a: f64[N]) { a[i] = a[i] + 1 }")}}
	program, _ := dsl.Compile("k.stencil", files.ReadFile, dsl.Options{Real: ir.F64})
	k := program.Kernels[0]
	err = store.Update(k, raw.Site(), func(r *store.Record) {
		r.Put(store.Entry{Shape: store.Shape{100}, Schedule: "grain=7"})
		r.Put(store.Entry{Shape: store.Shape{1000}, Schedule: "obsolete=1"})
	})
	if err != nil {
		t.Fatal(err)
	}
	shipped := store.NewRecord(k, raw.Site())
	shipped.Entries = []store.Entry{{Shape: store.Shape{100}, Schedule: "grain=8"}, {Shape: store.Shape{10}, Schedule: "grain=9"}}
	text, _ := shipped.Marshal()
	files[shipped.FileName()] = &fstest.MapFile{Data: text}

	device, _ := stencilc.Open(stencilc.C)
	defer device.Close()
	kernel, err := device.Compile(files, "k.stencil", stencilc.Options{Profiles: files})
	if err != nil {
		t.Fatal(err)
	}
	for n, want := range map[int]string{110: "7", 10: "9", 1000: "", 9000: ""} {
		a := make([]float64, n)
		call, err := kernel.Bind(stencilc.Args{"a": a})
		if err == nil {
			err = call.Run(context.Background())
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, grain, _ := strings.Cut(call.Schedule(), "grain="); grain != want || a[n-1] != 1 {
			t.Errorf("%d cells take %s and give %v", n, call.Schedule(), a[n-1])
		}
	}
}
