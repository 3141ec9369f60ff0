package split

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/link"
)

// Load is what one rank does in one call.
type Load struct {
	// Accessed is the bytes of every read and write of a cell. Streamed counts a cell that a sweep reads once, and one
	// that it writes once. Blocked is the same if a loop that no message interrupts makes one pass for many steps.
	Accessed, Streamed, Blocked float64
	// Waits is how often the rank waits for others, and Sent holds what it sends to each.
	Waits float64
	Sent  map[int64]Traffic
	// Overlaps says that some of that travels while the rank computes.
	Overlaps bool
	// Held is the bytes of its fields, as if all local ones were alive at once.
	Held float64
}

// Traffic is some messages, the runs of cells in them, and their bytes.
type Traffic struct{ Messages, Runs, Bytes float64 }

// Load follows the program with the given arguments. An until is taken never to hold. It is not safe for concurrent use.
func (p *Program) Load(values map[*ir.Var]ir.Value) Load {
	l, declared := Load{Sent: map[int64]Traffic{}}, map[*ir.Field]float64{}
	t := newTracer(values, p.steering, func(t *tracer, s ir.Stmt, runs float64) {
		switch s := s.(type) {
		case *ir.Sweep:
			if p.footprints[s] == nil {
				p.footprints[s] = footprintOf(s)
			}
			accessed, streamed := p.footprints[s].bytes(t)
			l.Accessed, l.Streamed = l.Accessed+runs*accessed, l.Streamed+runs*streamed
			l.Blocked += runs * streamed / min(t.steps, p.footprints[s].blockedSteps())
		case *ir.Declare:
			declared[s.Field] = max(declared[s.Field], t.bytes(s.Field))
		case *ir.Call:
			l.post(t, s, runs)
		}
	})
	t.block(p.Kernel.Body, 1)
	for _, param := range p.Kernel.Params {
		if param.Field != nil {
			l.Held += t.bytes(param.Field)
		}
	}
	for _, bytes := range declared {
		l.Held += bytes
	}
	return l
}

func (l *Load) post(t *tracer, c *ir.Call, runs float64) {
	words := make([]int64, len(c.Sizes))
	for i, size := range c.Sizes {
		words[i] = int64(t.count(size))
	}
	switch m := link.Parse(words); m.Kind {
	case link.Send:
		l.Overlaps = l.Overlaps || !m.Idle
		sent, bytes := l.Sent[m.Peer], float64(m.Bytes())
		l.Sent[m.Peer] = Traffic{sent.Messages + runs, sent.Runs + runs*bytes/float64(m.Run), sent.Bytes + runs*bytes}
	case link.Wait:
		l.Waits += runs
	}
}

// footprint is the accesses of a sweep.
type footprint struct {
	*ir.Sweep
	reads, writes []analysis.Access
	// reach is the largest offset of a read from its index, and at least 1.
	reach int64
}

func footprintOf(s *ir.Sweep) *footprint {
	f := &footprint{s, analysis.Reads(s), analysis.Writes(s), 1}
	for _, a := range f.reads {
		for _, sub := range a.Subs {
			if offset := ir.LinearOf(ir.Unruled(sub)).Const; len(unitIndices(sub)) > 0 {
				f.reach = max(f.reach, offset, -offset)
			}
		}
	}
	return f
}

// blockedSteps is about the most steps that time blocking gets out of one pass over memory. That is fewer for
// a wide stencil, whose tiles lean further with each.
func (f *footprint) blockedSteps() float64 {
	const most, lean = 16, 20
	return float64(min(most, max(lean/f.reach, 1)))
}

// rowBytes is what the two ends of a row cost, in bytes of cells.
const rowBytes = 384

// bytes returns one run's part of [Load.Accessed] and [Load.Streamed]. The first includes the cost of starting each row.
func (f *footprint) bytes(t *tracer) (accessed, streamed float64) {
	points, rows := t.volume(f.Ranges), 0.0
	if points == 0 {
		return 0, 0
	}
	if len(f.Ranges) > 0 {
		rows = t.volume(f.Ranges[:len(f.Ranges)-1])
	}
	for _, accesses := range [][]analysis.Access{f.reads, f.writes} {
		var fields []*ir.Field
		touched := map[*ir.Field]float64{}
		for _, a := range accesses {
			if !slices.Contains(fields, a.Field) {
				fields = append(fields, a.Field)
			}
			touched[a.Field] += float64(a.Field.Elem.Size()) * points * t.volume(a.Ranges)
		}
		accessed += float64(len(accesses)) * rows * rowBytes
		for _, field := range fields {
			accessed, streamed = accessed+touched[field], streamed+min(touched[field], t.bytes(field))
		}
	}
	return accessed, streamed
}
