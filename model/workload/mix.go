package workload

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
)

// Mix is the instructions that a plan's code executes for one iteration of a sweep.
type Mix struct {
	Counts map[Instruction]float64
	// Chain is the length of the longest run of additions of which each needs the one before.
	Chain float64
}

// Instruction is a kind of operation: one that [machines.Costs] lists, or one of the constants below.
type Instruction struct {
	Op   string
	Type ir.Type
	// Lanes is 1 for a scalar.
	Lanes int
}

// Operations that a machine file does not list.
const (
	// Simple is a comparison, a choice, a conversion, or arithmetic on integers.
	Simple = "simple"
	// Rule wraps or mirrors a subscript, which takes a branch.
	Rule        = "rule"
	Branch      = "branch"
	Atomic      = "atomic"
	SharedLoad  = "shared load"
	SharedStore = "shared store"
	Barrier     = "barrier"
)

// Bytes is the size of i's operand.
func (i Instruction) Bytes() float64 { return float64(i.Type.Size() * i.Lanes) }

// Sorted lists the keys of counts in a fixed order, so that sums over them always round alike.
func Sorted(counts map[Instruction]float64) []Instruction {
	return slices.SortedFunc(maps.Keys(counts), func(a, b Instruction) int {
		return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Type, b.Type), a.Lanes-b.Lanes)
	})
}

// mixer counts the instructions of a loop body, as a C compiler would make them: it fuses products into
// sums, moves what does not vary out of the loop, and folds constant offsets into addresses.
type mixer struct {
	Mix
	sweep *Sweep
	at    *point
	gpu   bool
	// defined holds the values that the body names, each of which is counted at its first use, but with the
	// weight of its definition. shared holds the function's arrays, and says which a work-group shares.
	defined map[*ir.Var]*ir.Expr
	weights map[*ir.Var]float64
	shared  map[*ir.Var]bool
	// aligned is the first vector store, at whose address the loop has aligned itself.
	aligned *loop.Store
	varying map[*ir.Expr]bool
	changed map[*ir.Var]bool
	counted map[*ir.Expr]bool
	chains  map[*ir.Var]float64
}

// Mix counts the instructions of the code that the plan really runs.
func (s *Sweep) Mix() Mix {
	if len(s.parts) > 0 {
		return s.joinedMix()
	}
	m := &mixer{
		Mix: Mix{Counts: map[Instruction]float64{}}, sweep: s, at: s.middle, weights: map[*ir.Var]float64{}, gpu: s.Code.Groups > 0,
		defined: map[*ir.Var]*ir.Expr{}, shared: map[*ir.Var]bool{}, varying: map[*ir.Expr]bool{},
		changed: map[*ir.Var]bool{}, counted: map[*ir.Expr]bool{}, chains: map[*ir.Var]float64{},
	}
	if s.Code.Func != nil {
		for stmt := range loop.Statements(s.Code.Func.Body) {
			if a, ok := stmt.(*loop.Array); ok {
				m.shared[a.Var] = a.Shared
			}
		}
	}
	for stmt := range loop.Statements(s.Code.Hot) {
		m.survey(stmt)
	}
	iterations := s.HotIterations()
	m.block(s.Code.Hot, 1/iterations)
	m.add(Branch, ir.I64, 1, 1/iterations)
	for _, length := range m.chains {
		m.Chain = max(m.Chain, length)
	}
	return m.Mix
}

// HotIterations is the number of iterations in one run of the hot code, on one thread.
func (s *Sweep) HotIterations() float64 {
	c := s.Code
	if c.Groups > 0 && len(c.Hot) > 0 && c.Hot[0] == c.Func.Body[0] { // it is all that a GPU thread does
		runs := 1.0
		if c.Launches > 0 {
			runs = max(s.Runs/c.Launches, 1)
		}
		return runs * s.Nest.Iterations() / c.Groups / float64(c.GroupThreads())
	}
	iterations := float64(max(c.Points, 1))
	for _, l := range s.Nest.Loops[len(s.shape.outer):] {
		iterations *= l.Count
	}
	if len(s.Ranges) == 0 { // each thread takes its share of a reduction's terms, a tile at a time
		iterations = min(iterations/float64(c.Threads), float64(max(c.Points, 1))*arith.Product(s.Tile[len(s.shape.outer):]))
	}
	return iterations
}

func (m *mixer) survey(s loop.Stmt) {
	switch s := s.(type) {
	case *loop.Define:
		m.defined[s.Var] = s.Value
	case *loop.Assign:
		m.changed[s.Var] = true
	case *loop.For:
		m.changed[s.Var] = true
	case *loop.Store:
		if m.aligned == nil && s.Value.Lanes > 0 {
			m.aligned = s
		}
	}
}

func (m *mixer) add(op string, t ir.Type, lanes int, weight float64) {
	m.Counts[Instruction{op, t, max(lanes, 1)}] += weight
}

// block counts body, which runs weight times for each iteration.
func (m *mixer) block(body []loop.Stmt, weight float64) {
	for _, s := range body {
		switch s := s.(type) {
		case *loop.Define:
			m.weights[s.Var] = weight
		case *loop.Assign:
			m.expr(s.Value, weight)
			if ir.Uses(s.Value, s.Var) && s.Var.Type.IsReal() {
				m.chains[s.Var] += weight
			}
		case *loop.Store:
			m.store(s, weight)
		case *loop.Do:
			m.expr(s.Expr, weight)
		case *loop.For:
			passes, outside := weight*m.passes(s), m.at
			if vectorised(s) { // its loads are as aligned as those of its first pass
				m.at = m.at.with(s.Var, m.at.eval(s.Lo).Int)
			}
			m.block(s.Body, passes)
			m.at = outside
			m.add(Branch, ir.I64, 1, passes/float64(max(s.Unroll, 1)))
		case *loop.If:
			m.expr(s.Cond, weight)
			m.add(Branch, ir.Bool, 1, weight)
			m.block(m.usual(s), weight)
		}
	}
}

// passes is the length of a loop within the body.
func (m *mixer) passes(f *loop.For) float64 {
	span := m.at.span(rangeOf(f))
	if guessed, ok := m.sweep.spans[f.Var]; ok && span.doubt&onData != 0 {
		return guessed.count / float64(span.step)
	}
	return span.count
}

// usual is the arm of a condition that most points take.
func (m *mixer) usual(s *loop.If) []loop.Stmt {
	if cond := m.at.eval(s.Cond); cond.doubt == 0 && cond.Int == 0 {
		return s.Else
	}
	return s.Then
}

func (m *mixer) store(s *loop.Store, weight float64) {
	m.expr(s.Value, weight)
	m.address(s.Offset, weight)
	op := machines.OpStore
	switch {
	case m.isShared(s.Pointer):
		op = SharedStore
	case m.isPrivate(s.Pointer):
		return
	case s.Atomic:
		op = Atomic
	case m.split(s.Pointer, s.Offset, s.Value.Lanes):
		op = machines.OpSplitStore
	}
	m.add(op, s.Value.Type, s.Value.Lanes, weight)
}

func (m *mixer) load(e *ir.Expr, weight float64) {
	m.address(e.Args[1], weight)
	op := machines.OpLoad
	switch {
	case m.isShared(e.Args[0]):
		op = SharedLoad
	case m.isPrivate(e.Args[0]):
		return
	case m.split(e.Args[0], e.Args[1], e.Lanes):
		op = machines.OpSplitLoad
	}
	m.add(op, e.Type, e.Lanes, weight)
}

// address counts what an offset needs beyond the sums that addressing modes and induction variables give.
func (m *mixer) address(offset *ir.Expr, weight float64) {
	if offset.Op == ir.OpAdd || offset.Op == ir.OpSub || offset.Op == ir.OpMul {
		m.address(offset.Args[0], weight)
		m.address(offset.Args[1], weight)
		return
	}
	if value := m.defined[offset.Var]; value != nil && !m.counted[value] && !m.gpu {
		m.address(value, weight)
		m.counted[value] = true
	}
	m.expr(offset, weight)
}

// base is the variable from which a pointer is derived.
func (m *mixer) base(pointer *ir.Expr) *ir.Var {
	for pointer.Op == ir.OpAddress {
		pointer = pointer.Args[0]
	}
	if from, ok := m.at.scope.lets[pointer.Var]; ok && from.Op == ir.OpAddress {
		return m.base(from)
	}
	return pointer.Var
}

func (m *mixer) isShared(pointer *ir.Expr) bool { return m.shared[m.base(pointer)] }

// isPrivate reports whether a pointer addresses a GPU thread's own array, which lives in registers.
func (m *mixer) isPrivate(pointer *ir.Expr) bool {
	shared, array := m.shared[m.base(pointer)]
	return m.gpu && array && !shared
}

// split reports whether a CPU's vector is out of line with the loop's aligned store. Fields start in line with each other.
func (m *mixer) split(pointer, offset *ir.Expr, lanes int) bool {
	if lanes == 0 || m.gpu {
		return false
	}
	place := func(pointer, offset *ir.Expr) int64 { return m.at.eval(pointer).Int + m.at.eval(offset).Int }
	cell := place(pointer, offset)
	if m.aligned != nil {
		cell -= place(m.aligned.Pointer, m.aligned.Offset)
	}
	return cell%int64(lanes) != 0
}

func (m *mixer) expr(e *ir.Expr, weight float64) {
	if value := m.defined[e.Var]; value != nil {
		m.expr(value, m.weights[e.Var])
	}
	if m.counted[e] || e.Op == ir.OpVar || !m.varies(e) {
		return
	}
	m.counted[e] = true
	switch {
	case e.Op == ir.OpAt:
		m.load(e, weight)
		return
	case !m.gpu && e.Type == ir.I64 && e.Lanes == 0 && (e.Op == ir.OpAdd || e.Op == ir.OpSub || e.Op == ir.OpMul), e.Op == ir.OpAddress:
		for _, a := range e.Args {
			m.address(a, weight)
		}
		return
	}
	if e.Intrinsic == loop.Stream || e.Intrinsic == loop.StoreLanes {
		m.add(machines.OpStore, e.Args[1].Type, e.Args[1].Lanes, weight)
		m.expr(e.Args[1], weight)
		return
	}
	op, operands := m.classify(e)
	if op != "" {
		t := e.Type
		if e.Op.IsComparison() {
			t = e.Args[0].Type
		}
		m.add(op, t, e.Lanes, weight)
	}
	for _, a := range operands {
		m.expr(a, weight)
	}
}

// resolved sees through a variable that names a product.
func (m *mixer) resolved(e *ir.Expr) *ir.Expr {
	if value := m.defined[e.Var]; value != nil && isProduct(value) {
		return value
	}
	return e
}

func isProduct(e *ir.Expr) bool { return e.Op == ir.OpMul && e.Type.IsReal() }

// varies reports whether e must be computed anew in each pass of the loop.
func (m *mixer) varies(e *ir.Expr) bool {
	varies, known := m.varying[e]
	if known {
		return varies
	}
	switch {
	case e.Op == ir.OpVar:
		value := m.defined[e.Var]
		varies = m.changed[e.Var] || e.Var.Role == ir.Index || value != nil && m.varies(value)
	case e.Op == ir.OpAt || e.Op == ir.OpIntrinsic && (m.gpu || len(e.Args) == 0):
		varies = true
	}
	for _, a := range e.Args {
		varies = m.varies(a) || varies
	}
	m.varying[e] = varies
	return varies
}

// classify returns the instruction that computes e, or "" if it needs none, and that instruction's operands.
func (m *mixer) classify(e *ir.Expr) (string, []*ir.Expr) {
	switch {
	case e.Op == ir.OpIntrinsic:
		return m.intrinsic(e), e.Args
	case e.Op == ir.OpLookup:
		return machines.OpLoad, e.Args
	case e.Op == ir.OpFault:
		return "", nil
	case e.Op == ir.OpQuo, (e.Op == ir.OpDiv || e.Op == ir.OpMod) && e.Args[1].Op != ir.OpConst:
		return machines.OpDivide, e.Args
	case e.Op == ir.OpWrap || e.Op == ir.OpMirror:
		return Rule, e.Args
	case !e.Type.IsReal():
		return Simple, e.Args
	case e.Op == ir.OpMul:
		return machines.OpMul, e.Args
	case e.Op == ir.OpAdd || e.Op == ir.OpSub:
		for i, a := range e.Args {
			if a = m.resolved(a); isProduct(a) && m.varies(a) {
				return machines.OpFMA, []*ir.Expr{a.Args[0], a.Args[1], e.Args[1-i]}
			}
		}
		return machines.OpAdd, e.Args
	case e.Op == ir.OpPow || ir.OpSqrt <= e.Op && e.Op <= ir.OpHypot:
		return e.Op.String(), e.Args
	}
	return Simple, e.Args
}

func (m *mixer) intrinsic(e *ir.Expr) string {
	switch e.Intrinsic {
	case loop.Barrier, loop.FullBarrier:
		return Barrier
	case loop.Shuffle, loop.FromLower, loop.FromHigher:
		return machines.OpShuffle
	case loop.Pack, loop.Lane, loop.Broadcast:
		if m.gpu {
			return ""
		}
		return machines.OpShuffle
	}
	return Simple
}
