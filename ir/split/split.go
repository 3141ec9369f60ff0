// Package split rewrites a kernel to run on one part of its grid, beside copies of itself on the other parts.
//
// It starts from the normal form of package pass and gives that form again, so every target schedules a part as
// it would a whole grid. Halo exchanges and reductions over the ranks are written out in the IR, down to the three
// messages of package link. All ranks run the same kernel and take the same branches; the number of parts, the
// rank's own part and the depth of the halos are arguments.
//
// [Analyse] finds the directions in which the grid can be cut. [Analysis.Split] then works in two steps. The first
// gives each sweep a place along each cut, whose owner runs the point, and moves whatever a point reads far from
// its place into a buffer that the ranks fill together. The second clips the sweeps to a part, and sends halos.
package split

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// Program is the kernel of one rank.
type Program struct {
	// Kernel has the parameters of the source's normal form, with a part of each split field. Its sizes are
	// those of the source, then Depth and Overlap, and then Parts, Part and Held of each cut.
	Kernel *ir.Kernel
	Cuts   []*Cut
	// Depth is the most steps of a loop that share one exchange, at least 1. It matters only if Deep is set.
	// Overlap is 1 if a rank computes its interior while its halos travel, and 0 if it waits for them.
	Depth, Overlap *ir.Var
	Deep           bool
	// Growth is the most cells by which a further step of depth widens a halo.
	Growth *ir.Expr
	// Room is the condition that a deep program puts on the arguments of every rank.
	Room *ir.Expr

	// whole lists the fields of the normal form, parameters first.
	whole []*ir.Field
	// complexParts holds the two real parameters for each complex scalar of the source.
	complexParts map[*ir.Var][2]*ir.Var
	// steering holds the loops that run over neighbours or phases, whose passes differ widely.
	steering map[*ir.Repeat]bool
	// footprints holds those of the sweeps that Load has met.
	footprints map[*ir.Sweep]*footprint
}

// splitter is the state of one Split.
type splitter struct {
	*Analysis
	*Program
	// wantsDeep allows loops to run several steps on one exchange, and cautious has ranks agree on their branches.
	wantsDeep, cautious bool
	// loose says that ranks repeat work whose rounding may depend on their threads.
	loose bool

	// The first step leaves statements on whole fields, of which these tables say more.
	tasks map[*ir.Sweep]*task
	joint map[*ir.Call][]ir.Stmt
	loops map[*ir.Repeat]*deepLoop
	// records is set in a loop that is meant to be deep. It collects what the ranks merge after that.
	records *[]record
	// ranges holds the range of each index of the statement at hand.
	ranges map[*ir.Var]ir.Range
	lets   map[*ir.Var]*ir.Expr

	// writers holds the tasks that the second step has met for each field.
	writers map[*ir.Field][]*task

	parts    map[*ir.Field]*ir.Field
	steady   map[*ir.Repeat]halos
	reducers map[reducer]*ir.Kernel
}

// Split returns the program that cuts the grid across some of a's directions. If deep is set, loops run several
// steps on one exchange where they can. The error is an [*ir.Fault] at a statement that does not allow the cuts.
func (a *Analysis) Split(directions []*Direction, deep bool) (*Program, error) {
	s, body, stop := a.settled(directions, deep, false)
	if stop == nil && s.loose {
		s, body, stop = a.settled(directions, deep, true)
	}
	if stop != nil {
		return nil, stop.Fault
	}
	for _, f := range a.fields {
		s.part(f)
	}
	body = s.emit(body, new(halos))
	k := *a.normal
	k.Normal, k.Params, k.Sizes = true, slices.Clone(k.Params), append(slices.Clip(k.Sizes), s.Depth, s.Overlap)
	for i, p := range k.Params {
		if p.Field != nil {
			k.Params[i].Field = s.part(p.Field)
		}
	}
	for _, c := range s.Cuts {
		k.Sizes, body = append(k.Sizes, c.Parts, c.Part, c.Held), append(c.bounds(), body...)
	}
	k.Body, s.Kernel = body, &k
	if err := ir.Verify(&k); err != nil {
		return nil, fmt.Errorf("internal error: splitting broke %w", err)
	}
	return s.Program, nil
}

// obstacle is why a statement does not allow a cut. It unwinds the first step as a panic.
type obstacle struct {
	*ir.Fault
	// field is the field whose being split is in the way, and byData says that data decides where it is touched.
	field  *ir.Field
	byData bool
}

// settled takes the first step.
func (a *Analysis) settled(directions []*Direction, deep, cautious bool) (s *splitter, body []ir.Stmt, stop *obstacle) {
	s = &splitter{
		Analysis: a, wantsDeep: deep, cautious: cautious,
		Program: &Program{
			Depth: size("halo depth"), Overlap: size("halo overlap"), Growth: zero, Room: ir.Truth(true),
			whole: a.fields, complexParts: a.scalars, steering: map[*ir.Repeat]bool{}, footprints: map[*ir.Sweep]*footprint{},
		},
		tasks: map[*ir.Sweep]*task{}, joint: map[*ir.Call][]ir.Stmt{}, loops: map[*ir.Repeat]*deepLoop{},
		writers: map[*ir.Field][]*task{},
		lets:    map[*ir.Var]*ir.Expr{}, parts: map[*ir.Field]*ir.Field{}, steady: map[*ir.Repeat]halos{}, reducers: map[reducer]*ir.Kernel{},
	}
	for _, d := range directions {
		s.Cuts = append(s.Cuts, newCut(d))
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *obstacle:
			stop = cause
		default:
			panic(cause)
		}
	}()
	return s, s.block(a.normal.Body, analysis.Facts{}), nil
}

// size returns a new size. The space in its name keeps it apart from the source's.
func size(name string) *ir.Var { return &ir.Var{Name: name, Type: ir.I64, Role: ir.Size} }

// code is a block under construction.
type code []ir.Stmt

func (c *code) add(body ...ir.Stmt) { *c = append(*c, body...) }

// let names value, unless it is a constant or has a name.
func (c *code) let(name string, value *ir.Expr) *ir.Expr {
	if value.Op == ir.OpConst || value.Op == ir.OpVar {
		return value
	}
	v := &ir.Var{Name: name, Type: value.Type}
	c.add(&ir.Let{Var: v, Value: value})
	return v.Ref()
}

// when adds body under a condition.
func (c *code) when(cond *ir.Expr, body ...ir.Stmt) {
	switch {
	case cond.Is(1):
		c.add(body...)
	case !cond.Is(0) && len(body) > 0:
		c.add(&ir.If{Cond: cond, Then: body})
	}
}

// repeat adds a loop whose body fill makes.
func (c *code) repeat(name string, lo, hi *ir.Expr, fill func(body *code, counter *ir.Expr)) *ir.Repeat {
	r := &ir.Repeat{Range: ir.Range{Index: &ir.Var{Name: name, Type: ir.I64, Role: ir.Counter}, Lo: lo, Hi: hi}}
	fill((*code)(&r.Body), r.Index.Ref())
	c.add(r)
	return r
}

var zero, one = ir.Int(0), ir.Int(1)

func equal(a, b *ir.Expr) *ir.Expr { return ir.Compare(ir.OpEq, a, b) }

// optional returns cond as a mask or a guard, which is nil if it always holds.
func optional(cond *ir.Expr) *ir.Expr {
	if cond.Is(1) {
		return nil
	}
	return cond
}

// isHostValue reports whether exprs use no index, read no field and cannot fault.
func isHostValue(exprs ...*ir.Expr) bool {
	return !ir.AnyNode(func(e *ir.Expr) bool { return ir.IsIndex(e) || ir.IsFault(e) || ir.IsReduction(e) || ir.IsLoad(e) }, exprs...)
}

// varsOf lists the variables that exprs use.
func varsOf(exprs ...*ir.Expr) (vars []*ir.Var) {
	for e := range ir.Walk(exprs...) {
		if e.Op == ir.OpVar {
			vars = append(vars, e.Var)
		}
	}
	return vars
}
