package ckernel

import (
	"maps"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
)

// lifetimes records how a kernel uses the fields that stand for its scalars.
type lifetimes struct {
	read map[*ir.Field]bool
	// carried holds those that are read where their block has not yet assigned them.
	carried map[*ir.Field]bool
	// final holds those that are assigned outside every loop.
	final map[*ir.Field]bool
}

// temporaries returns the scalars that only pass values between the statements of one block.
// A scalar of the file that is never read, or is assigned outside the loops, is a result instead.
func temporaries(steps []step, params []ir.Param, locals []*ir.Field) map[*ir.Field]bool {
	l := lifetimes{map[*ir.Field]bool{}, map[*ir.Field]bool{}, map[*ir.Field]bool{}}
	l.block(steps, false)
	temporary := map[*ir.Field]bool{}
	for _, f := range locals {
		temporary[f] = !l.carried[f]
	}
	for _, p := range params {
		if f := p.Field; f != nil && f.Axes == nil {
			temporary[f] = l.read[f] && !l.carried[f] && !l.final[f]
		}
	}
	return temporary
}

func (l lifetimes) block(steps []step, inLoop bool) {
	for run := range straightRuns(steps) {
		switch s := run[0].(type) {
		case loop:
			l.use(nil, s.Lo, s.Hi, s.Step)
			l.block(s.body, true)
			continue
		case branch:
			if !isStraight(s) {
				l.use(nil, s.cond)
				l.block(s.then, inLoop)
				l.block(s.otherwise, inLoop)
				continue
			}
		}
		l.straight(run, map[*ir.Field]bool{}, inLoop)
	}
}

// straight follows steps that hold no loop, adding to set the fields that they are sure to assign.
func (l lifetimes) straight(steps []step, set map[*ir.Field]bool, inLoop bool) {
	for _, s := range steps {
		switch s := s.(type) {
		case assignment:
			l.use(set, append([]*ir.Expr{s.value}, s.cell.Args...)...)
			set[s.cell.Field] = true
			l.final[s.cell.Field] = l.final[s.cell.Field] || !inLoop
		case branch:
			l.use(set, s.cond)
			then, otherwise := maps.Clone(set), maps.Clone(set)
			l.straight(s.then, then, inLoop)
			l.straight(s.otherwise, otherwise, inLoop)
			for f := range then {
				if otherwise[f] {
					set[f] = true
				}
			}
		}
	}
}

func (l lifetimes) use(set map[*ir.Field]bool, exprs ...*ir.Expr) {
	for f := range analysis.Loaded(exprs...) {
		l.read[f] = true
		l.carried[f] = l.carried[f] || !set[f]
	}
}
