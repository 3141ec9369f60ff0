package probe

import (
	"math"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/schedule"
)

// stencil is a kernel of stencils.stencil, with its axes and the bytes that a step touches for each point.
type stencil struct {
	name        string
	axes, bytes float64
	blocked     bool
}

var stencils = []stencil{
	{"hook", 2, 16, false}, {"tower", 3, 12, false}, {"hooks", 2, 16, true}, {"blend", 2, 32, false}, {"comb", 2, 8, false},
	{"stair", 3, 16, false}, {"stairs", 3, 16, true}, {"chain", 2, 16, false}, {"seesaw", 2, 12, false}, {"deck", 2, 80, false},
}

// sizes lists those to time s at: one in every second octave of its working set, from a part of such a step on.
func (s stencil) sizes(part float64, cores int, most machines.Bytes) (all []int64) {
	const least, leastShared, leastBlocked, mostBlocked, shortest = 8 << 10, 128 << 10, 8 << 20, 128 << 20, 12
	for bytes := least * math.Pow(4, part); bytes < float64(most); bytes *= 4 {
		n := int64(math.Pow(bytes/s.bytes, 1/s.axes))
		if n >= shortest && (cores == 1 || bytes >= leastShared) && (!s.blocked || leastBlocked <= bytes && bytes <= mostBlocked) {
			all = append(all, n)
		}
	}
	return all
}

// overlap plans the stencils on each number of cores, and the fit of the machine's overlap to their times.
// Their sizes are staggered, so that together they leave no gap.
func (p *plan) overlap(counts []int) {
	p.activity = "stencils"
	var timings []*timing
	for _, cores := range counts {
		for i, s := range stencils {
			for _, n := range s.sizes(float64(i)/float64(len(stencils)), cores, min(384<<20, p.largest(cores))) {
				code := program{file: "stencils", kernel: s.name, blocked: s.blocked}
				timings = append(timings, p.time(trial{program: code, threads: cores, n: n}))
			}
		}
	}
	// The curves' own timings keep the fit from gaining on stencils what it loses on streams.
	for i, size := range p.curveSizes(1, 8<<10) {
		timings = append(timings, p.time(streams[i%len(streams)].trial(p, 1, size)))
	}
	p.then(func() {
		observations, err := observe(p.m, timings)
		if p.err = err; err == nil {
			p.m.Overlap = model.Calibrate(observations)
		}
	})
}

// observe predicts the calls that were timed.
func observe(m *machines.Machine, timings []*timing) (all []model.Observation, err error) {
	plans := map[program]*loop.Plan{}
	for _, t := range timings {
		if plans[t.program] == nil {
			if plans[t.program], err = t.lower(m); err != nil {
				return nil, err
			}
		}
		k := plans[t.program].Kernel
		values := t.values(k)
		values.Scalars["steps"] = ir.Value{Int: t.repeats}
		layout, err := runtime.Resolve(k, nil, values)
		if err != nil {
			return nil, err
		}
		predicted, err := model.Predict(plans[t.program], model.Options{Machine: m, Values: layout.Values, Cores: t.threads})
		if err != nil {
			return nil, err
		}
		all = append(all, model.Observation{Prediction: predicted, Measured: t.seconds() * float64(t.repeats)})
	}
	return all, nil
}

func (p program) lower(m *machines.Machine) (*loop.Plan, error) {
	k, err := p.compile()
	if err != nil {
		return nil, err
	}
	target, hardware := model.Target(m)
	return schedule.Lower(k, schedule.Options{Target: target, Hardware: hardware, Spec: p.schedule()})
}
