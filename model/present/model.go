// Package present turns predictions into JSON, text, CSV and HTML.
package present

import (
	"math"
	"slices"
	"strconv"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/workload"
)

// Model is a prediction, with the keys of its JSON form.
type Model struct {
	Setup
	Sizes map[string]int64 `json:"sizes"`
	// Updates and Seconds are those of one call.
	Updates float64 `json:"updates"`
	Seconds float64 `json:"seconds"`
	MLUPS   float64 `json:"predicted_mlups"`
	// Analysis is that of the sweep that takes longest, but with the kernel's flops and the roofline's MLUP/s for the whole call.
	Analysis
	// Sweeps lists those that matter, the slowest first.
	Sweeps  []Sweep `json:"sweeps"`
	Scaling []Cores `json:"scaling,omitempty"`
	Ranks   *Ranks  `json:"mpi,omitempty"`

	prediction *model.Prediction
}

// Setup is what a prediction is for.
type Setup struct {
	Kernel  string `json:"kernel"`
	Machine string `json:"machine"`
	// Estimated says that the machine was never probed.
	Estimated bool            `json:"estimated"`
	Target    string          `json:"target"`
	Cores     int             `json:"cores"`
	Schedule  string          `json:"schedule"`
	Predictor model.Predictor `json:"predictor"`
}

// Cores is the speed on some number of cores.
type Cores struct {
	Cores int     `json:"cores"`
	MLUPS float64 `json:"mlups"`
}

// Sweep is one sweep's part in a call.
type Sweep struct {
	Position string  `json:"position"`
	Runs     float64 `json:"runs"`
	Seconds  float64 `json:"seconds"`
	// Overhead is the part of Seconds that goes on starting loops, threads and kernels.
	Overhead float64 `json:"overhead_seconds"`
	Threads  int     `json:"threads"`
	Analysis
}

// Analysis is the model of a sweep. Cycles and lines are for one cache line of results.
type Analysis struct {
	// Flops is for one iteration.
	Flops   map[string]float64 `json:"flops"`
	PerLine float64            `json:"iterations_per_cl"`
	// Cycles is the time of each level's transfers with the level nearer the core.
	Cycles     map[string]float64 `json:"cycles"`
	Levels     []Level            `json:"levels"`
	ECM        ECM                `json:"ecm"`
	Roofline   Roofline           `json:"roofline"`
	Launch     *Launch            `json:"launch,omitempty"`
	Conditions []Condition        `json:"layer_conditions"`
	Bottleneck string             `json:"bottleneck"`
	Advice     []string           `json:"advice"`
}

// Level is the lines that arrive at a level from the core's side.
type Level struct {
	Name   string  `json:"level"`
	Loads  float64 `json:"loads"`
	Stores float64 `json:"stores"`
	Cycles float64 `json:"cycles"`
}

// ECM holds the terms that are not transfers, and the result.
type ECM struct {
	Notation       string     `json:"notation"`
	Overlapping    float64    `json:"T_OL"`
	NonOverlapping float64    `json:"T_nOL"`
	Busiest        model.Unit `json:"busiest"`
	Penalty        float64    `json:"penalty"`
	Total          float64    `json:"total"`
	Saturation     int        `json:"saturation_cores,omitempty"`
	// Own is the model's own T_OL and T_nOL, where another analyser has replaced them.
	Own []float64 `json:"own_in_core,omitempty"`
}

// Roofline is the bound that the slowest resource sets.
type Roofline struct {
	MLUPS      float64   `json:"mlups"`
	Bottleneck string    `json:"bottleneck"`
	Peak       float64   `json:"peak_gflops,omitempty"`
	Ceilings   []Ceiling `json:"ceilings"`
}

// Ceiling is one level's bound.
type Ceiling struct {
	Level     string  `json:"level"`
	Bytes     float64 `json:"bytes_per_iteration"`
	Bandwidth float64 `json:"gb_per_second"`
	Benchmark string  `json:"benchmark"`
	MLUPS     float64 `json:"mlups"`
}

// Launch is how a sweep fills a GPU.
type Launch struct {
	Count       float64 `json:"launches"`
	Groups      float64 `json:"groups"`
	Threads     int     `json:"threads_per_group"`
	SharedBytes int     `json:"shared_bytes"`
	Registers   int     `json:"estimated_registers"`
	Resident    int     `json:"groups_per_unit"`
	Limit       string  `json:"limited_by"`
	Occupancy   float64 `json:"occupancy"`
	Waves       float64 `json:"waves"`
	Shared      float64 `json:"shared_cycles"`
}

// Condition is a layer condition in one cache.
type Condition struct {
	// Along is the index whose reuse it is about, or "" for the condition that all the data fits.
	Along    string  `json:"along"`
	Level    string  `json:"level"`
	Need     float64 `json:"need_bytes"`
	Capacity float64 `json:"capacity_bytes"`
	Holds    bool    `json:"holds"`
	// Largest gives the greatest sizes at which it holds.
	Largest map[string]int64 `json:"holds_up_to,omitempty"`

	largest string
}

const (
	// A sweep is reported if it takes leastShare of the call's time and is among the mostSweeps slowest.
	leastShare = 0.02
	mostSweeps = 8
	// Scaling is listed for so many numbers of cores, and drawn for more.
	listedCores, drawnCores = 4, 16
)

// New describes a prediction that has at least one sweep. schedule is the plan's, as a user would write it.
func New(p *model.Prediction, schedule string) (*Model, error) {
	m := &Model{
		Setup: setupOf(p, schedule), Sizes: sizesOf(p),
		Updates: p.Updates, Seconds: p.Seconds, MLUPS: p.MLUPS(), prediction: p,
	}
	for i, s := range p.Sweeps[:min(len(p.Sweeps), mostSweeps)] {
		if i == 0 || s.Seconds >= leastShare*p.Seconds {
			m.Sweeps = append(m.Sweeps, Sweep{s.Pos.String(), s.Runs * s.Starts, s.Seconds, s.Overhead, s.Threads, analyse(p, s)})
		}
	}
	m.Analysis = m.Sweeps[0].Analysis
	m.Flops, m.Roofline.MLUPS = counts(p.Flops), p.RooflineMLUPS()
	var err error
	m.Scaling, err = scalingOf(p, listedCores)
	return m, err
}

func scalingOf(p *model.Prediction, steps int) ([]Cores, error) {
	predictions, err := p.Scaling(steps)
	var all []Cores
	for _, scaled := range predictions {
		all = append(all, Cores{scaled.Cores, scaled.MLUPS()})
	}
	return all, err
}

func setupOf(p *model.Prediction, schedule string) Setup {
	s := Setup{p.Plan.Kernel.Name, p.Machine.Name(), p.Machine.Estimated, p.Plan.Target.String(), p.Cores, schedule, p.Predictor}
	if p.Machine.GPU != nil {
		s.Cores = p.Machine.Cores()
	}
	return s
}

func sizesOf(p *model.Prediction, scalars ...*ir.Var) map[string]int64 {
	sizes := map[string]int64{}
	for _, size := range slices.Concat(p.Plan.Kernel.Sizes, scalars) {
		sizes[size.Name] = p.Values[size].Int
	}
	return sizes
}

func analyse(p *model.Prediction, s *model.Sweep) Analysis {
	conditions := p.Conditions(s)
	verdict := p.Judge(s, conditions)
	a := terms(p, s)
	a.Bottleneck, a.Advice = verdict.Bottleneck, append([]string{}, verdict.Advice...)
	a.Conditions = []Condition{}
	for _, c := range conditions {
		for _, l := range c.Caches {
			largest := map[string]int64{}
			for i, n := range l.Largest {
				largest[c.Sizes[i].Name] = n
			}
			a.Conditions = append(a.Conditions, Condition{c.Along, l.Level, math.Round(c.Need), l.Capacity, l.Holds, largest, c.Describe(l)})
		}
	}
	return a
}

// terms is the analysis of s without its layer conditions and what follows from them.
func terms(p *model.Prediction, s *model.Sweep) Analysis {
	a := Analysis{
		Flops: counts(s.Flops), PerLine: s.PerLine, Cycles: map[string]float64{}, Launch: (*Launch)(s.Launch),
		ECM: ECM{s.Notation(), s.Overlapping, s.NonOverlapping, s.Busiest, s.Penalty, s.Total, s.Saturation, nil},
	}
	if s.Own != nil {
		a.ECM.Own = []float64{s.Own.Overlapping, s.Own.NonOverlapping}
	}
	lines := s.PerLine / float64(p.Machine.LineSize)
	for _, t := range s.Transfers {
		a.Cycles[t.Level] = t.Cycles
		a.Levels = append(a.Levels, Level{t.Level, t.Loads * lines, t.Stores * lines, t.Cycles})
	}
	mlups := func(iterations float64) float64 {
		if math.IsInf(iterations, 0) {
			return 0
		}
		return iterations * s.Points / s.Nest.Iterations() / 1e6
	}
	r := s.Roofline
	a.Roofline = Roofline{mlups(r.Rate), r.Bottleneck, r.Peak / 1e9, []Ceiling{}}
	for _, c := range r.Ceilings {
		a.Roofline.Ceilings = append(a.Roofline.Ceilings, Ceiling{c.Level, c.Bytes, c.Bandwidth / 1e9, c.Benchmark, mlups(c.Rate())})
	}
	return a
}

// counts is flops without the noise of its last digits.
func counts(flops workload.Flops) map[string]float64 {
	all := map[string]float64{}
	for op, count := range flops {
		all[op] = rounded(count, 6)
	}
	return all
}

// rounded keeps so many significant digits of x.
func rounded(x float64, digits int) float64 {
	kept, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // a number that was just printed parses
	return kept
}
