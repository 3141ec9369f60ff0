package schedule_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stencilc/stencilc"
)

func cpu(t *testing.T, threads int) *stencilc.Device {
	t.Helper()
	device, err := stencilc.OpenWith(stencilc.DeviceOptions{Target: stencilc.C, Threads: threads})
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(device.Close)
	return device
}

// advance runs source on u, and returns the schedule that it followed.
func advance(t *testing.T, device *stencilc.Device, source, spec string, u []float32, args stencilc.Args) string {
	t.Helper()
	kernel, err := device.Compile(fstest.MapFS{"k.stencil": {Data: []byte(source)}}, "k.stencil", stencilc.Options{Schedule: spec})
	if err != nil {
		t.Fatal(err)
	}
	defer kernel.Close()
	args["u"] = u
	call, err := kernel.Bind(args)
	if err == nil {
		err = call.Run(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return call.Schedule()
}

func random(cells int) []float32 {
	r := rand.New(rand.NewPCG(3, 4))
	u := make([]float32, cells)
	for i := range u {
		u[i] = r.Float32()
	}
	return u
}

// The property tests force tiny tiles onto tiny grids. These grids are large enough for the model's own tiles.
func TestDefaultTilesMatchPlainSweeps(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		args   stencilc.Args
	}{
		"line": {`kernel k(u: f32[X]) { repeat 37 { u[x] = 0.5 * u[x] + 0.25 * (u[x-1] + u[x+2]) } }`,
			stencilc.Args{"X": 4000037}},
		"torus with a source": {`kernel k(u: f32[Y periodic, X periodic]) { repeat t in 0..71 {
			u[y, x] = 0.25 * (u[y-1, x] + u[y+1, x] + u[y, x-1] + u[y, x+1]); u[700, 5] += cos(t) } }`,
			stencilc.Args{"Y": 1999, "X": 2003}},
		"box with walls": {`kernel k(u: f32[Z mirror, Y, X]) { repeat 23 {
			u[z, y, x] = (u[z-2, y, x] + u[z+1, y, x] + u[z, y-1, x] + u[z, y+1, x] + u[z, y, x-1] + u[z, y, x+1]) / 6
			u[z, 0, x] = u[z, 1, x]; u[z, y, X-1] = u[z, y, X-2] } }`,
			stencilc.Args{"Z": 171, "Y": 183, "X": 187}},
	} {
		t.Run(name, func(t *testing.T) {
			cells := 1
			for _, size := range c.args {
				cells *= size.(int)
			}
			device, want, got := cpu(t, 3), random(cells), random(cells)
			advance(t, device, c.source, "plain", want, c.args)
			chosen := advance(t, device, c.source, "", got, c.args)
			if !strings.Contains(chosen, "depth=") || strings.Contains(chosen+",", "depth=1,") {
				t.Skipf("this machine's caches hold the grid: %s", chosen)
			}
			for i := range got {
				if math.Abs(float64(got[i]-want[i])) > 1e-5 {
					t.Fatalf("%s: cell %d is %g, want %g", chosen, i, got[i], want[i])
				}
			}
			if again := advance(t, device, c.source, chosen, got, c.args); again != chosen {
				t.Errorf("passing back %s gives %s", chosen, again)
			}
		})
	}
}

func TestSubnormalsAreFlushedOnlyBesideLargeValues(t *testing.T) {
	const source, tiny = "kernel k(u: f32[X]) { repeat 2 { u[x] = 0.5 * (u[x-1] + u[x+1]) } }", 0x1p-135
	for name, c := range map[string]struct {
		spec        string
		first, want float32
	}{
		"all small":         {"", tiny, tiny},
		"one large":         {"", 1, 0},
		"one large, kept":   {"flush=off", 1, tiny},
		"one large, plain":  {"plain", 1, tiny},
		"all small, forced": {"flush=on", tiny, 0},
	} {
		u := make([]float32, 100000)
		for i := range u {
			u[i] = tiny
		}
		u[0] = c.first
		if advance(t, cpu(t, 2), source, c.spec, u, stencilc.Args{}); u[50] != c.want {
			t.Errorf("%s: got %g, want %g", name, u[50], c.want)
		}
	}
}

func TestAFieldThatDecaysAsAWholeKeepsItsSubnormals(t *testing.T) {
	u := make([]float32, 100000)
	for i := range u {
		u[i] = 1
	}
	advance(t, cpu(t, 2), "kernel k(u: f32[X periodic]) { repeat 35 { u[x] = (u[x-1] + u[x+1]) / 32 } }", "", u, stencilc.Args{})
	if u[50] != 0x1p-140 {
		t.Errorf("got %g, want %g", u[50], 0x1p-140)
	}
}

func TestSubnormalsThatAStepMagnifiesAreKept(t *testing.T) {
	for _, value := range []string{
		"(u[x-1] + u[x+1]) * small * small / small / small / 2",
		"(u[x-1] + u[x+1]) * small * small > 0 ? 1 : 0",
	} {
		u := make([]float32, 100000)
		for i := range 1000 {
			u[i] = 1
		}
		advance(t, cpu(t, 2), "kernel k(u: f32[X], small: f32 = 0.5**66) { repeat 2 { u[x] = "+value+" } }", "", u, stencilc.Args{})
		if u[50] != 1 {
			t.Errorf("%s gives %g, want 1", value, u[50])
		}
	}
}
