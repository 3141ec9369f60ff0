package lower

import (
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// adjoined returns a block that does what body does, and in which as little as possible stands between sweeps
// and loops. The declarations, lets and asserts that read no field go ahead of those.
func (b *Builder) adjoined(body []ir.Stmt) []ir.Stmt {
	var result, held []ir.Stmt
	for _, s := range b.opened(body) {
		switch s := s.(type) {
		case *ir.Sweep, *ir.Swap:
			held = append(held, s)
			continue
		case *ir.Repeat:
			if s.Count().Op == ir.OpConst && len(Sweeps(s.Body)) == len(s.Body) {
				held = append(held, s)
				continue
			}
		case *ir.Declare, *ir.Let, *ir.Assert:
			if !analysis.ReadsField(ir.ExprsOf(s)...) {
				result = append(result, s)
				continue
			}
		}
		result, held = append(append(result, held...), s), nil
	}
	return append(result, held...)
}

// opened returns body with its one if cut in three, so that the sweeps at either end of it can join those outside,
// as restriction and prolongation join the smoothers around a recursive call. Its fields are declared
// outside, and are empty unless its condition holds.
func (b *Builder) opened(body []ir.Stmt) []ir.Stmt {
	isIf := func(s ir.Stmt) bool { _, ok := s.(*ir.If); return ok }
	at := slices.IndexFunc(body, isIf)
	if at < 0 || slices.ContainsFunc(body[at+1:], isIf) || len(Sweeps(body)) == len(Sweeps(body[at:at+1])) {
		return body
	}
	branch := body[at].(*ir.If)
	if len(branch.Else) > 0 || !AllHarmless(branch.Cond) || isFlag(branch.Cond) {
		return body
	}
	var declares, rest []ir.Stmt
	for _, s := range branch.Then {
		switch s := s.(type) {
		case *ir.Let, *ir.Assert:
			return body
		case *ir.Declare:
			if !AllHarmless(s.Field.Extents()...) {
				return body
			}
			declares = append(declares, s)
		default:
			rest = append(rest, s)
		}
	}
	isOther := func(s ir.Stmt) bool { _, ok := s.(*ir.Sweep); return !ok }
	from, to := slices.IndexFunc(rest, isOther), len(rest)
	for to > max(from, 0) && !isOther(rest[to-1]) {
		to--
	}
	if from < 0 || from == 0 && to == len(rest) {
		return body
	}
	for i, s := range declares {
		d := s.(*ir.Declare)
		axes := slices.Clone(d.Field.Axes)
		for a := range axes {
			axes[a].Extent = ir.Select(branch.Cond, axes[a].Extent, ir.Int(0))
		}
		declares[i] = &ir.Declare{Field: b.View(d.Field, axes), Scratch: d.Scratch}
	}
	for _, part := range [][]ir.Stmt{rest[:from], rest[from:to], rest[to:]} {
		if len(part) > 0 {
			declares = append(declares, &ir.If{Cond: branch.Cond, Then: part, Pos: branch.Pos})
		}
	}
	return slices.Concat(body[:at], declares, body[at+1:])
}
