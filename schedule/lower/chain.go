package lower

import (
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/pass"
)

// maxChain bounds the statements in a chain, and with that the time to analyse it.
const maxChain = 24

// Link is a statement in the form in which it can be part of a chain: sweeps that follow each other through their rows.
type Link struct {
	// Buffers declares the second buffers that Body needs.
	Buffers []ir.Stmt
	// Body holds hazard-free sweeps, or a swap, or an if around such sweeps that reads no field.
	Body []ir.Stmt
}

// Links returns a link for each of the first statements of body, as far as they have one.
func (b *Builder) Links(body []ir.Stmt) []Link {
	var links []Link
	room := maxChain
	for _, s := range body {
		var link Link
		for _, part := range b.straight(s) {
			if _, declares := part.(*ir.Declare); declares {
				link.Buffers = append(link.Buffers, part)
			} else {
				link.Body = append(link.Body, part)
			}
		}
		if room -= len(link.Body); link.Body == nil || room < 0 || slices.ContainsFunc(Sweeps(link.Body), func(s *ir.Sweep) bool { return !byRows(s) }) {
			break
		}
		links = append(links, link)
	}
	return links
}

func (b *Builder) straight(s ir.Stmt) []ir.Stmt {
	switch s := s.(type) {
	case *ir.Swap:
		return []ir.Stmt{s}
	case *ir.Sweep:
		if b.hazardFree[s] {
			return []ir.Stmt{s}
		}
		if byRows(s) {
			return pass.Stage(s, b.Facts)
		}
	case *ir.Repeat:
		return pass.Straighten(s, b.Facts)
	case *ir.If:
		unfit := func(inner ir.Stmt) bool {
			sweep, ok := inner.(*ir.Sweep)
			return !ok || len(sweep.Ranges) == 0 || !AllHarmless(ir.Bounds(sweep.Ranges)...) || len(analysis.Hazards(sweep, b.Facts.Branch(s.Cond))) > 0
		}
		if len(s.Else) == 0 && AllHarmless(s.Cond) && !isFlag(s.Cond) && !slices.ContainsFunc(s.Then, unfit) {
			return []ir.Stmt{s}
		}
	}
	return nil
}

// isFlag reports whether cond may be the one that a swap changes.
func isFlag(cond *ir.Expr) bool {
	return cond.Op == ir.OpVar && cond.Var.Role == ir.Local
}

// Sweeps lists the sweeps of body, at any depth.
func Sweeps(body []ir.Stmt) []*ir.Sweep {
	var sweeps []*ir.Sweep
	for s := range ir.Statements(body) {
		if sweep, ok := s.(*ir.Sweep); ok {
			sweeps = append(sweeps, sweep)
		}
	}
	return sweeps
}

// byRows reports whether s passes through its fields in the order of their cells, so that it loses nothing by
// running a few values of its first index at a time. That rules out transposes, sums down columns and products of matrices.
func byRows(s *ir.Sweep) bool {
	if len(s.Stores) == 0 || s.Stores[0].Accumulate || pass.Box(s) < len(s.Ranges) || FindContraction(s) != nil {
		return false
	}
	if len(s.Ranges) == 0 {
		return true
	}
	first := s.Ranges[0].Index
	return !slices.ContainsFunc(append(analysis.Reads(s), analysis.Writes(s)...), func(a analysis.Access) bool {
		moves := slices.DeleteFunc(slices.Clone(a.Subs), func(sub *ir.Expr) bool { return !ir.Contains(sub, ir.IsIndex) })
		return len(moves) > 1 && !ir.Uses(moves[0], first) || ir.AnyNode(func(e *ir.Expr) bool { return e.Var == first }, ir.Bounds(a.Ranges)...)
	})
}

// Passing reports whether f is a scratch field that no statements of the kernel touch but those of body.
func (b *Builder) Passing(f *ir.Field, body []ir.Stmt) bool {
	users, scratch := b.scratchUsers[f]
	inside := slices.Collect(ir.Statements(body))
	return scratch && !slices.ContainsFunc(users, func(s ir.Stmt) bool { return !slices.Contains(inside, s) })
}

// scratchUsers lists for each scratch field of body the statements that themselves touch it.
func scratchUsers(body []ir.Stmt) map[*ir.Field][]ir.Stmt {
	users := map[*ir.Field][]ir.Stmt{}
	for s := range ir.Statements(body) {
		touched := analysis.Loaded(ir.ExprsOf(s)...)
		switch s := s.(type) {
		case *ir.Declare:
			if s.Scratch {
				users[s.Field] = nil
			}
		case *ir.Sweep, *ir.Call, *ir.Swap:
			effects := analysis.EffectsOf(s)
			touched = effects.Read
			maps.Copy(touched, effects.Written)
		}
		for f := range touched {
			if earlier, scratch := users[f]; scratch {
				users[f] = append(earlier, s)
			}
		}
	}
	return users
}

// chain offers the target the statements at the start of body, and returns how many it has lowered together.
func (b *Builder) chain(body []ir.Stmt) int {
	n := b.target.Chain(b, body)
	for _, s := range Sweeps(body[:n]) {
		b.check(s.Exprs()...)
	}
	return n
}
