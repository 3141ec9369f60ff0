package split

import (
	"errors"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/link"
)

// guessedCount stands for the length of a range that only the data decides.
const guessedCount = 8

// tracer follows a kernel without its data. It runs the middle pass of a loop for all, and both arms of a branch
// that it cannot decide.
type tracer struct {
	values map[*ir.Var]ir.Value
	// steering holds the loops of which it runs every pass.
	steering map[*ir.Repeat]bool
	// visit is given each sweep, declaration and message, and how many times it stands for.
	visit func(t *tracer, s ir.Stmt, runs float64)
	// steps is the length of the innermost loop, if no message interrupts that, and otherwise 1.
	steps float64
	depth int
}

func newTracer(values map[*ir.Var]ir.Value, steering map[*ir.Repeat]bool, visit func(*tracer, ir.Stmt, float64)) *tracer {
	t := &tracer{values: map[*ir.Var]ir.Value{}, steering: steering, visit: visit, steps: 1}
	maps.Copy(t.values, values)
	return t
}

var errUnknown = errors.New("the value depends on the data")

func (t *tracer) eval(e *ir.Expr) (ir.Value, bool) {
	value, err := ir.Eval(e, func(leaf *ir.Expr) (ir.Value, error) {
		if value, ok := t.values[leaf.Var]; ok {
			return value, nil
		}
		return ir.Value{}, errUnknown
	})
	return value, err == nil
}

func (t *tracer) count(e *ir.Expr) float64 {
	if n, ok := t.eval(e); ok {
		return float64(n.Int)
	}
	return guessedCount
}

func (t *tracer) define(v *ir.Var, e *ir.Expr) {
	if value, ok := t.eval(e); ok {
		t.values[v] = value
	} else {
		delete(t.values, v)
	}
}

func (t *tracer) block(body []ir.Stmt, runs float64) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Let:
			t.define(s.Var, s.Value)
		case *ir.If:
			cond, known := t.eval(s.Cond)
			if !known || cond.Int != 0 {
				t.block(s.Then, runs)
			}
			if !known || cond.Int == 0 {
				t.block(s.Else, runs)
			}
		case *ir.Repeat:
			t.loop(s, runs)
		case *ir.Call:
			t.call(s, runs)
		default:
			t.visit(t, s, runs)
		}
	}
}

// length is the number of values in r.
func (t *tracer) length(r ir.Range) float64 {
	lo, known := t.eval(r.Lo)
	hi, alsoKnown := t.eval(r.Hi)
	if !known || !alsoKnown {
		return t.count(r.Count())
	}
	if r.Step != nil {
		return t.count(ir.Range{Lo: ir.Int(lo.Int), Hi: ir.Int(hi.Int), Step: r.Step}.Count())
	}
	return max(float64(hi.Int)-float64(lo.Int), 0)
}

func (t *tracer) loop(r *ir.Repeat, runs float64) {
	passes := t.length(r.Range)
	pass := func(n float64, runs float64) {
		step := one
		if r.Step != nil {
			step = r.Step
		}
		t.define(r.Index, ir.New(ir.OpAdd, ir.I64, r.Lo, ir.Mul(ir.Int(int64(n)), step)))
		t.block(r.Body, runs)
	}
	if t.steering[r] {
		for n := range int(passes) {
			pass(float64(n), runs)
		}
		return
	}
	defer func(steps float64) { t.steps = steps }(t.steps)
	if t.steps = 1; r.Until == nil && isFlat(r.Body) {
		t.steps = max(passes, 1)
		pass(passes/2, runs*passes/2) // with the one below, both middle passes of a margin that shrinks
		runs /= 2
	}
	pass((passes-1)/2, runs*passes)
}

func (t *tracer) call(c *ir.Call, runs float64) {
	if c.Kernel.Message {
		t.visit(t, c, runs)
		return
	}
	if t.depth == maxUnfolded {
		return
	}
	callee := newTracer(nil, t.steering, t.visit)
	callee.depth = t.depth + 1
	pass := func(v *ir.Var, e *ir.Expr) {
		if value, ok := t.eval(e); ok {
			callee.values[v] = value
		}
	}
	for i, size := range c.Kernel.Sizes {
		pass(size, c.Sizes[i])
	}
	for i, p := range c.Kernel.Params {
		if p.Scalar != nil {
			pass(p.Scalar, c.Args[i].Value)
		}
	}
	callee.block(c.Kernel.Body, runs)
}

func (t *tracer) volume(ranges []ir.Range) float64 {
	points := 1.0
	for _, r := range ranges {
		points *= t.length(r)
	}
	return points
}

// rowBytes is what the two ends of a row cost, in bytes of cells.
const rowBytes = 128

// accessed is the bytes of all the reads and writes of s, with the cost of starting each row.
func (t *tracer) accessed(s *ir.Sweep) (bytes float64) {
	row := 1.0
	if len(s.Ranges) > 0 {
		row = max(t.length(s.Ranges[len(s.Ranges)-1]), 1)
	}
	for _, a := range accessesOf(s) {
		bytes += float64(a.Field.Elem.Size())*t.volume(a.Ranges) + rowBytes/row
	}
	return bytes * t.volume(s.Ranges)
}

// streamed is the bytes of the cells that s reads, plus those of the cells that it writes.
func (t *tracer) streamed(s *ir.Sweep) (bytes float64) {
	for _, accesses := range [][]analysis.Access{analysis.Reads(s), analysis.Writes(s)} {
		touched := map[*ir.Field]float64{}
		for _, a := range accesses {
			touched[a.Field] += float64(a.Field.Elem.Size()) * t.volume(slices.Concat(s.Ranges, a.Ranges))
		}
		for f, all := range touched {
			bytes += min(all, t.bytes(f))
		}
	}
	return bytes
}

func (t *tracer) bytes(f *ir.Field) float64 {
	bytes := float64(f.Elem.Size())
	for _, extent := range f.Extents() {
		bytes *= t.count(extent)
	}
	return bytes
}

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

// blockedSteps is about the most steps of s that time blocking gets out of one pass over memory. That is fewer for
// a wide stencil, whose tiles lean further with each.
func blockedSteps(s *ir.Sweep) float64 {
	const most, lean = 16, 20
	reach := int64(1)
	for _, a := range analysis.Reads(s) {
		for _, sub := range a.Subs {
			if offset := ir.LinearOf(ir.Unruled(sub)).Const; len(unitIndices(sub)) > 0 {
				reach = max(reach, offset, -offset)
			}
		}
	}
	return float64(min(most, max(lean/reach, 1)))
}

// Load follows the program with the given arguments. An until is taken never to hold.
func (p *Program) Load(values map[*ir.Var]ir.Value) Load {
	l, declared := Load{Sent: map[int64]Traffic{}}, map[*ir.Field]float64{}
	t := newTracer(values, p.steering, func(t *tracer, s ir.Stmt, runs float64) {
		switch s := s.(type) {
		case *ir.Sweep:
			streamed := runs * t.streamed(s)
			l.Accessed, l.Streamed, l.Blocked = l.Accessed+runs*t.accessed(s), l.Streamed+streamed, l.Blocked+streamed/min(t.steps, blockedSteps(s))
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
