package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// A stretch has at most stretchSweeps sweeps, and its loops at most stretchSteps steps.
	stretchSweeps, stretchSteps = 12, 4
	// stretchGain is the highest share of its sweeps' time for which a stretch is one launch.
	stretchGain = 0.85
	// stretchSearches bounds the searches for tiles in one plan, and with that the time to lower and to compile it.
	stretchSearches = 16
)

// stretch is statements that follow each other on one grid, such as a smoother's steps or the colours of a relaxation.
// The kernel of a blocked loop makes them in one launch, as its one step. That leaves the fields in their twins.
type stretch struct {
	*blocked
	// once is the loop of that step, and source the statements as they were.
	once   *ir.Repeat
	source []ir.Stmt
	twins  map[*ir.Field]*ir.Swap
}

// sweepsOf returns the sweeps that s makes, perhaps under an if that only sizes and scalars decide, if it may be part of a stretch.
func sweepsOf(s ir.Stmt) (sweeps []ir.Stmt) {
	switch s := s.(type) {
	case *ir.Sweep:
		if len(s.Ranges) > 0 && suits(s) == nil && !accumulates(s) && !slices.ContainsFunc(s.Exprs(), lower.CanFault) {
			return []ir.Stmt{s}
		}
	case *ir.If:
		varies := func(e *ir.Expr) bool { return e.Op == ir.OpVar && e.Var.Role != ir.Size && e.Var.Role != ir.Scalar }
		if len(s.Then) == 1 && len(s.Else) == 0 && lower.AllHarmless(s.Cond) && !ir.Contains(s.Cond, varies) {
			if sweep, ok := s.Then[0].(*ir.Sweep); ok && sweepsOf(sweep) != nil {
				return []ir.Stmt{s}
			}
		}
	case *ir.Repeat:
		steps, known := s.Count().Int()
		if !known || steps > stretchSteps || s.Until != nil || s.Down || s.Batch || !lower.AllHarmless(s.Lo) {
			return nil
		}
		for step := range steps {
			for _, inner := range s.Body {
				sweep, ok := inner.(*ir.Sweep)
				if !ok || sweepsOf(sweep) == nil {
					return nil
				}
				sweeps = append(sweeps, ir.Substitute(map[*ir.Var]*ir.Expr{s.Index: nth(s.Range, ir.Int(step))}).Sweep(sweep))
			}
		}
	}
	return sweeps
}

// stretchAt returns the longest stretch at the start of body, if that is worth a kernel.
func (t *Target) stretchAt(body []ir.Stmt, facts analysis.Facts) *stretch {
	var sweeps []ir.Stmt
	var ends []int // the number of sweeps up to each statement
	for _, s := range body {
		more := sweepsOf(s)
		if more == nil || len(sweeps)+len(more) > stretchSweeps {
			break
		}
		for _, s := range more {
			sweeps = append(sweeps, onGridOf(s, analysis.EffectsOf(sweeps...).Written))
		}
		ends = append(ends, len(sweeps))
	}
	slight := func(s ir.Stmt) bool { sweep, ok := s.(*ir.Sweep); return !ok || isBorder(sweep, facts) }
	single := *t
	single.choices.Depth = 1
	for i, end := range slices.Backward(ends) {
		if len(slices.DeleteFunc(slices.Clone(sweeps[:end]), slight)) < 2 || t.searches == stretchSearches {
			break
		}
		step := ir.Range{Index: &ir.Var{Name: "step", Type: ir.I64, Role: ir.Counter}, Lo: ir.Int(0), Hi: ir.Int(1)}
		once := &ir.Repeat{Range: step, Body: sweeps[:end], Pos: lower.Sweeps(sweeps)[0].Pos}
		if l, err := single.restated(once, facts); err == nil && l.fillsTwins() {
			t.searches++
			if l.options = l.singleSteps(); len(l.options) > 0 {
				return &stretch{blocked: l, once: once, source: body[:i+1]}
			}
		}
	}
	return nil
}

// onGridOf returns a sweep, or an if around one, with that sweep refined to the grid of fields.
func onGridOf(s ir.Stmt, fields map[*ir.Field]bool) ir.Stmt {
	if branch, ok := s.(*ir.If); ok {
		return &ir.If{Cond: branch.Cond, Then: []ir.Stmt{onGridOf(branch.Then[0], fields)}, Pos: branch.Pos}
	}
	return refined(s.(*ir.Sweep), fields)
}

// fillsTwins reports whether a launch stores every cell of the fields that it gives second buffers.
func (l *blocked) fillsTwins() bool {
	stored := map[*ir.Field]int64{}
	for _, c := range l.channels {
		stored[c.field]++
	}
	for _, c := range l.channels {
		components := ir.Int(1)
		for a, axis := range c.field.Axes {
			if !slices.Contains(c.along, a) {
				components = ir.Mul(components, axis.Extent)
			}
		}
		if c.written && !components.Is(stored[c.field]) {
			return false
		}
	}
	return true
}

// singleSteps returns the kernels for a launch of one step that are worth compiling.
func (l *blocked) singleSteps() (options []*option) {
	forced := l.choices.Chaining == lower.On
	for _, streams := range l.kinds() {
		if e := l.best(streams); e != nil && (forced && len(options) == 0 || !forced && e.score < stretchGain) {
			options = append(options, &option{estimate: e})
		}
	}
	return options
}

// emit has the host choose between one launch and the statements as they were.
func (s *stretch) emit(b *lower.Builder) {
	steps := ir.Int(1)
	s.plan(b, steps)
	if s.choices.Chaining == lower.Auto {
		share := stretchGain
		if slices.ContainsFunc(s.source, func(stmt ir.Stmt) bool {
			sweep, ok := stmt.(*ir.Sweep)
			return ok && len(analysis.Hazards(sweep, b.Facts)) > 0
		}) {
			share *= 1.5 // by itself, such a sweep ends with a copy
		}
		least := b.Setting("sweep_cycles", ir.Mul(number(share), s.stepCycles(s.size())))
		for _, o := range slices.Backward(s.options) {
			cycles := b.Setting("option_cycles", s.passCycles(o))
			o.chosen = b.Setting("joins", ir.All(o.chosen, ir.New(ir.OpLt, ir.Bool, cycles, least)))
			least = ir.Select(o.chosen, cycles, least)
		}
	}
	for _, o := range s.options {
		b.Note(s.once.Pos, "where the sizes make it pay, one launch makes %d sweeps from here, on %s", len(s.once.Body), o.describe())
	}
	s.choose(b, s.options)
}

func (s *stretch) choose(b *lower.Builder, options []*option) {
	if len(options) == 0 {
		b.Lower(s.source)
		return
	}
	o := options[0]
	b.IfElse(o.chosen, func(block *lower.Block) {
		b, fields := b.In(block), s.doubled()
		f := s.compile(b, o, ir.Int(1))
		f.Doc = fmt.Sprintf("The sweeps from line %d on, in %s.", s.once.Pos.Line, o.describe())
		args := map[*ir.Var]*ir.Expr{o.start: ir.Int(0), o.steps: i32(1)}
		for _, field := range fields {
			args[b.Pointer(o.from[field])], args[b.Pointer(o.to[field])] = b.Pointer(field).Ref(), b.Pointer(s.twins[field].B).Ref()
		}
		b.Launch(f, o.grid(), args)
		for _, field := range fields {
			b.Lower([]ir.Stmt{s.twins[field]})
		}
	}, func(block *lower.Block) { s.choose(b.In(block), options[1:]) })
}
