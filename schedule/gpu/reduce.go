package gpu

import (
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/lower"
)

const (
	// termsPerThread is the fewest terms of a reduction that are worth a thread.
	termsPerThread = 8
	// coalesced is how many threads must touch neighbouring cells to make full use of memory.
	coalesced = 32
	// unitThreads is how many threads keep a compute unit busy.
	unitThreads = 2048
	// fewestParts is the fewest work-groups for each point that are worth a second launch.
	fewestParts = 4
	// longShare is how many terms for each thread are worth it in any case.
	longShare = 256
)

// teams shares out a sweep with reductions: a team of threads in one work-group takes each point, or
// each part of a point's terms. The order of the terms depends on the sizes alone, so results repeat.
type teams struct {
	*Target
	sweep *ir.Sweep
	box   []ir.Range
	// alongTerms says that neighbouring threads take neighbouring terms, rather than neighbouring points.
	alongTerms   bool
	points, size *ir.Expr
}

// reduce lowers a sweep with reductions that threads can share, and reports whether s is one. The host
// chooses by the sizes between a thread for each point, a team for each, and several work-groups for each.
func (t *Target) reduce(b *lower.Builder, s *ir.Sweep) bool {
	ready := readyReductions(s)
	if len(ready) == 0 || pass.Box(s) < len(s.Ranges) {
		return false
	}
	m := t.newTeams(b, s, ready)
	terms := m.terms(ready)
	m.fit(b, terms)
	parts := ir.Div(ir.Min(ir.Div(terms, ir.Int(termsPerThread)), m.wanted()), m.size)
	split := ir.Any(ir.AtMost(ir.Int(fewestParts), parts), ir.All(ir.Less(ir.Int(1), parts), ir.Less(ir.Mul(ir.Int(longShare), m.size), terms)))
	if t.choices.Parts > 0 {
		parts, split = ir.Int(t.choices.Parts), ir.Truth(t.choices.Parts > 1)
	}
	b.IfElse(split, func(block *lower.Block) {
		m.inParts(b.In(block), ready, block.Let("parts", capped(1, parts)))
	}, func(block *lower.Block) {
		alone := ir.All(ir.Truth(len(s.Ranges) > 0), ir.Compare(ir.OpEq, m.size, ir.Int(1)))
		block.IfElse(alone, func(block *lower.Block) { t.pointwise(b.In(block), s) }, func(block *lower.Block) { m.whole(b.In(block)) })
	})
	return true
}

func (t *Target) newTeams(b *lower.Builder, s *ir.Sweep, ready []reduction) *teams {
	return &teams{Target: t, sweep: s, box: s.Ranges, alongTerms: alongTerms(s, ready), points: b.Setting("points", lower.Volume(s.Ranges))}
}

// alongTerms reports whether the terms of a point of s lie closer together in memory than its points do.
func alongTerms(s *ir.Sweep, ready []reduction) bool {
	if len(s.Ranges) == 0 {
		return true
	}
	byTerms, byPoints := 0, 0
	for _, r := range ready {
		reads := analysis.Reads(&ir.Sweep{Values: []*ir.Expr{r.Expr}})
		byTerms += contiguity(reads, r.Ranges[r.shared()-1].Index)
		byPoints += min(contiguity(reads, s.Ranges[len(s.Ranges)-1].Index), 1)
		if ir.Uses(r.Ranges[r.shared()-1].Lo, s.Ranges[len(s.Ranges)-1].Index) && contiguity(reads, s.Ranges[len(s.Ranges)-1].Index) == 0 {
			byPoints-- // each point has a segment of its own
		}
	}
	return byTerms > byPoints && byPoints < 0
}

// terms estimates how many terms the longest of the reductions has. Where that varies from point to
// point, it supposes that the points share out the largest field that is read.
func (m *teams) terms(ready []reduction) *ir.Expr {
	most := ir.Int(1)
	for _, r := range ready {
		box := r.Ranges[:r.shared()]
		known := !slices.ContainsFunc(ir.Bounds(box), func(e *ir.Expr) bool {
			return ir.Uses(e, ir.Indices(m.box)...) || !lower.AllHarmless(e)
		})
		if known {
			most = ir.Max(most, lower.Volume(box))
			continue
		}
		for e := range ir.Walk(r.Expr) {
			if e.Op == ir.OpLoad {
				most = ir.Max(most, ir.Div(e.Field.Cells(), m.points))
			}
		}
	}
	return most
}

// wanted is how many threads each point needs for the device to be full.
func (m *teams) wanted() *ir.Expr {
	threads := m.hardware.ComputeUnits * unitThreads
	if m.windowOf(m.sweep) != nil { // a thread does its points with far fewer instructions than teams would
		threads /= windowRows / 2
	}
	return ir.CeilDiv(ir.Int(threads), m.points)
}

// fit chooses the size of a team.
func (m *teams) fit(b *lower.Builder, terms *ir.Expr) {
	threads := ir.Int(m.groupThreads())
	size := ir.Min(m.wanted(), ir.Div(threads, ir.Min(m.points, ir.Int(coalesced))))
	if m.alongTerms {
		size = ir.Mul(ir.CeilDiv(m.wanted(), ir.Int(coalesced)), ir.Int(coalesced))
	}
	size = ir.Min(size, ir.Div(terms, ir.Int(termsPerThread)))
	if m.choices.Team > 0 {
		size = ir.Int(m.choices.Team)
	}
	m.size = b.Setting("team", ir.Between(size, ir.Int(1), threads))
}

// whole launches a kernel in which one team finishes each point.
func (m *teams) whole(b *lower.Builder) {
	m.launch(b, "reduce", "with a team of threads for each point", ir.Int(1), func(k *lower.Block, p *member) { p.finish(b, k, m.sweep) })
}

// inParts launches a kernel that reduces each part of each point's terms, and then one that joins the parts.
func (m *teams) inParts(b *lower.Builder, ready []reduction, parts *ir.Expr) {
	point := lower.Flatten(m.box)
	partials, joined := make([]*ir.Field, len(ready)), make([]*ir.Expr, len(ready))
	for i, r := range ready {
		partials[i] = &ir.Field{Name: "partial", Elem: r.Type, Axes: []ir.Axis{{Extent: m.points}, {Extent: parts}}}
		b.Emit(&loop.Alloc{Var: b.Pointer(partials[i]), Extents: partials[i].Extents()})
		part := &ir.Var{Name: "part", Type: ir.I64, Role: ir.Index}
		joined[i] = r.With(partials[i].At(point, part.Ref()))
		joined[i].Ranges = []ir.Range{{Index: part, Lo: ir.Int(0), Hi: parts}}
	}
	m.launch(b, "reduce_part", "for one part of its terms in each work-group", parts, func(k *lower.Block, p *member) {
		values := p.combine(k, ready)
		k.If(p.leads(), func(k *lower.Block) {
			for i, f := range partials {
				k.Store(b.Pointer(f).Ref(), lower.Offset(f, []*ir.Expr{p.point, p.part}), values[i])
			}
		})
	})
	rest := *m
	rest.sweep, rest.alongTerms = replace(m.sweep, ready, joined), true
	rest.size = ir.Int(m.groupThreads())
	rest.whole(b)
	for range partials {
		b.Emit(&loop.Release{})
	}
}

// launch queues a kernel with a team for each of so many parts of each point, and returns its nest.
func (m *teams) launch(b *lower.Builder, verb, how string, parts *ir.Expr, body func(*lower.Block, *member)) loop.Nest {
	threads := m.groupThreads()
	perGroup := b.Let("teams", ir.Div(ir.Int(threads), m.size))
	groups := b.Let("groups", ir.CeilDiv(m.points, perGroup))
	k := b.NewBlock()
	k.Reducer = m.lightReducer()
	p := &member{threads: threads, alongTerms: m.alongTerms, size: m.size, pitch: ir.Int(1), part: ir.Int(0), workers: ir.Mul(parts, m.size)}
	p.thread = k.Let("thread", wide(threadID()))
	team, rank := divide(ir.U32, p.thread, m.size)
	if !m.alongTerms {
		rank, team = divide(ir.U32, p.thread, perGroup)
		p.pitch = perGroup
	}
	place := k.Values(team, rank)
	team, p.rank = k.Let("team_number", place[0]), k.Let("rank", place[1])
	if !parts.Is(1) {
		p.part = k.Let("part", wide(groupID(1)))
	}
	eachGroup(k, 0, groups, accumulates(m.sweep), func(k *lower.Block, group *ir.Expr) {
		p.point = k.Let("point", ir.Add(ir.Mul(group, perGroup), team))
		p.active = k.Let("active", ir.All(ir.Less(team, perGroup), ir.Less(p.rank, m.size), ir.Less(p.point, m.points)))
		define(k, m.box, pointAt(m.box, p.point))
		body(k, p)
	})
	k.Stmts = append(p.arrays, k.Stmts...)
	f := kernel(b, nameOf(verb, m.sweep), fmt.Sprintf("The sweep at line %d, %s.", m.sweep.Pos.Line, how), k, threads)
	b.Launch(f, [3]*ir.Expr{capped(0, groups), parts}, nil)
	nest := loop.Nest{Sweep: m.sweep, Func: f, Hot: f.Body, Points: 1, Pass: &loop.Pass{}}
	b.Describe(nest)
	return nest
}

// member is one thread of a team.
type member struct {
	threads int // in the work-group
	// The team has size threads, whose numbers in the work-group are pitch apart. This is the one of that rank.
	size, pitch, thread, rank *ir.Expr
	// The team takes one part of a point, all of whose parts have workers threads.
	point, part, workers *ir.Expr
	active               *ir.Expr
	alongTerms           bool

	arrays []loop.Stmt // shared ones, which belong at the top of the kernel
}

func (p *member) leads() *ir.Expr { return ir.All(p.active, ir.Compare(ir.OpEq, p.rank, ir.Int(0))) }

// finish has the team compute the reductions of its point of s, and its leader the rest.
func (p *member) finish(b *lower.Builder, k *lower.Block, s *ir.Sweep) {
	for ready := readyReductions(s); len(ready) > 0; ready = readyReductions(s) {
		s = replace(s, ready, p.combine(k, ready))
	}
	k.If(p.leads(), func(k *lower.Block) { k.Point(s, writer(b)) })
}

// combine returns the values that the reductions have over the team's part of their terms.
func (p *member) combine(k *lower.Block, ready []reduction) []*ir.Expr {
	own := make([]*ir.Expr, len(ready))
	for first, r := range ready {
		if own[first] != nil {
			continue
		}
		// Those with the same condition are computed together, so that they share one pass over their terms.
		var totals []*ir.Var
		var shares []*ir.Expr
		for i, other := range ready {
			if ir.Equal(other.when, r.when) {
				total := k.Variable("own", ir.Identity(other.Op, other.Type))
				own[i], totals = total.Ref(), append(totals, total)
				shares = append(shares, other.share(ir.Add(ir.Mul(p.part, p.size), p.rank), p.workers, p.alongTerms))
			}
		}
		k.If(ir.All(p.active, r.when), func(k *lower.Block) {
			for i, value := range k.Values(shares...) {
				k.Assign(totals[i], value)
			}
		})
	}
	for i, r := range ready {
		own[i] = p.join(k, r.Op, own[i])
	}
	return own
}

// join returns the reduction op of value over the team, by a tree in shared memory.
func (p *member) join(k *lower.Block, op ir.Op, value *ir.Expr) *ir.Expr {
	cells := p.array(value.Type)
	k.Store(cells, p.thread, value)
	barrier(k)
	levels := 0
	for 1<<levels < p.threads {
		levels++
	}
	k.For("level", ir.Int(0), ir.Int(levels), nil, func(k *lower.Block, level *ir.Expr) {
		half := k.Let("apart", ir.New(ir.OpShl, ir.I64, ir.Int(1), level))
		k.If(ir.All(p.active, ir.Less(p.rank, half), ir.Less(ir.Add(p.rank, half), p.size)), func(k *lower.Block) {
			other := loop.At(cells, ir.Add(p.thread, ir.Mul(half, p.pitch)))
			k.Store(cells, p.thread, ir.New(op.Combiner(), value.Type, loop.At(cells, p.thread), other))
		})
		barrier(k)
	}).Down = true
	total := k.Let("total", loop.At(cells, ir.Sub(p.thread, ir.Mul(p.rank, p.pitch))))
	barrier(k)
	return total
}

// array returns the shared array with a cell of type t for each thread.
func (p *member) array(t ir.Type) *ir.Expr {
	for _, s := range p.arrays {
		if v := loop.Defined(s); v.Type == t {
			return v.Ref()
		}
	}
	v := &ir.Var{Name: "partials", Type: t, Role: ir.Pointer}
	p.arrays = append(p.arrays, &loop.Array{Var: v, Len: p.threads, Shared: true})
	return v.Ref()
}

// contiguity is the number of accesses that index moves along their field's last axis alone, less the
// number that it moves along another.
func contiguity(accesses []analysis.Access, index *ir.Var) int {
	score := 0
	for _, a := range accesses {
		switch i := slices.IndexFunc(a.Subs, func(sub *ir.Expr) bool { return ir.Uses(sub, index) }); {
		case i < 0:
		case i == len(a.Subs)-1 || lower.Stride(a.Field, i).Is(2): // the parts of a complex cell
			score++
		default:
			score--
		}
	}
	return score
}
