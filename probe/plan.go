package probe

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/runtime/driver"
)

// program is a kernel of the folder kernels, with all that decides its code.
type program struct {
	file, kernel string
	// step is the body of the func that arithmetic.stencil imports.
	step string
	real ir.Type
	// shifted sets the constant SHIFT to 1.
	shifted bool
	// choices are added to the schedule plain.
	choices string
	// blocked takes the default schedule instead.
	blocked bool
}

func (p program) schedule() string {
	if p.blocked {
		return "default"
	}
	return "plain," + p.choices
}

// trial is something to time: one step of a program.
type trial struct {
	program
	// threads is 0 on a GPU.
	threads int
	// n is the kernel's size N, if it has one.
	n int64
	// alone times whole calls of one step each, in place of the steps within a long call.
	alone bool
}

// timing collects the seconds that a trial takes.
type timing struct {
	trial
	activity string
	// repeats is how many steps or calls make a sample.
	repeats int64
	// rounds holds the median sample of each round.
	rounds []float64
}

// seconds is the round at the lower quartile, as in [measure.Series].
func (t *timing) seconds() float64 { return quantile(t.rounds, 0.25) }

// quantile takes the lower of two neighbours, since a disturbance only ever adds time.
func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

// plan is the timings that describe a machine, and the way from them to its figures.
type plan struct {
	m *machines.Machine
	// memory is the most bytes that a trial may allocate, and threads the most threads that it may use.
	memory  machines.Bytes
	threads int

	activity string
	timings  []*timing
	// conclusions run in order once the timings are made.
	conclusions []func()
	// err is set by a conclusion that fails.
	err error
}

// newPlan plans the probe of a device, which will replace the figures of its estimate m.
func newPlan(m *machines.Machine, info *driver.Info) *plan {
	p := &plan{m: m, memory: 1 << 30, threads: info.Threads}
	if info.MemoryBytes > 0 {
		p.memory = min(4<<30, machines.Bytes(info.MemoryBytes/4))
	}
	if m.GPU != nil {
		p.gpu()
	} else {
		m.Core.VectorBytes, m.Core.VectorRegisters = info.Hardware.VectorBytes, info.Hardware.VectorRegisters
		p.cpu()
	}
	return p
}

// time adds a trial to the plan, unless it is there already.
func (p *plan) time(t trial) *timing {
	i := slices.IndexFunc(p.timings, func(known *timing) bool { return known.trial == t })
	if i < 0 {
		i, p.timings = len(p.timings), append(p.timings, &timing{trial: t, activity: p.activity})
	}
	return p.timings[i]
}

// slope plans t at its size and at a quarter of that. The function that it returns gives the
// seconds for each further unit of size, in which whatever a step costs at any size cancels out.
func (p *plan) slope(t trial) func() float64 {
	long := p.time(t)
	t.n /= 4
	short := p.time(t)
	return func() float64 {
		// Noise may swamp the difference, but a step's fixed cost is never nine tenths of it.
		return max(long.seconds()-short.seconds(), long.seconds()/10) / float64(long.n-short.n)
	}
}

func (p *plan) then(conclusion func()) { p.conclusions = append(p.conclusions, conclusion) }

func (p *plan) conclude() (*machines.Machine, error) {
	for _, conclusion := range p.conclusions {
		conclusion()
	}
	var spreads []float64
	for _, t := range p.timings {
		spreads = append(spreads, quantile(t.rounds, 0.75)/t.seconds()-1)
	}
	p.m.Spread = rounded(quantile(spreads, 0.75))
	p.m.Estimated, p.m.Source = false, "the probe of "+p.m.Name()
	return p.m, p.err
}

// cycles converts seconds, once the clock is known.
func (p *plan) cycles(seconds float64) float64 { return rounded(seconds * float64(p.m.Clock)) }

// rounded keeps three significant digits, or all before the point.
func rounded(x float64) float64 {
	if x <= 0 {
		return 0
	}
	scale := math.Pow(10, max(2-math.Floor(math.Log10(x)), 0))
	return math.Round(x*scale) / scale
}
