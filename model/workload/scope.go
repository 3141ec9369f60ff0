// Package workload turns a kernel or a plan, at given sizes, into the numbers that the performance model
// prices: which sweeps run and how often, their loops and accesses, their arithmetic and their instructions.
//
// Nothing is run. Where a count depends on data, loops run to their end and conditions hold.
package workload

import (
	"maps"
	"math"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Env is what is known before a call.
type Env struct {
	// Values holds every size, and those scalars that were given. The others take their defaults.
	Values map[*ir.Var]ir.Value
	// Threads is the most CPU threads that the call may use.
	Threads int
	// Caches is the bytes that one core has in each level of cache.
	Caches [3]int64

	team int // the threads that share the sweep being described
}

// scope holds the definitions within one call of a kernel. They are kept as expressions, so that
// they can be evaluated again at other sizes.
type scope struct {
	caller *scope
	// arguments are in terms of the caller's variables, and lets and loops in terms of the scope's own.
	arguments, lets map[*ir.Var]*ir.Expr
	loops           map[*ir.Var]ir.Range
	// fields is the memory that the call touches.
	fields map[memory]*ir.Field
}

// memory identifies the cells of a field, which the views that give it other axes share.
type memory struct {
	name string
	pos  ir.Pos
}

func memoryOf(f *ir.Field) memory { return memory{f.Name, f.Pos} }

func newScope(caller *scope) *scope {
	return &scope{
		caller:    caller,
		arguments: map[*ir.Var]*ir.Expr{}, lets: map[*ir.Var]*ir.Expr{},
		loops: map[*ir.Var]ir.Range{}, fields: map[memory]*ir.Field{},
	}
}

// point evaluates expressions at one place in a program. A loop's variable that has not been
// fixed is in the middle of its range, and memory holds zeros.
type point struct {
	env   *Env
	scope *scope
	fixed map[*ir.Var]int64
	known map[*ir.Var]outcome
	outer *point
	doubt doubt // of the evaluation in progress
}

type outcome struct {
	ir.Value
	doubt doubt
}

// doubt says what a value would need to be certain.
type doubt uint8

const (
	// onCounter marks a value that depends on the pass of a repeat.
	onCounter doubt = 1 << iota
	// onPlace marks one that depends on a thread, a tile or an address.
	onPlace
	// onData marks one that depends on memory, or on a scalar that has no value.
	onData

	unknown = onPlace | onData
)

func (s *scope) at(env *Env) *point {
	return &point{env: env, scope: s, fixed: map[*ir.Var]int64{}, known: map[*ir.Var]outcome{}}
}

// with returns p with v fixed at n.
func (p *point) with(v *ir.Var, n int64) *point {
	q := p.scope.at(p.env)
	q.outer = p.outer
	maps.Copy(q.fixed, p.fixed)
	q.fixed[v] = n
	return q
}

func (p *point) eval(e *ir.Expr) outcome {
	before := p.doubt
	p.doubt = 0
	value, err := ir.Eval(e, p.leaf)
	result := outcome{value, p.doubt}
	if err != nil {
		result = outcome{doubt: onData}
	}
	p.doubt = before
	return result
}

// number is the value of an integer expression, and otherwise if it is nil.
func (p *point) number(e *ir.Expr, otherwise float64) float64 {
	if e == nil {
		return otherwise
	}
	return float64(p.eval(e).Int)
}

func (p *point) leaf(e *ir.Expr) (ir.Value, error) {
	result := outcome{doubt: onData}
	switch {
	case e.Op == ir.OpVar:
		result = p.variable(e.Var)
	case e.Op == ir.OpAddress:
		pointer, offset := p.eval(e.Args[0]), p.eval(e.Args[1])
		result = outcome{ir.Value{Int: pointer.Int + offset.Int}, onPlace}
	case e.Intrinsic == loop.Threads && p.env.team > 0:
		result = outcome{Value: ir.Value{Int: int64(p.env.team)}}
	case e.Intrinsic == loop.ThreadLimit || e.Intrinsic == loop.Threads:
		result = outcome{Value: ir.Value{Int: int64(max(p.env.Threads, 1))}}
	case e.Intrinsic == loop.CacheBytes:
		level := min(max(p.eval(e.Args[0]).Int, 1), 3)
		result = outcome{Value: ir.Value{Int: p.env.Caches[level-1]}}
	case e.Intrinsic == loop.Misalignment:
		result = outcome{ir.Value{Int: p.eval(e.Args[0]).Int & (p.eval(e.Args[1]).Int - 1)}, onPlace}
	case e.Op == ir.OpIntrinsic:
		result.doubt = onPlace
	}
	p.doubt |= result.doubt
	return result.Value, nil
}

func (p *point) variable(v *ir.Var) outcome {
	if n, ok := p.fixed[v]; ok {
		return outcome{Value: ir.Value{Int: n}}
	}
	result, ok := p.known[v]
	if !ok {
		p.known[v] = outcome{doubt: onData} // in case the definition mentions v
		result = p.define(v)
		p.known[v] = result
	}
	return result
}

func (p *point) define(v *ir.Var) outcome {
	if e, ok := p.scope.lets[v]; ok {
		return p.eval(e)
	}
	if r, ok := p.scope.loops[v]; ok {
		doubt := onPlace
		if v.Role == ir.Counter {
			doubt = onCounter
		}
		span := p.span(r)
		if span.count == 1 {
			doubt = 0
		}
		return outcome{ir.Value{Int: span.at(span.middle())}, doubt | span.doubt}
	}
	if e, ok := p.scope.arguments[v]; ok {
		if p.outer == nil {
			p.outer = p.scope.caller.at(p.env)
		}
		return p.outer.eval(e)
	}
	if value, ok := p.env.Values[v]; ok {
		return outcome{Value: value}
	}
	if v.Default != nil {
		return outcome{Value: *v.Default}
	}
	return outcome{doubt: onData}
}

// span is the values of a range.
type span struct {
	lo, step int64
	count    float64
	doubt    doubt
}

func (p *point) span(r ir.Range) span {
	lo, hi := p.eval(r.Lo), p.eval(r.Hi)
	step := max(p.number(r.Step, 1), 1)
	count := max(math.Ceil((float64(hi.Int)-float64(lo.Int))/step), 0)
	return span{lo.Int, int64(step), count, lo.doubt | hi.doubt}
}

func (s span) middle() int64 { return int64(max(s.count-1, 0) / 2) }

func (s span) at(step int64) int64 { return s.lo + step*s.step }

// bytes is the size of f.
func (p *point) bytes(f *ir.Field) float64 {
	bytes := float64(f.Elem.Size())
	for _, axis := range f.Axes {
		bytes *= max(p.number(axis.Extent, 0), 0)
	}
	return bytes
}
