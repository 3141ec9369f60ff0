package lower

import (
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// TimeLoop is a loop whose sweeps work on one grid, and reach only a constant distance across it into
// the fields that the loop writes. That is what lets a part of the grid run several steps ahead of the rest.
//
// Its body holds sweeps, swaps, lets and ifs. No let or condition reads a field that the loop writes, and
// no swap is under an if.
type TimeLoop struct {
	// Repeat is the loop, with each accumulation in a sweep of its own.
	Repeat *ir.Repeat
	Stages []*Stage // in the order in which they run
	// Main is the stage that does the most work. The grid has one axis for each range of its box.
	Main *Stage
	Axes []GridAxis
	// Written holds the fields that the loop changes.
	Written map[*ir.Field]bool

	varying []*ir.Var // the counter and the loop's lets
	// chain is set by [AnalyseChain].
	chain bool
}

// GridAxis is one direction of a time loop's grid.
type GridAxis struct {
	// Obstacle, if set, says why the grid cannot be cut across this axis. Nothing else about it then holds.
	Obstacle error
	// Period, if set, is the extent at which reads wrap around. Places then count modulo it.
	Period *ir.Expr
	// Of gives the axis of each written field that runs in this direction. A written field that has none
	// is touched by one stage only, at cells that are tied to that stage's places.
	Of map[*ir.Field]int
}

// Stage is one sweep of a time loop.
type Stage struct {
	Sweep *ir.Sweep
	// Facts holds around the sweep.
	Facts analysis.Facts
	// Places says, for each axis of the grid, where a point of the sweep lies.
	Places []Place
	// Touches lists its accesses to the fields that the loop writes.
	Touches []*Touch
}

// Place is a point's coordinate along one axis of the grid.
type Place struct {
	Kind PlaceKind
	At   *ir.Expr
	// Range is the place among the sweep's ranges of a Swept coordinate's index, and Stride how far each
	// of its values moves the coordinate. Only in a chain can that be more than 1.
	Range  int
	Stride int64
}

// PlaceKind says how a coordinate varies from point to point.
type PlaceKind uint8

// The kinds of place.
const (
	Fixed     PlaceKind = iota // not at all, as in a boundary statement
	Swept                      // as an index of the box, plus something fixed
	Scattered                  // in any other way, as for a list of receivers; it is safe to evaluate at any point
)

// Touch is a read or a write. Along each axis of the grid on which its field lies, the cell is
// between Lo and Hi away from the point's place, both included.
type Touch struct {
	analysis.Access
	Write  bool
	Lo, Hi []int64
}

// AnalyseLoop finds the grid of r. The error says, for a user, why r has none.
func AnalyseLoop(r *ir.Repeat, facts analysis.Facts) (*TimeLoop, error) {
	if r.Until != nil {
		return nil, errors.New("its until needs the whole grid after every step")
	}
	return analyse(r, facts, false)
}

// AnalyseChain finds the grid of sweeps that run once, as a loop of one step. Its main stage is the first of those
// with the most axes, and later ones may be on coarser grids.
func AnalyseChain(body []ir.Stmt, facts analysis.Facts) (*TimeLoop, error) {
	once := ir.Range{Index: &ir.Var{Name: "step", Type: ir.I64, Role: ir.Counter}, Lo: ir.Int(0), Hi: ir.Int(1)}
	return analyse(&ir.Repeat{Range: once, Body: body}, facts, true)
}

func analyse(r *ir.Repeat, facts analysis.Facts, chain bool) (*TimeLoop, error) {
	t := &TimeLoop{Written: analysis.EffectsOf(r).Written, varying: []*ir.Var{r.Index}, chain: chain}
	loop := *r
	var err error
	if loop.Body, err = t.collect(r.Body, facts.Loop(r), false); err != nil {
		return nil, err
	}
	t.Repeat = &loop
	for _, s := range t.Stages {
		if t.Main == nil || slices.Compare(s.weight(), t.Main.weight()) > 0 && (!chain || s.weight()[0] > t.Main.weight()[0]) {
			t.Main = s
		}
	}
	if t.Main == nil || pass.Box(t.Main.Sweep) == 0 {
		return nil, errors.New("it sweeps no grid")
	}
	t.Axes = make([]GridAxis, pass.Box(t.Main.Sweep))
	for _, s := range t.Stages {
		s.Places = make([]Place, len(t.Axes))
		for _, touch := range s.Touches {
			touch.Lo, touch.Hi = make([]int64, len(t.Axes)), make([]int64, len(t.Axes))
		}
	}
	for g := range t.Axes {
		t.Axes[g].Obstacle = t.align(g)
	}
	if !slices.ContainsFunc(t.Axes, func(a GridAxis) bool { return a.Obstacle == nil }) {
		return nil, t.Axes[0].Obstacle
	}
	return t, nil
}

// Varies reports whether e may differ from one step to the next.
func (t *TimeLoop) Varies(e *ir.Expr) bool { return ir.Uses(e, t.varying...) || t.readsWritten(e) }

func (t *TimeLoop) readsWritten(e *ir.Expr) bool {
	return ir.Contains(e, func(n *ir.Expr) bool { return n.Op == ir.OpLoad && t.Written[n.Field] })
}

// collect adds the stages of body, and returns it with its accumulations split.
func (t *TimeLoop) collect(body []ir.Stmt, facts analysis.Facts, conditional bool) ([]ir.Stmt, error) {
	var result []ir.Stmt
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Sweep:
			if len(s.Stores) == 0 {
				return nil, fmt.Errorf("each step makes the check at line %d", s.Pos.Line)
			}
			if slices.ContainsFunc(ir.Bounds(s.Ranges), t.readsWritten) {
				return nil, fmt.Errorf("the range at line %d depends on a field that the loop writes", s.Pos.Line)
			}
			for _, part := range splitAccumulations(s) {
				t.Stages, result = append(t.Stages, t.stage(part, facts)), append(result, part)
			}
			continue
		case *ir.Let:
			if t.readsWritten(s.Value) {
				return nil, fmt.Errorf("every step waits for %s, which comes from a field that the loop writes", s.Var.Name)
			}
			t.varying, facts = append(t.varying, s.Var), facts.After(s)
		case *ir.If:
			if t.readsWritten(s.Cond) {
				return nil, fmt.Errorf("the condition at line %d reads a field that the loop writes", s.Pos.Line)
			}
			then, err := t.collect(s.Then, facts.Branch(s.Cond), true)
			otherwise, elseErr := t.collect(s.Else, facts.Branch(ir.Not(s.Cond)), true)
			if err = errors.Join(err, elseErr); err != nil {
				return nil, err
			}
			result = append(result, &ir.If{Cond: s.Cond, Then: then, Else: otherwise, Pos: s.Pos})
			continue
		case *ir.Swap:
			if conditional {
				return nil, fmt.Errorf("%s is updated in place on some steps only", s.A.Name)
			}
			t.Written[s.A], t.Written[s.B] = true, true
		case *ir.Declare:
			return nil, fmt.Errorf("each step makes the field %s anew", s.Field.Name)
		case *ir.Repeat:
			return nil, fmt.Errorf("it holds the loop at line %d", s.Pos.Line)
		case *ir.Call:
			return nil, fmt.Errorf("it calls %s, which could not be inlined", s.Kernel.Name)
		case *ir.Assert:
			return nil, fmt.Errorf("each step makes the check at line %d", s.Fault.Pos.Line)
		}
		result = append(result, s)
	}
	return result, nil
}

// splitAccumulations gives each store of an accumulating sweep a sweep of its own. Such a sweep does not
// read what it writes, so this changes nothing, and each part then has one place.
func splitAccumulations(s *ir.Sweep) []*ir.Sweep {
	if len(s.Stores) < 2 || !s.Stores[0].Accumulate {
		return []*ir.Sweep{s}
	}
	parts := make([]*ir.Sweep, len(s.Stores))
	for i := range parts {
		part := *s
		part.Stores = s.Stores[i : i+1]
		parts[i] = &part
	}
	return parts
}

func (t *TimeLoop) stage(s *ir.Sweep, facts analysis.Facts) *Stage {
	stage := &Stage{Sweep: s, Facts: facts}
	for _, a := range analysis.Writes(s) {
		stage.Touches = append(stage.Touches, &Touch{Access: a, Write: true})
	}
	for _, a := range analysis.Reads(s) {
		if t.Written[a.Field] {
			stage.Touches = append(stage.Touches, &Touch{Access: a})
		}
	}
	return stage
}

// weight orders stages by the work that they are likely to do.
func (s *Stage) weight() []int {
	open := 0
	for _, r := range s.Sweep.Ranges[:pass.Box(s.Sweep)] {
		if _, constant := ir.Distance(r.Hi, r.Lo); !constant {
			open++
		}
	}
	if len(s.Sweep.Stores) > 0 && s.Sweep.Stores[0].Accumulate {
		open = 0
	}
	return []int{open, len(s.Touches), len(s.Sweep.Ranges)}
}
