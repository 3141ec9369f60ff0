package split

import (
	"errors"
	"maps"

	"github.com/stencilc/stencilc/ir"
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
	// steps is the length of the innermost loop, if no message or wide reduction interrupts that, and otherwise 1.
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
	if t.steps = 1; r.Until == nil && isFlat(r.Body) && !t.reducesWidely(r.Body) {
		t.steps = max(passes, 1)
		pass(passes/2, runs*passes/2) // with the one below, both middle passes of a margin that shrinks
		runs /= 2
	}
	pass((passes-1)/2, runs*passes)
}

// reducesWidely reports whether body reduces more than a neighbourhood, which keeps its loop from being blocked in time.
func (t *tracer) reducesWidely(body []ir.Stmt) bool {
	for s := range ir.Statements(body) {
		if ir.AnyNode(func(e *ir.Expr) bool { return ir.IsReduction(e) && t.volume(e.Ranges) > maxReach*maxReach }, ir.ExprsOf(s)...) {
			return true
		}
	}
	return false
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

func (t *tracer) bytes(f *ir.Field) float64 {
	bytes := float64(f.Elem.Size())
	for _, extent := range f.Extents() {
		bytes *= t.count(extent)
	}
	return bytes
}
