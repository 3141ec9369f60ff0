// Package model predicts the speed of a plan on a machine, with the Execution-Cache-Memory and roofline models.
//
// How much a prediction knows depends on the machine. For one of Kerncraft's files it is Kerncraft's
// arithmetic. For an estimated machine it adds halos, reuse along outer loops and the threads that the
// plan really uses. For a probed one it reads the cost of each transfer, and the gradual filling of each cache,
// off the measured curves. No prediction times the kernel that it predicts.
package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
	"github.com/stencilc/stencilc/model/workload"
)

// Predictor is a way to find the traffic between caches.
type Predictor string

// The predictors.
const (
	LayerConditions Predictor = "lc"
	Simulation      Predictor = "sim"
)

// Options says where and at what size a plan runs.
type Options struct {
	Machine *machines.Machine
	// Values holds every size of the kernel, and any of its scalars.
	Values map[*ir.Var]ir.Value
	// Cores is how many CPU cores the plan may use; 0 means one. A GPU uses all its units.
	Cores int
	// Predictor is LayerConditions if it is empty.
	Predictor Predictor
	// InCore, if set, replaces the model's own analysis of a CPU sweep's instructions. Its cycles are for one
	// iteration. The model's own figure stands for a negative one, and for both if the error is ErrNoLoop.
	InCore func(*workload.Sweep) (InCore, error)
}

// ErrNoLoop says that a sweep has no loop to analyse.
var ErrNoLoop = errors.New("the sweep has no loop")

// Prediction is the speed of one call of a plan.
type Prediction struct {
	Options
	Plan *loop.Plan
	// Updates is the number of points that the source sweeps, and Seconds the time of the call.
	Updates, Seconds float64
	// Flops is that of an iteration of the source's sweep with the most arithmetic, on any machine and schedule.
	Flops workload.Flops
	// Sweeps lists the plan's sweeps, the one that takes longest first. It is empty if the call sweeps nothing.
	Sweeps []*Sweep
}

// Sweep is the model of one sweep.
type Sweep struct {
	*workload.Sweep
	// Flops is the arithmetic of an iteration as the source has it.
	Flops workload.Flops
	// Threads is the number of cores that the sweep keeps busy.
	Threads int
	ECM
	// Own is the model's own in-core time, if [Options.InCore] has replaced it.
	Own      *InCore
	Roofline Roofline
	// Launch is set on a GPU.
	Launch *Launch
	// Seconds is the time of all its runs in one call. Overhead is the part of that in which
	// no point is computed: starting loops, threads and kernels.
	Seconds, Overhead float64

	// simulated says that its traffic comes from a simulation.
	simulated bool
	profile   *traffic.Profile
	mix       workload.Mix
	habits    habits
	thread    thread
}

// MLUPS is the millions of updates in a second.
func (p *Prediction) MLUPS() float64 { return p.rate(p.Seconds) }

// RooflineMLUPS is the speed if every sweep reached its roofline.
func (p *Prediction) RooflineMLUPS() float64 {
	seconds := 0.0
	for _, s := range p.Sweeps {
		seconds += s.Iterations() / s.Roofline.Rate
	}
	return p.rate(seconds)
}

func (p *Prediction) rate(seconds float64) float64 {
	if seconds == 0 {
		return 0
	}
	return p.Updates / seconds / 1e6
}

// Iterations is the number of iterations of s in one call.
func (s *Sweep) Iterations() float64 { return s.Runs * s.Nest.Iterations() }

// pricer completes the model of a sweep whose Flops and PerLine are set.
type pricer interface {
	price(s *Sweep) error
	// profile analyses the reuse of a sweep that so many threads share, as one core's caches see it.
	profile(s *workload.Sweep, threads int) *traffic.Profile
	// capacity is the bytes that one of so many threads has in a cache.
	capacity(level *machines.Level, threads int) float64
}

// Predict models one call of plan, which must have been lowered for the machine's [Target].
func Predict(plan *loop.Plan, o Options) (*Prediction, error) {
	o.Cores = max(o.Cores, 1)
	if err := check(o); err != nil {
		return nil, err
	}
	env := o.env()
	written := workload.Written(plan.Kernel, env)
	p := &Prediction{Options: o, Plan: plan, Updates: workload.Updates(written)}
	p.Flops = heaviest(written)
	pricer := o.pricer()
	sweeps := workload.Planned(plan, env)
	if o.textbook() {
		sweeps = workload.Rejoin(sweeps, written)
	}
	for _, planned := range sweeps {
		original := source(planned, sweeps, written)
		s := &Sweep{Sweep: planned, Flops: original.Flops(), mix: planned.Mix()}
		s.PerLine = max(float64(o.Machine.LineSize)/float64(s.Cell.Size())/original.Step, 1)
		// A border or a source is too small a part of the call to be worth the time of a simulation.
		s.simulated = o.Predictor == Simulation && s.Runs*s.Points >= p.Updates/100
		err := pricer.price(s)
		if err == nil {
			s.Roofline, err = roofline(o.Machine, s, o.busy())
		}
		if err != nil {
			return nil, err
		}
		p.Sweeps = append(p.Sweeps, s)
	}
	if g, ok := pricer.(*gpu); ok {
		g.timeLaunches(p.Sweeps)
	}
	p.Seconds = p.whole()
	slices.SortStableFunc(p.Sweeps, func(a, b *Sweep) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return p, nil
}

// whole is the seconds of the call: those of its sweeps, and what it costs besides.
func (p *Prediction) whole() float64 {
	o := p.Machine.Overheads
	seconds, threads := float64(o.Call), 1
	for _, s := range p.Sweeps {
		seconds, threads = seconds+s.Seconds, max(threads, s.Threads)
	}
	if p.Machine.GPU != nil && len(p.Sweeps) > 0 { // the cost of a call includes one launch
		seconds -= float64(o.Sweep)
	}
	return seconds + byThreads(o.Fork, threads)
}

// textbook reports whether the machine file is Kerncraft's, and so gets Kerncraft's arithmetic.
func (o Options) textbook() bool { return o.Machine.Format == 0 && o.Machine.GPU == nil }

// probed reports whether the machine's bandwidth has been measured against the working set.
func (o Options) probed() bool {
	curves := o.Machine.Benchmarks.Curves
	return len(curves) > 0 && !slices.ContainsFunc(curves, func(c machines.Curve) bool { return len(c.Sizes) == 0 || len(c.Results) == 0 })
}

// busy is the number of cores or compute units that the plan has.
func (o Options) busy() int {
	if o.Machine.GPU != nil {
		return o.Machine.Cores()
	}
	return o.Cores
}

func (o Options) pricer() pricer {
	if o.Machine.GPU != nil {
		return newGPU(o)
	}
	if o.probed() {
		return newProbed(newCPU(o))
	}
	return newCPU(o)
}

// env is what the plan's host code would learn from the machine.
func (o Options) env() workload.Env {
	env := workload.Env{Values: o.Values, Threads: o.Cores}
	caches := o.Machine.Caches()
	for i := range env.Caches {
		level := caches[min(i, len(caches)-1)]
		env.Caches[i] = int64(level.Cache.Size()) / int64(max(level.CoresPerGroup, 1))
	}
	return env
}

// check reports what the machine file lacks for any prediction, and a number of cores that it does not have.
func check(o Options) error {
	m := o.Machine
	if err := m.Require(&m.Clock, &m.LineSize, &m.CoresPerSocket, &m.CoresPerDomain, &m.Levels); err != nil {
		return err
	}
	if len(m.Caches()) == 0 {
		return fmt.Errorf("%s: \"memory hierarchy\" must list at least one cache before memory", m.Source)
	}
	for _, level := range m.Caches() {
		if err := m.Require(&level.Cache.Sets, &level.Cache.Ways, &level.Cache.LineSize, &level.CoresPerGroup); err != nil {
			return err
		}
	}
	if m.GPU == nil && o.Cores > m.Cores()*max(m.ThreadsPerCore, 1) {
		return fmt.Errorf("%s has %d cores, and cannot run %d threads", m.Name(), m.Cores(), o.Cores)
	}
	return m.Require(&m.Memory().CoresPerGroup)
}

// heaviest is the flops of the first of the sweeps that do the most in a call.
func heaviest(sweeps []*workload.Sweep) workload.Flops {
	var flops workload.Flops
	most := 0.0
	for _, s := range sweeps {
		each := s.Flops()
		if total := each.Total() * s.Runs * s.Nest.Iterations(); total > most {
			flops, most = each, total
		}
	}
	return flops
}

// source returns the sweep of the source that planned, which is one of all, carries out. That is planned itself if the
// compiler added it, as it does a copy to a second buffer, or if its iterations are not the source's: it is one of
// several passes that do the work of one, or makes several steps at a time.
func source(planned *workload.Sweep, all, written []*workload.Sweep) *workload.Sweep {
	iterations := func(sweeps []*workload.Sweep) (n float64) {
		for _, s := range sweeps {
			if s.Pos == planned.Pos && !s.Copies() {
				n += s.Runs * s.Nest.Iterations()
			}
		}
		return n
	}
	const apart = 1.5
	if made, meant := iterations(all), iterations(written); planned.Copies() || made > apart*meant || meant > apart*made {
		return planned
	}
	best := planned
	for _, s := range written {
		if s.Pos == planned.Pos && (best == planned || s.Nest.Iterations() == planned.Nest.Iterations()) {
			best = s
		}
	}
	return best
}
