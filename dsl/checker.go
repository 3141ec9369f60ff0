package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/dsl/syntax"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/infer"
)

// Limits on what a program may grow to, well above real use.
const (
	maxNodes   = 1 << 20 // operations, once funcs, tables and fd are expanded
	maxDepth   = 20000   // operations, each an operand of the next
	maxIndices = 1000    // in one statement
	maxStores  = 1000    // in one forall, each of which is held against every other
	maxInlined = 200     // funcs, each called by the last
	maxExtent  = 1000    // operations in an extent, which headers and messages write out in full
	maxAxes    = 32
	maxFiles   = 200
)

type checker struct {
	Options
	read    func(path string) ([]byte, error)
	report  report
	modules []*module
	// calls are all the calls of kernels, which are checked together once every body is known.
	calls []callSite
	// references and checked become those of the Program.
	references map[ir.Pos]ir.Pos
	checked    []Statement
	// converted and tables remember conversions, and fitting whether one of a table loses nothing.
	converted map[conversion[ir.Expr]]*ir.Expr
	tables    map[conversion[ir.Table]]*ir.Table
	fitting   map[conversion[ir.Table]]bool
	// nodes counts towards maxNodes, and depth towards maxDepth.
	nodes, depth int
	context
}

// context is what depends on the place being checked.
type context struct {
	scope *scope
	// inlining holds the funcs that are being inlined, outermost first.
	inlining []inlined
	// conditional is set where code may never run, so that its errors in constants wait for run time.
	conditional bool
	// indices counts towards maxIndices.
	indices int

	kernel *kernel
	// out holds the statements of the block so far, and facts what is known after them.
	out   []ir.Stmt
	facts analysis.Facts
	// sweep is the one being built, if any.
	sweep *sweep
}

func newChecker(read func(string) ([]byte, error), o Options) *checker {
	return &checker{
		Options: o, read: read, references: map[ir.Pos]ir.Pos{},
		converted: map[conversion[ir.Expr]]*ir.Expr{}, tables: map[conversion[ir.Table]]*ir.Table{},
		fitting: map[conversion[ir.Table]]bool{},
	}
}

// program checks the main file and everything that it imports.
func (c *checker) program(name string, src []byte) *Program {
	p := &Program{main: c.load(name, src)}
	c.overrideConsts(p.main)
	for _, m := range c.modules {
		c.checkDeclarations(m)
	}
	for _, m := range c.modules {
		for _, k := range m.inOrder {
			c.kernelBody(k)
		}
	}
	c.checkCalls()
	p.references, p.statements = c.references, c.checked
	for _, k := range p.main.inOrder {
		p.Kernels = append(p.Kernels, k.Kernel)
	}
	return p
}

// within starts a new context at s. The function that it returns restores the present one.
func (c *checker) within(s *scope) func() {
	outer := c.context
	c.context = context{scope: s}
	return func() { c.context = outer }
}

// enter opens a scope. The function that it returns closes it.
func (c *checker) enter() func() {
	outer := c.scope
	c.scope = outer.child()
	return func() { c.scope = outer }
}

// maybe marks what follows as code that may never run, until the function that it returns is called.
func (c *checker) maybe() func() {
	outer := c.conditional
	c.conditional = true
	return func() { c.conditional = outer }
}

// errorf reports an error, and returns the invalid number.
func (c *checker) errorf(pos ir.Pos, format string, args ...any) number {
	d := Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)}
	for _, call := range slices.Backward(c.inlining) {
		if call.from.Line > 0 && len(d.Calls) < shownCalls {
			d.Calls = append(d.Calls, call.from)
		}
	}
	c.report.add(d)
	return number{}
}

const shownCalls = 8

// fault reports an error that constants alone cause. Where the code may never run, it leaves that to run time.
func (c *checker) fault(t ir.Type, f *ir.Fault) *ir.Expr {
	if c.conditional {
		return &ir.Expr{Op: ir.OpFault, Type: t, Fault: f, Pos: f.Pos}
	}
	return c.errorf(f.Pos, "%s", f.Message).Expr
}

// grow counts n more operations, and reports whether the program is still within its limit.
func (c *checker) grow(pos ir.Pos, n int) bool {
	if c.nodes <= maxNodes && c.nodes+n > maxNodes {
		c.errorf(pos, "the program expands to more than %d operations here; keep values that are used often in a let or a var field", maxNodes)
	}
	c.nodes += n
	return c.nodes <= maxNodes
}

func (c *checker) emit(s ir.Stmt) {
	c.out, c.facts = append(c.out, s), c.facts.After(s)
}

// require makes sure of cond from here on: when compiling if it can, or else with an assert.
func (c *checker) require(cond, value *ir.Expr, pos ir.Pos, format string, args ...any) {
	f := &ir.Fault{Pos: pos, Message: fmt.Sprintf(format, args...)}
	switch {
	case analysis.Facts{}.Proves(cond):
	case cond.Is(0) && !c.conditional:
		c.errorf(pos, "%s", strings.ReplaceAll(f.Message, ir.FaultValue, value.String()))
	default:
		c.emit(&ir.Assert{Cond: cond, Value: value, Fault: f})
	}
}

// inferred reports errs, and whether there were none.
func (c *checker) inferred(errs []infer.Error) bool {
	for _, e := range errs {
		c.errorf(e.Pos, "%s", e.Message)
	}
	return len(errs) == 0
}

// settled returns e, which stands outside any sweep, with the ranges of its reductions. Nil stays nil.
func (c *checker) settled(e *ir.Expr) *ir.Expr {
	if e == nil {
		return nil
	}
	e, errs := infer.Expr(e)
	c.inferred(errs)
	return e
}

func at(e syntax.Expr) ir.Pos { return place(e.At()) }

func startOf(s syntax.Stmt) ir.Pos { return place(syntax.PlaceOf(s).Start) }
