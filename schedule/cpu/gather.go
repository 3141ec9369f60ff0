package cpu

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// maxNeighbours is the most cells that a lane gathers with one load.
const maxNeighbours = 4

// stripVectors is for how many vectors the offsets of up to maxStaged gathers are staged at a time.
const stripVectors = 8

// gathering loops over steps, and returns the loop that runs body. In each pass enter sets up a vectoriser, and first
// runs before any load. If blk gathers, a loop of its own stages the offsets of some passes ahead of them: in one
// chain with the loads and what follows, they would be too long for the processor to overlap the passes.
func (r *rows) gathering(b *lower.Block, blk *block, steps ir.Range, enter func(*lower.Block) *vectoriser, first, body func(*vectoriser)) *loop.For {
	gathers := slices.DeleteFunc(blk.survey.loads(), func(e *ir.Expr) bool { return !blk.survey.indirect(e) })
	if len(gathers) == 0 || len(gathers) > maxStaged || r.plain || blk.survey.reduces() {
		return b.Range(steps, func(b *lower.Block) {
			v := enter(b)
			first(v)
			body(v)
		})
	}
	var hot *loop.For
	span := ir.Mul(ir.Int(stripVectors), steps.Step)
	b.For("strip", steps.Lo, steps.Hi, span, func(b *lower.Block, start *ir.Expr) {
		some := ir.Range{Index: steps.Index, Lo: start, Hi: b.Let("strip_end", ir.Min(ir.Add(start, span), steps.Hi)), Step: steps.Step}
		staged := map[*ir.Expr]*ir.Expr{}
		for _, e := range gathers {
			cells := b.Array("offsets", inLane(subscripts(e)[0]).Type, stripVectors*blk.vectors*r.lanes, false)
			staged[e] = loop.VectorAt(cells, ir.Sub(steps.Index.Ref(), start), r.lanes)
		}
		b.Range(some, func(b *lower.Block) {
			v := enter(b)
			first(v)
			for i, offsets := range b.Values(ir.Rewriter(v.places).List(gathers)...) {
				b.Store(staged[gathers[i]].Args[0], staged[gathers[i]].Args[1], offsets)
			}
		})
		hot = b.Range(some, func(b *lower.Block) {
			v := enter(b)
			v.staged = staged
			body(v)
		})
	})
	return hot
}

// subscripts lists what the vectors compute of a load whose subscripts come from data.
func subscripts(load *ir.Expr) []*ir.Expr {
	if len(load.Args) == 1 && isWidened(load.Args[0]) {
		return load.Args[0].Args
	}
	return load.Args
}

// places returns the vector of the offsets of such a load.
func (v *vectoriser) places(load *ir.Expr) *ir.Expr {
	if v.staged[load] != nil {
		return v.staged[load]
	}
	subs := subscripts(load)
	all := v.of(subs[0])
	for axis, sub := range subs[1:] {
		all = ir.Add(ir.Mul(all, lower.Splat(load.Field.Axes[axis+1].Extent, v.lanes)), v.of(sub))
	}
	return all
}

// place returns one lane of [vectoriser.places].
func (v *vectoriser) place(load, lane *ir.Expr) *ir.Expr {
	all := v.places(load)
	if v.staged[load] != nil {
		return loop.At(all.Args[0], ir.Add(all.Args[1], lane))
	}
	return loop.Intrinsic(loop.Lane, all.Type, 0, all, lane)
}

// neighbours returns two or four loads, e among them, whose cells follow each other wherever no rule acts, as
// those of an interpolation do. It returns nil if there are none.
func (v *vectoriser) neighbours(e *ir.Expr) []*ir.Expr {
	if v.staged[e] == nil || e.Type.Size() == 1 {
		return nil
	}
	beside, least, bare := map[int64]*ir.Expr{}, int64(0), ir.Rewrite(unruled)
	for _, other := range v.loads() {
		if other.Field != e.Field || v.staged[other] == nil || v.done[other] != nil || subscripts(other)[0].Type != subscripts(e)[0].Type {
			continue
		}
		if d, ok := ir.Distance(bare(lower.Offset(e.Field, other.Args)), bare(lower.Offset(e.Field, e.Args))); ok {
			beside[d] = other
		}
	}
	for beside[0] = e; beside[least-1] != nil; {
		least--
	}
	for count := int64(min(maxNeighbours, v.lanes)); count > 1; count /= 2 {
		run := make([]*ir.Expr, count)
		for i := range count {
			run[i] = beside[least%count+i]
		}
		if !slices.Contains(run, nil) {
			return run
		}
	}
	return nil
}

// unruled returns what e most likely is, in I64 and with no rule. It only serves to compare subscripts.
func unruled(e *ir.Expr) *ir.Expr {
	n, constant := e.Int()
	switch {
	case !e.Type.IsInteger():
		return e
	case constant:
		return ir.Int(int64(int32(n)))
	case e.Op.IsRule() || e.Op == ir.OpConvert && e.Args[0].Type == ir.I64:
		return e.Args[0]
	}
	wide := *e
	wide.Type = ir.I64
	return &wide
}

// gatherRun returns the vectors of neighbours. Each lane takes its cells with one load, unless a rule has parted
// some lane's. Gather instructions take as long for each cell as that does for all.
func (v *vectoriser) gatherRun(run []*ir.Expr) []*ir.Expr {
	pointer, count := v.host.Pointer(run[0].Field).Ref(), len(run)
	first := v.places(run[0])
	parted := v.number(first.Type, 0)
	for i, load := range run[1:] {
		parted = ir.New(ir.OpOr, first.Type, parted, ir.New(ir.OpXor, first.Type, v.places(load), ir.Add(first, v.number(first.Type, int64(i+1)))))
	}
	parts, each := make([]*ir.Expr, count), v.lanes/count
	for p := range parts {
		parts[p] = v.block.Variable(run[0].Field.Name+"_runs", v.number(pointer.Type, 0)).Ref()
	}
	v.block.IfElse(anyLane(v.nonZero(parted)), func(b *lower.Block) {
		cells := b.Array("lanes", pointer.Type, count*v.lanes, false)
		b.For("lane", ir.Int(0), ir.Int(v.lanes), nil, func(b *lower.Block, lane *ir.Expr) {
			for i, load := range run {
				b.Store(cells, ir.Plus(ir.Mul(ir.Int(count), lane), i), loop.At(pointer, v.place(load, lane)))
			}
		})
		for p, part := range parts {
			b.Assign(part.Var, loop.VectorAt(cells, ir.Int(p*v.lanes), v.lanes))
		}
	}, func(b *lower.Block) {
		for p, part := range parts {
			starts := v.offsets(run[0])[p*each:][:each]
			for i, offset := range starts {
				starts[i] = loop.Address(pointer, offset)
			}
			b.Assign(part.Var, loop.Intrinsic(loop.PackRuns, pointer.Type, v.lanes, starts...))
		}
	})
	return separated(parts)
}

func anyLane(mask *ir.Expr) *ir.Expr { return loop.Intrinsic(loop.AnyLane, ir.Bool, 0, mask) }
