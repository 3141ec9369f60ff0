package fft

import (
	"flag"
	"testing"
	"time"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/programs/nufft/internal/precision"
)

var target = flag.String("target", "auto", "the target of the benchmarks and of the random shapes")

func cube(axes, modes, cells, ghost, coils, lanes, chunks int) Shape {
	s := Shape{Coils: coils, Lanes: lanes, Chunks: chunks}
	for range axes {
		s.Axes = append(s.Axes, Axis{Modes: modes, Cells: cells, Ghost: ghost})
	}
	return s
}

func benchShape[T Complex](b *testing.B, device *stencilc.Device, s Shape) {
	for i, pitch := range Pitches(s.Grid()[1:len(s.Axes)+1], s.Lanes*precision.CellBytes[T]()) {
		s.Axes[i].Pitch = pitch
	}
	start := time.Now()
	t, err := New[T](device, s)
	must(b, err)
	defer t.Close()
	planning := time.Since(start)
	image, err := stencilc.NewBuffer[T](device, t.image()...)
	must(b, err)
	defer image.Close()
	grid, err := stencilc.NewBuffer[T](device, s.Grid()...)
	must(b, err)
	defer grid.Close()
	defer stencilc.Pin()()
	if s.Axes[0].Ghost == 0 {
		_, weights := noise[T](b, device, arith.Product(t.weights()))
		defer weights.Close()
		must(b, t.Filter(b.Context(), image, weights, grid, 0))
		for b.Loop() {
			must(b, t.Filter(b.Context(), image, weights, grid, 0))
		}
		return
	}
	best := [2]time.Duration{time.Hour, time.Hour}
	for b.Loop() {
		var spent [2]time.Duration
		for first := 0; first < t.coils; first += t.chunks * t.lanes {
			start := time.Now()
			must(b, t.Forward(b.Context(), image, grid, first))
			middle := time.Now()
			must(b, t.Adjoint(b.Context(), grid, image, first))
			spent[0], spent[1] = spent[0]+middle.Sub(start), spent[1]+time.Since(middle)
		}
		best[0], best[1] = min(best[0], spent[0]), min(best[1], spent[1])
	}
	b.ReportMetric(best[0].Seconds()*1e6, "forward-µs")
	b.ReportMetric(best[1].Seconds()*1e6, "adjoint-µs")
	b.ReportMetric(planning.Seconds()*1e3, "plan-ms")
}

// BenchmarkPair times a forward and an adjoint transform, and also reports the quickest of each.
func BenchmarkPair(b *testing.B) {
	device := open(b, stencilc.Target(*target))
	chunks := 1
	if device.Target() != stencilc.C {
		chunks = 8
	}
	for _, c := range []struct {
		name string
		Shape
	}{
		{"256x1", cube(2, 256, 512, 5, 1, 1, 1)},
		{"256x8", cube(2, 256, 512, 5, 8, 8, 1)},
		{"256x64", cube(2, 256, 512, 5, 64, 8, chunks)},
		{"256in320x8", cube(2, 256, 320, 9, 8, 8, 1)},
		{"256in384x8", cube(2, 256, 384, 7, 8, 8, 1)},
		{"filter256x1", cube(2, 256, 512, 0, 1, 1, 1)},
		{"filter256x8", cube(2, 256, 512, 0, 8, 8, 1)},
		{"line4096x8", cube(1, 4096, 8192, 5, 8, 8, 1)},
		{"line1Mx1", cube(1, 1<<20, 1<<21, 5, 1, 1, 1)},
		{"small32x1", cube(2, 32, 64, 5, 1, 1, 1)},
		{"prime509x1", cube(2, 256, 509, 5, 1, 1, 1)},
		{"1024x1", cube(2, 1024, 2048, 5, 1, 1, 1)},
		{"1024in1536x1", cube(2, 1024, 1536, 7, 1, 1, 1)},
		{"cube128x1", cube(3, 128, 256, 4, 1, 1, 1)},
		{"cube128in160x1", cube(3, 128, 160, 6, 1, 1, 1)},
		{"cube128in160x8", cube(3, 128, 160, 6, 8, 8, 1)},
	} {
		b.Run(c.name, func(b *testing.B) { benchShape[complex64](b, device, c.Shape) })
	}
	b.Run("double512x1", func(b *testing.B) { benchShape[complex128](b, device, cube(2, 512, 1024, 12, 1, 1, 1)) })
}
