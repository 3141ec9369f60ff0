// Command sas times the scattering cases of docs/sas.md. Each evaluation has new parameter values, and ends
// with its result on the host.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/programs/sas"
)

type values map[string]float64

var (
	lamellar = values{"thickness": 100, "sld": 0.291, "sld_solvent": 5.77, "thickness_pd": 0.1}
	rods     = values{"radius": 20, "length": 400, "radius_pd": 0.1, "length_pd": 0.1}
	aligned  = values{
		"radius": 20, "length": 400, "theta": 60, "phi": 30, "radius_pd": 0.1, "radius_pd_n": 15,
		"theta_pd": 10, "theta_pd_n": 10, "phi_pd": 10, "phi_pd_n": 10,
	}
)

type benchmark struct {
	name, model string
	values      values
	// moving is the parameter that changes from one evaluation to the next.
	moving string
	points func() sas.Points
}

var benchmarks = []benchmark{
	{"lamellar128", "lamellar", lamellar, "thickness", detector(128, 0.01, 0)},
	{"lamellar128-off-centre", "lamellar", lamellar, "thickness", detector(128, 0.01, 0.37)},
	{"lamellar1k", "lamellar", lamellar, "thickness", detector(1024, 0.01, 0)},
	{"cylinder1d", "cylinder", rods, "radius", func() sas.Points { return sas.Points{Q: floats.LogSpan(make([]float64, 200), 1e-3, 0.5)} }},
	{"cylinder2d", "cylinder", aligned, "radius", detector(128, 0.2, 0)},
	{"cylinder2d-off-centre", "cylinder", aligned, "radius", detector(128, 0.2, 0.37)},
}

// detector is a square of pixels, moved by a share of qmax along x and half that along y.
func detector(side int, qmax, shift float64) func() sas.Points {
	return func() (p sas.Points) {
		axis := floats.Span(make([]float64, side), -qmax, qmax)
		for _, y := range axis {
			for _, x := range axis {
				p.Qx, p.Qy = append(p.Qx, x+shift*qmax), append(p.Qy, y+shift*qmax/2)
			}
		}
		return p
	}
}

func must[T any](x T, err error) T {
	check(err)
	return x
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (b benchmark) run(device *stencilc.Device, o sas.Options, budget time.Duration) {
	model := must(sas.Load(b.model))
	v := model.Defaults()
	check(v.Set("background", 0))
	for name, x := range b.values {
		check(v.Set(name, x))
	}
	evaluator := must(sas.NewEvaluator(device, model, b.points(), o))
	defer evaluator.Close()
	sum := floats.Sum(must(evaluator.Evaluate(context.Background(), v)).Float64s())
	phase := 0.0
	times := must(stats.Times(1, budget, func() error {
		check(v.Set(b.moving, b.values[b.moving]*(1+0.02*math.Sin(phase))))
		phase++
		_, err := evaluator.Evaluate(context.Background(), v)
		return err
	}))
	fmt.Printf("%-24s median %9.4f ms  least %9.4f ms  sum %.10g\n", b.name, 1e3*stats.Median(times), 1e3*slices.Min(times), sum)
}

func main() {
	var where stencilc.DeviceOptions
	var o sas.Options
	flag.StringVar((*string)(&where.Target), "target", "auto", "c, cuda or opencl")
	flag.IntVar(&where.Threads, "threads", 0, "the most CPU threads")
	flag.BoolVar(&o.Single, "single", false, "compute in f32")
	budget := flag.Duration("time", 300*time.Millisecond, "how long to repeat each case")
	flag.Parse()
	defer stencilc.Pin()()
	device := must(stencilc.OpenWith(where))
	defer device.Close()
	for _, b := range benchmarks {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), b.name) {
			b.run(device, o, *budget)
		}
	}
}
