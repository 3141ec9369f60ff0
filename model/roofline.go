package model

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/traffic"
)

// Roofline is the speed that a sweep would reach if only its slowest resource counted.
type Roofline struct {
	// Ceilings holds each level that the sweep uses, the nearest first.
	Ceilings []Ceiling
	// Peak is the arithmetic peak in flops per second, or 0 if the machine file does not give it.
	Peak float64
	// Rate is the bound in iterations per second, and Bottleneck the name of its level, or "CPU" or "GPU" for Peak.
	Rate       float64
	Bottleneck string
}

// Ceiling is the bound that one level sets.
type Ceiling struct {
	Level string
	// Bytes is what an iteration moves, and Bandwidth the bytes per second that Benchmark reached.
	Bytes, Bandwidth float64
	Benchmark        string
}

// Rate is the iterations per second that c allows.
func (c Ceiling) Rate() float64 { return c.Bandwidth / c.Bytes }

// roofline bounds a sweep whose traffic is known.
func roofline(m *machines.Machine, s *Sweep, cores int) (Roofline, error) {
	r := Roofline{Rate: math.Inf(1), Bottleneck: processor(m)}
	nest, iterations := s.Nest, math.Ceil(s.PerLine)
	if s.Code.Block != nil { // the cells of a product's operands are loaded once for a whole block of sums
		nest, iterations = nest.Jammed(s.InRegisters()), float64(s.Code.Points)
		nest.Accesses = slices.DeleteFunc(nest.Accesses, func(a traffic.Access) bool { return a.Strides[len(s.Nest.Loops)-1] == 0 })
	}
	flows := []traffic.Flow{{Loads: nest.Distinct(int(iterations)) / iterations}}
	if s.Launch != nil { // what a thread keeps in registers, it does not load again
		flows[0].Loads = min(flows[0].Loads, s.thread.bytes)
	}
	for _, t := range s.Transfers {
		flows = append(flows, t.Flow)
	}
	for level, flow := range flows {
		if flow.Loads+flow.Stores == 0 {
			continue
		}
		measured, err := ratesFor(m, level, flow)
		if err != nil {
			return r, err
		}
		c := Ceiling{m.Levels[level].Name, flow.Loads + flow.Stores, measured.on(cores), measured.benchmark}
		if r.Ceilings = append(r.Ceilings, c); c.Rate() < r.Rate {
			r.Rate, r.Bottleneck = c.Rate(), c.Level
		}
	}
	r.Peak = peak(m, s.Cell) * float64(cores)
	if bound := r.Peak / s.Flops.Total(); r.Peak > 0 && bound < r.Rate {
		r.Rate, r.Bottleneck = bound, processor(m)
	}
	return r, nil
}

// peak is the flops per second of one core, in the precision of t.
func peak(m *machines.Machine, t ir.Type) float64 {
	if t.Part().Size() <= 4 {
		return m.Flops.SP.Total * float64(m.Clock)
	}
	return m.Flops.DP.Total * float64(m.Clock)
}

func processor(m *machines.Machine) string {
	if m.GPU != nil {
		return "GPU"
	}
	return "CPU"
}
