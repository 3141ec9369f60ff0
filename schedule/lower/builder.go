// Package lower turns a kernel in the normal form of package pass into a plan. It holds what every target
// shares: the walk over host statements, and the step from expression graphs to statements. A [Target]
// supplies the loop nests.
package lower

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
)

// Target lowers sweeps for one kind of device. Its methods emit host code into the builder's block.
type Target interface {
	// Sweep lowers a hazard-free sweep. Its box may be empty.
	Sweep(b *Builder, s *ir.Sweep)
	// Loop is offered each loop before its sweeps have second buffers. It reports whether it has lowered
	// the loop; if not, it has emitted nothing.
	Loop(b *Builder, r *ir.Repeat) bool
	// Chain is offered what is left of a block. It returns how many of the first statements it has lowered
	// together, if any; see [Builder.Links].
	Chain(b *Builder, body []ir.Stmt) int
	// Scans returns the condition under which Scan is faster than the loop as it stands.
	Scans(b *Builder, s *Scan) *ir.Expr
	// Scan lowers a scan that has columns and steps.
	Scan(b *Builder, s *Scan)
}

// Clearer is a [Target] that fills a new field with zeros faster than its allocation would.
type Clearer interface {
	Clear(b *Builder, f *ir.Field)
}

// Narrow is a [Target] whose device may have no double precision in which to total long F32 sums.
type Narrow interface {
	LacksF64() bool
}

// Switch is a choice that is left to the model unless it is set.
type Switch uint8

// The settings of a Switch.
const (
	Auto Switch = iota
	On
	Off
)

func (s Switch) String() string { return [...]string{"auto", "on", "off"}[s] }

// Builder is a place in the host code of a plan under construction.
type Builder struct {
	*Block
	// Facts holds what is known here about sizes, scalars and counters.
	Facts analysis.Facts
	// Runs is how many times one run of the Host function gets here, at most.
	Runs *ir.Expr
	// Outermost says that no loop or call surrounds this place, so that a loop here reports progress.
	Outermost bool

	loops  int        // around this place
	params []ir.Param // of the kernel that this place is in
	dials  *dials     // nil unless the plan is to have them
	peaks  *peaks
	// scratchUsers lists the statements of the kernel that touch each of its scratch fields.
	scratchUsers map[*ir.Field][]ir.Stmt
	// counters holds the ranges of the loops around this place in its kernel.
	counters []ir.Range
	// outerLoop is the outermost loop around this place in its kernel, if any.
	outerLoop *ir.Repeat
	*program
}

// program is what all the builders of one plan share.
type program struct {
	plan     *loop.Plan
	target   Target
	pointers map[*ir.Field]*ir.Var
	kernels  map[*ir.Kernel]*loop.Func
	lets     map[*ir.Var]*ir.Expr // host variables that never change
	// hazardFree holds the sweeps that have been given the second buffers that they need.
	hazardFree map[*ir.Sweep]bool
	// chosenIn holds the number of loops around the place where each setting was chosen.
	chosenIn map[string]int
}

// Plan fills in plan, whose Target and Kernel are set, from the kernel's normal form k. For withDials, see [Builder.Dial].
func Plan(plan *loop.Plan, k *ir.Kernel, target Target, withDials bool) {
	p := &program{
		plan: plan, target: target,
		pointers: map[*ir.Field]*ir.Var{}, kernels: map[*ir.Kernel]*loop.Func{},
		lets: map[*ir.Var]*ir.Expr{}, hazardFree: map[*ir.Sweep]bool{}, chosenIn: map[string]int{},
	}
	b, used := &Builder{program: p, Runs: ir.Int(1), Outermost: true}, &dials{}
	if withDials && !hasCalls(k) {
		b.dials = used
	}
	plan.Entry = b.kernel(k)
	plan.Entry.Params, plan.Dials = append(plan.Entry.Params, used.params...), used.values
	plan.Funcs = reachable(plan.Entry)
	plan.Faults = faults(plan.Funcs)
}

// kernel returns the Host function for k.
func (b *Builder) kernel(k *ir.Kernel) *loop.Func {
	if f := b.kernels[k]; f != nil {
		return f
	}
	f := &loop.Func{Name: k.Name, Doc: k.Doc, Kind: loop.Host}
	for _, p := range k.Params {
		if p.Field != nil {
			f.Params = append(f.Params, b.Pointer(p.Field))
		} else {
			f.Params = append(f.Params, p.Scalar)
		}
	}
	f.Params = append(f.Params, k.Sizes...)
	body := b.In(b.NewBlock())
	body.root = nil // the sizes of an inlined call are lets
	body.Facts, body.Outermost, body.params, body.scratchUsers = analysis.Facts{}, len(b.kernels) == 0, k.Params, scratchUsers(k.Body)
	b.kernels[k], body.Runs = f, ir.Int(1)
	body.peaks, body.outerLoop, body.counters = &peaks{known: f.Params, of: map[*ir.Repeat]*peak{}}, nil, nil
	body.Lower(k.Body)
	start := b.NewBlock()
	body.peaks.define(start)
	f.Body = prune(append(start.Stmts, body.Stmts...))
	return f
}

// In returns a builder like b that emits into block.
func (b *Builder) In(block *Block) *Builder {
	inner := *b
	inner.Block = block
	return &inner
}

// NewBlock returns an empty block for the body of a new function.
func (b *Builder) NewBlock() *Block {
	block := newFunction(b.flatten)
	if target, ok := b.target.(Narrow); ok {
		block.lacksF64 = target.LacksF64()
	}
	return block
}

// Pointer is the variable that points to f's cells.
func (b *Builder) Pointer(f *ir.Field) *ir.Var {
	if b.pointers[f] == nil {
		b.pointers[f] = &ir.Var{Name: f.Name, Type: f.Elem, Role: ir.Pointer}
	}
	return b.pointers[f]
}

// View returns a field that has f's cells under other axes.
func (b *Builder) View(f *ir.Field, axes []ir.Axis) *ir.Field {
	view := *f
	view.Axes = axes
	b.pointers[&view] = b.Pointer(f)
	return &view
}

// Function makes a function of body. Its parameters are the variables that body uses and does not
// define: pointers, then other values, then those of last that it uses, in that order.
func (b *Builder) Function(kind loop.FuncKind, name, doc string, body *Block, last ...*ir.Var) *loop.Func {
	f := &loop.Func{Name: name, Doc: doc, Kind: kind, Body: prune(body.Stmts)}
	f.Params = loop.Free(f.Body)
	rank := func(v *ir.Var) int {
		if v.Role == ir.Pointer {
			return -2
		}
		return slices.Index(last, v)
	}
	slices.SortStableFunc(f.Params, func(v, w *ir.Var) int { return rank(v) - rank(w) })
	return f
}

// Setting is [Block.Let] for a host value that reports may mention: they see through the variable.
func (b *Builder) Setting(name string, e *ir.Expr) *ir.Expr {
	value := b.Let(name, e)
	if value.Op == ir.OpVar && !trivial(e) {
		b.lets[value.Var] = b.expand(e)
	}
	return value
}

func (b *Builder) expand(e *ir.Expr) *ir.Expr { return ir.Substitute(b.lets)(e) }

// Choose records one setting of the schedule. For each key, the first that is made in the most deeply nested
// loop stands, since that is where the time goes. Values that only running the plan would give are left out.
func (b *Builder) Choose(c loop.Choice) {
	c.Values, c.When = ir.Rewriter(b.expand).List(c.Values), b.expand(c.When)
	if !b.isGiven(append(c.Values, c.When)...) {
		return
	}
	switch i := slices.IndexFunc(b.plan.Choices, func(made loop.Choice) bool { return made.Key == c.Key }); {
	case i < 0:
		b.plan.Choices = append(b.plan.Choices, c)
	case b.loops > b.chosenIn[c.Key]:
		b.plan.Choices[i] = c
	default:
		return
	}
	b.chosenIn[c.Key] = b.loops
}

// Price records the plan's [loop.Plan.Price], unless an earlier loop has.
func (b *Builder) Price(share *ir.Expr) {
	if share = b.expand(share); b.plan.Price == nil && b.isGiven(share) {
		b.plan.Price = share
	}
}

// isGiven reports whether some values follow from the kernel's arguments alone.
func (b *Builder) isGiven(values ...*ir.Expr) bool {
	k := b.plan.Kernel
	for e := range ir.Walk(values...) {
		given := slices.Contains(k.Sizes, e.Var) || slices.Contains(k.Params, ir.Param{Scalar: e.Var})
		if e.Op == ir.OpLoad || e.Op == ir.OpFault || e.Op == ir.OpVar && !given {
			return false
		}
	}
	return true
}

// Note adds a line to the schedule's explanation.
func (b *Builder) Note(pos ir.Pos, format string, args ...any) {
	if pos.Line == 0 && b.plan.Kernel.Normal { // splitting has made the loop
		return
	}
	if note := (loop.Note{Pos: pos, Text: fmt.Sprintf(format, args...)}); !slices.Contains(b.plan.Notes, note) {
		b.plan.Notes = append(b.plan.Notes, note)
	}
}
