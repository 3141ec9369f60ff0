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

// neighbours returns two or four loads, e among them, whose cells follow each other wherever no rule acts, as
// those of an interpolation do. It returns nil if there are none.
func (v *vectoriser) neighbours(e *ir.Expr) []*ir.Expr {
	if !v.indirect(e) || e.Type.Size() == 1 {
		return nil
	}
	beside, least, bare := map[int64]*ir.Expr{}, int64(0), ir.Rewrite(unruled)
	for _, other := range v.loads() {
		if other.Field != e.Field || v.done[other] != nil || subscripts(other)[0].Type != subscripts(e)[0].Type {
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
	var parted *ir.Expr
	offsets := [][]*ir.Expr{v.offsets(run[0])}
	for i, load := range run[1:] {
		differs := ir.New(ir.OpNe, first.Type, v.places(load), ir.New(ir.OpAdd, first.Type, first, v.number(first.Type, int64(i+1))))
		if offsets = append(offsets, v.offsets(load)); parted != nil {
			differs = ir.New(ir.OpOr, first.Type, parted, differs)
		}
		parted = differs
	}
	parts := make([]*ir.Expr, count)
	for p := range parts {
		var apart, together []*ir.Expr
		for lane := p * v.lanes / count; lane < (p+1)*v.lanes/count; lane++ {
			together = append(together, loop.Address(pointer, offsets[0][lane]))
			for i := range run {
				apart = append(apart, loop.At(pointer, offsets[i][lane]))
			}
		}
		t := pointer.Type
		parts[p] = ir.New(ir.OpSelect, t, anyLane(parted), loop.Intrinsic(loop.Pack, t, v.lanes, apart...), loop.Intrinsic(loop.PackRuns, t, v.lanes, together...))
	}
	return separated(parts)
}

func anyLane(mask *ir.Expr) *ir.Expr { return loop.Intrinsic(loop.AnyLane, ir.Bool, 0, mask) }
