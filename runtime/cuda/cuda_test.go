package cuda

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/dl"
	"github.com/stencilc/stencilc/schedule"
)

// tally mirrors the one in testdata/mock.c.
type tally struct{ launches, sum, _, direct, graphs, live uint64 }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// mock returns a device of a mock driver, and a function that tells what it has done since it was last asked.
func mock(t testing.TB) (driver.Device, func() tally) {
	home := t.TempDir()
	path := filepath.Join(home, "lib", "libnvrtc.so")
	t.Setenv("CUDA_HOME", home)
	t.Setenv("STENCILC_CACHE", t.TempDir())
	if _, err := exec.LookPath("cc"); err != nil || os.Mkdir(filepath.Dir(path), 0o700) != nil {
		t.Skip("no C compiler for the mock driver")
	}
	if log, err := exec.Command("cc", "-shared", "-fPIC", "-o", path, "testdata/mock.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	take := must(must(dl.Open(path)).Func("mock_take"))
	return must(must(loadAPI(path)).open(0)), func() (so tally) {
		take.Call(uintptr(unsafe.Pointer(&so)))
		return so
	}
}

const shift = "kernel shift(u: f64[N periodic], steps: i64) { repeat steps { u[i] = u[i-1] } }"

func planFor(source string, h loop.Hardware) *loop.Plan {
	program := must(dsl.Compile("k.stencil", func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{}))
	return must(schedule.Lower(must(program.Kernel("")), schedule.Options{Target: loop.CUDA, Hardware: h, Spec: "plain"}))
}

// bind returns a call of source, whose parameters are those of shift, and a function that frees all.
func bind(d driver.Device, source string, steps int64) (driver.Call, func()) {
	const cells = 1000
	program, u := must(d.Load(driver.Print(planFor(source, d.Info().Hardware)))), must(d.Alloc(8*cells))
	call := must(program.Bind([]driver.Arg{{Memory: u}, {Value: ir.Value{Int: steps}}, {Value: ir.Value{Int: cells}}}))
	return call, func() { call.Close(); program.Close(); u.Free(); d.Close() }
}

func TestGraphsReplayTheSameLaunches(t *testing.T) {
	d, take := mock(t)
	call, free := bind(d, shift, 1001)
	var runs [3]tally
	for i := range runs {
		if err := call.Run(t.Context()); err != nil {
			t.Fatal(err)
		}
		if runs[i] = take(); runs[i].launches < 1001 || runs[i].sum != runs[0].sum {
			t.Errorf("run %d made other launches: %+v", i, runs)
		}
	}
	if runs[0].direct > 400 || runs[2].direct > 0 || runs[2].graphs > 0 {
		t.Errorf("graphs were not reused: %+v", runs)
	}
	if free(); take().live != 0 {
		t.Error("objects were leaked")
	}
}

func TestAShortCallFollowsItsArguments(t *testing.T) {
	d, take := mock(t)
	args := []driver.Arg{{Memory: must(d.Alloc(8 * 100))}, {}, {Value: ir.Value{Int: 100}}}
	program := must(d.Load(driver.Print(planFor("kernel k(u: f64[N], x: f64) { u[i] = x }", d.Info().Hardware))))
	call, sums := must(program.Bind(args)), map[uint64]bool{}
	for _, x := range []float64{1, 1, 1, 0, math.Copysign(0, -1), 1} {
		args[1].Value.Re = x
		err, did := call.Run(t.Context()), take()
		if sums[did.sum] = true; err != nil || did.launches != 1 {
			t.Errorf("x = %v: got %v, %+v", x, err, did)
		}
	}
	if len(sums) != 3 {
		t.Errorf("three values made %d different launches", len(sums))
	}
}

func TestLaunchesThatNeverRecurMakeNoGraph(t *testing.T) {
	d, take := mock(t)
	call, free := bind(d, "kernel k(u: f64[N periodic], steps: i64) { repeat t in 0..steps { u[i] = u[i-1] + t } }", 100000)
	defer free()
	if err, did := call.Run(t.Context()), take(); err != nil || did.graphs > 0 || did.direct < 100000 {
		t.Errorf("got %v, %+v", err, did)
	}
}

func TestNothingIsFreedUnderARunningKernel(t *testing.T) {
	d, take := mock(t)
	u, plan := must(d.Alloc(8*100)), planFor("kernel k(u: f64[N]) { u[i] = 1 }", d.Info().Hardware)
	call := must(must(d.Load(driver.Print(plan))).Bind([]driver.Arg{{Memory: u}, {Value: ir.Value{Int: 100}}}))
	before := take().live
	err := driver.Queue(t.Context(), func(ctx context.Context) error {
		defer u.Free()
		return errors.Join(call.Run(ctx), call.Run(ctx))
	})
	if after := take().live; err != nil || after != before { // less the field, and with a graph
		t.Errorf("got %v, and %d objects after %d", err, after, before)
	}
}

func TestRecursionHasALimit(t *testing.T) {
	d, _ := mock(t)
	for depth, fails := range map[int64]bool{ir.MaxCallDepth: false, ir.MaxCallDepth + 1: true} {
		call, _ := bind(d, "kernel k(u: f64[N], steps: i64) { u[i] = 1; if steps > 0 { k(u, steps - 1) } }", depth)
		if err := call.Run(t.Context()); (err != nil) != fails {
			t.Errorf("depth %d: got %v", depth, err)
		}
	}
}

func TestMemory(t *testing.T) {
	d, _ := mock(t)
	if info := d.Info(); info.Name != "Mock GPU" || info.Hardware.ComputeUnits != 132 || info.Report.Limits.Capability != "9.0" {
		t.Errorf("got %+v", info)
	}
	a, b, got := must(d.Alloc(4)), must(d.Alloc(8)), make([]byte, 7)
	err := errors.Join(a.Write(1, []byte{1, 2}), b.Copy(3, a, 3), b.Read(1, got))
	if want := []byte{0, 0, 0, 1, 2, 0, 0}; err != nil || !bytes.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	must(d.Alloc(0))
	if _, err := d.Alloc(1 << 31); !errors.Is(err, driver.ErrOutOfMemory) {
		t.Errorf("got %v", err)
	}
}

func TestArchitectures(t *testing.T) {
	d, _ := mock(t)
	for architecture, want := range map[int]string{80: "sm_80", 120: "compute_90", 60: "no longer compiles for sm_60"} {
		if code, err := Compile(planFor(shift, d.Info().Hardware), architecture); dl.Text(code) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%d: got %q, %v; want %s", architecture, code, err, want)
		}
	}
}

func TestNVRTC(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	code, err := Compile(planFor(shift, loop.Hardware{ComputeUnits: 1, GroupThreads: 1024, SharedBytes: 48 << 10, Warp: 32}), 90)
	if _, ok := errors.AsType[*driver.MissingError](err); ok {
		t.Skip(err)
	}
	if err != nil || !bytes.HasPrefix(code, []byte("\x7fELF")) {
		t.Errorf("got %.8q, %v", code, err)
	}
}

// BenchmarkLaunch is the host's share of a launch that a graph replays.
func BenchmarkLaunch(b *testing.B) {
	const steps = 1000
	d, _ := mock(b)
	call, free := bind(d, shift, steps)
	defer free()
	b.ReportAllocs()
	for b.Loop() {
		if err := call.Run(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/steps, "ns/launch")
}
