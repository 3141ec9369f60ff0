package cfamily

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// vector prints an ordinary operation on the vectors of a CPU.
func (p *printer) vector(e *ir.Expr) code {
	if c, ok := p.operator(e); ok {
		if e.Op.IsComparison() && e.Type.Size() < 4 { // C gives signed lanes
			return cast(shapeOf(e).String(), c)
		}
		return c
	}
	x := e.Args[0]
	name := "sc_" + helperName(e.Op) + "_" + shapeOf(x).String()
	if e.Op == ir.OpConvert {
		name = "sc_" + e.Type.String() + "_of_" + shapeOf(x).String()
	}
	if y := e.Args[len(e.Args)-1]; y.Type != x.Type {
		name += "_" + shapeOf(y).String()
	}
	if _, ok := p.lookup(name); !ok {
		if e.Op == ir.OpConvert && (!x.Type.IsReal() || e.Type.IsReal()) {
			return atom("__builtin_convertvector(%s, %s)", p.expr(x), shapeOf(e))
		}
		p.generated[name] = p.laneByLane(name, e)
	}
	return p.call(name, e.Args...)
}

// laneByLane returns a helper that applies the scalar form of e's operation to each lane.
func (p *printer) laneByLane(name string, e *ir.Expr) string {
	inner := &printer{file: newFile(p.dialect, nil), plan: p.plan, fn: p.fn}
	i := &ir.Var{Name: "i", Type: ir.I32}
	inner.names.Declare(i)
	var params []string
	var lanes []*ir.Expr
	for n, arg := range e.Args {
		v := &ir.Var{Name: string(rune('x' + n)), Type: arg.Type, Lanes: e.Lanes}
		params = append(params, inner.declare(v))
		lanes = append(lanes, loop.Intrinsic(loop.Lane, v.Type, 0, v.Ref(), i.Ref()))
	}
	inner.open("SC_VECTOR %s %s(%s)", shapeOf(e), name, commas(params...))
	inner.line("%s result = {0};", shapeOf(e))
	inner.line("for (int i = 0; i < %d; i++) result[i] = %s;", e.Lanes, inner.expr(ir.New(e.Op, e.Type, lanes...)))
	inner.line("return result;")
	inner.close()
	return inner.text.String()
}

func (p *printer) intrinsic(e *ir.Expr) code {
	switch e.Intrinsic {
	case loop.Pack:
		return p.packed(e, p.list(e.Args))
	case loop.Iota:
		return p.packed(e, eachLane(e.Lanes, strconv.Itoa))
	}
	if p.target.IsGPU() && e.Intrinsic == loop.Broadcast {
		return p.packed(e, slices.Repeat(p.list(e.Args), e.Lanes))
	}
	if p.target.IsGPU() {
		return p.gpuIntrinsic(e)
	}
	switch e.Intrinsic {
	case loop.Broadcast:
		return p.helper("splat", shapeOf(e), e.Args...)
	case loop.Lane:
		return atom("%s[%s]", p.expr(e.Args[0]).atLeast(primary), p.expr(e.Args[1]))
	case loop.AnyLane:
		return p.helper("any", shapeOf(e.Args[0]), e.Args...)
	case loop.PackRuns:
		return p.packRuns(shapeOf(e), e.Args)
	case loop.Shuffle:
		return p.call("__builtin_shufflevector", e.Args...)
	case loop.StoreLanes, loop.Stream:
		return p.helper(string(e.Intrinsic), shapeOf(e.Args[1]), e.Args...)
	case loop.LoadLanes:
		return p.helper(string(e.Intrinsic), shapeOf(e), e.Args...)
	case loop.Prefetch, loop.PrefetchFar:
		return p.helper(string(e.Intrinsic), shape{elem: e.Args[0].Type}, e.Args...)
	case loop.ThreadLimit:
		return atom("ctx->threads")
	case loop.CacheBytes:
		return atom("ctx->cache_bytes[%s]", p.expr(ir.Plus(e.Args[0], -1)))
	case loop.Thread, loop.Threads:
		return atom("team.%s", e.Intrinsic)
	case loop.Rendezvous:
		return atom("sc_rendezvous(team)")
	}
	return p.call("sc_"+string(e.Intrinsic), e.Args...)
}

// packRuns joins runs of cells. Those of eight bytes are the lanes of one vector, which GCC builds best.
func (p *printer) packRuns(s shape, runs []*ir.Expr) code {
	half := shape{s.elem, s.lanes / 2}
	switch {
	case len(runs) == 1:
		return p.helper("load", s, runs...)
	case s.bytes() == 8*len(runs):
		pairs := eachLane(len(runs), func(i int) string { return p.call("sc_pair", runs[i]).text })
		return cast(s.String(), code{text: fmt.Sprintf(p.pack, shape{ir.F64, len(runs)}, commas(pairs...)), prec: unary})
	}
	return atom("__builtin_shufflevector(%s, %s, %s)", p.packRuns(half, runs[:len(runs)/2]), p.packRuns(half, runs[len(runs)/2:]), commas(eachLane(s.lanes, strconv.Itoa)...))
}

func (p *printer) packed(e *ir.Expr, lanes []string) code {
	return code{text: fmt.Sprintf(p.pack, p.typeName(shapeOf(e)), strings.Join(lanes, ", ")), prec: unary}
}

func eachLane(lanes int, f func(i int) string) []string {
	texts := make([]string, lanes)
	for i := range texts {
		texts[i] = f(i)
	}
	return texts
}
