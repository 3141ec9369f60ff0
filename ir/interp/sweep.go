package interp

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
)

// nest wraps a body in loops.
type nest func(body func()) func()

// loops compiles ranges and opens the scopes of their indices, which the caller closes.
func (p *procedure) loops(ranges []ir.Range) nest {
	spans, levels := make([]func() span, len(ranges)), make([]*level, len(ranges))
	for i, r := range ranges {
		spans[i] = spanOf(r, p.point)
		levels[i] = p.open(r.Index)
	}
	return func(body func()) func() {
		for i, l := range slices.Backward(levels) {
			inner := body
			body = func() {
				for s := spans[i](); s.count > 0; s.count-- {
					p.step()
					l.value.Int = s.next
					l.tick++
					inner()
					s.next += s.step
				}
			}
		}
		return body
	}
}

// span is what is left of a range. Counting, rather than comparing with the end, cannot overflow.
type span struct {
	next, step int64
	count      uint64
}

func spanOf(r ir.Range, compile func(*ir.Expr) code) func() span {
	if r.Step == nil {
		r.Step = ir.Int(1)
	}
	lo, hi, step := compile(r.Lo), compile(r.Hi), compile(r.Step)
	return func() span {
		first, end, step := lo().Int, hi().Int, step().Int
		if first >= end {
			return span{}
		}
		if step <= 0 {
			check(fmt.Errorf("internal error: %s has step %d", r.Index.Name, step))
		}
		return span{first, step, uint64(end-first-1)/uint64(step) + 1}
	}
}

func (p *procedure) sweep(s *ir.Sweep) func() {
	read := map[*ir.Field]bool{}
	for e := range ir.Walk(s.Exprs()...) {
		read[e.Field] = true
	}
	run := p.begin(s.Exprs()...)
	loops := p.loops(s.Ranges)
	var work []func()
	for _, e := range s.Values {
		value := p.point(e)
		work = append(work, func() { value() })
	}
	sinks := map[sinkKey]sink{}
	var order []sink
	for i, st := range s.Stores {
		key := sinkKey{st.Field, i}
		if st.Accumulate {
			key.store = -1
		}
		if sinks[key] == nil {
			sinks[key] = sinkFor(p.arrays[st.Field], st.Accumulate, read[st.Field])
			order = append(order, sinks[key])
		}
		work = append(work, p.store(st, sinks[key]))
	}
	all := loops(p.when(s.Mask, sequence(work)))
	return func() {
		run.tick++
		all()
		for _, sink := range order {
			sink.commit()
		}
	}
}

// sinkKey gives each plain store a sink of its own, and a field's accumulations one between them.
type sinkKey struct {
	field *ir.Field
	store int
}

func (p *procedure) store(st ir.Store, to sink) func() {
	loops := p.loops(st.Ranges)
	defer p.close(len(st.Ranges))
	how := writing
	if st.Accumulate {
		how = accumulating
	}
	address, value := p.address(p.arrays[st.Field], st.Subs, how, st.Pos, p.innermost()), p.point(st.Value)
	return loops(p.when(st.Guard, func() { to.put(address(), value()) }))
}

// when runs body if cond holds or is nil.
func (p *procedure) when(cond *ir.Expr, body func()) func() {
	if cond == nil {
		return body
	}
	holds := p.point(cond)
	return func() {
		if holds().Int != 0 {
			body()
		}
	}
}

func sequence(steps []func()) func() {
	if len(steps) == 1 {
		return steps[0]
	}
	return func() {
		for _, step := range steps {
			step()
		}
	}
}
