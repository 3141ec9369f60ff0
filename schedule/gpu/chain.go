package gpu

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule/lower"
)

// fewestMembers is the smallest team that reads a row without wasting most of each line.
const fewestMembers = 4

// Chain implements [lower.Target].
func (t *Target) Chain(b *lower.Builder, body []ir.Stmt) int {
	if n := t.chainRows(b, body); n > 0 {
		return n
	}
	return t.twinBlock(b, body)
}

// chainRows joins a sweep that reduces each row to those after it that keep to the same
// rows, such as one that scales them. A team takes a row through all of them, and finds it in the cache after the first.
func (t *Target) chainRows(b *lower.Builder, body []ir.Stmt) int {
	if t.choices.Chaining == lower.Off || t.plain && t.choices.Chaining == lower.Auto {
		return 0
	}
	sweeps := sameRows(b, body)
	if len(sweeps) < 2 {
		return 0
	}
	first := sweeps[0]
	ready := readyReductions(first)
	if !alongTerms(first, ready) {
		return 0
	}
	apart := func(block *lower.Block) {
		for _, s := range sweeps {
			t.Sweep(b.In(block), s)
		}
	}
	b.Note(first.Pos, "this sweep is one of %d that share a pass over memory", len(sweeps))
	b.If(lower.NonEmpty(first.Ranges), func(block *lower.Block) {
		m := t.newTeams(b.In(block), first, ready)
		size := ir.Between(ir.Div(m.terms(ready), ir.Int(termsPerThread)), ir.Int(1), ir.Int(t.groupThreads()))
		size = ir.Select(ir.Less(size, ir.Int(coalesced)), size, ir.Mul(ir.Div(size, ir.Int(coalesced)), ir.Int(coalesced)))
		if t.choices.Team > 0 {
			size = ir.Int(min(t.choices.Team, t.groupThreads()))
		}
		m.size = b.In(block).Setting("team", size)
		// Long rows that are few need several work-groups each.
		busy := ir.Any(ir.AtMost(ir.Int(t.hardware.ComputeUnits), m.points), ir.AtMost(m.terms(ready), ir.Mul(ir.Int(fewestParts*termsPerThread), m.size)))
		block.IfElse(ir.Any(ir.Truth(t.choices.Chaining == lower.On), ir.All(busy, ir.AtMost(ir.Int(fewestMembers), m.size))),
			func(block *lower.Block) { m.chain(b.In(block), sweeps) }, apart)
	})
	return len(sweeps)
}

// sameRows returns the first sweeps of body that start with the ranges of the first, which has reductions, and
// that keep to their own rows of the fields that any of them writes. They are all in terms of the first one's indices.
func sameRows(b *lower.Builder, body []ir.Stmt) []*ir.Sweep {
	first, ok := body[0].(*ir.Sweep)
	if !ok || len(first.Ranges) == 0 || len(readyReductions(first)) == 0 {
		return nil
	}
	var sweeps []*ir.Sweep
	rows, accesses, written := first.Ranges, map[*ir.Field][]analysis.Access{}, map[*ir.Field]bool{}
	for i, link := range b.Links(body) {
		s, ok := body[i].(*ir.Sweep)
		if !ok || link.Body[0] != body[i] || len(s.Ranges) < len(rows) || !slices.EqualFunc(ir.Bounds(s.Ranges[:len(rows)]), ir.Bounds(rows), ir.Equal) ||
			len(s.Ranges) > len(rows) && hasReduction(s.Exprs()...) {
			break
		}
		indices := map[*ir.Var]*ir.Expr{}
		for i, r := range rows {
			indices[s.Ranges[i].Index] = r.Index.Ref()
		}
		s = ir.Substitute(indices).Sweep(s)
		copy(s.Ranges, rows)
		shares := i == 0
		for _, a := range analysis.Reads(s) {
			shares = shares || written[a.Field]
		}
		maps.Copy(written, analysis.EffectsOf(s).Written)
		for _, a := range append(analysis.Writes(s), analysis.Reads(s)...) {
			accesses[a.Field] = append(accesses[a.Field], a)
		}
		for f := range written {
			shares = shares && !slices.ContainsFunc(rows, func(r ir.Range) bool { return !keepsTo(accesses[f], r.Index) })
		}
		if !shares {
			break
		}
		sweeps = append(sweeps, s)
	}
	return sweeps
}

// chain launches a kernel in which one team takes each row through the sweeps.
func (m *teams) chain(b *lower.Builder, sweeps []*ir.Sweep) {
	first := m.launch(b, "rows", "and those after it, with a team of threads for each row", ir.Int(1), func(k *lower.Block, p *member) {
		for _, s := range sweeps {
			if along := s.Ranges[len(m.box):]; len(along) == 0 {
				p.finish(b, k, s)
			} else {
				k.Ranges(along[:len(along)-1], func(k *lower.Block) { p.sweepRow(b, k, s) })
			}
			fullBarrier(k)
		}
	})
	for _, s := range sweeps[1:] {
		b.Describe(loop.Nest{Sweep: s, Func: first.Func, Pass: first.Pass})
	}
}

// sweepRow has the team run the points of s along its last range.
func (p *member) sweepRow(b *lower.Builder, k *lower.Block, s *ir.Sweep) {
	row := s.Ranges[len(s.Ranges)-1]
	row.Lo, row.Step = ir.Add(row.Lo, p.rank), p.size
	k.If(ir.All(p.active, ir.Less(row.Lo, row.Hi)), func(k *lower.Block) {
		for _, st := range s.Stores {
			if s.Mask == nil && st.Guard == nil {
				k.Hoist([]*ir.Expr{st.Value}, row.Index)
			}
		}
		k.Range(row, func(k *lower.Block) { k.Point(s, writer(b)) }).Unroll = termsPerThread
	})
}
