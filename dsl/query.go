package dsl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir"
)

// StatementRanges gives the ranges of one statement's indices.
type StatementRanges struct {
	Pos ir.Pos
	// Text spells them as a forall would, as in "y in 1..Y-1, x in 1..X-1".
	Text string
}

func (r StatementRanges) String() string { return r.Pos.String() + ": " + r.Text }

// Ranges lists the ranges, written and inferred, of each forall, assignment and reduction in the file's
// kernels, in source order. A reduction in a func appears once for each different range that it gets.
func Ranges(p *Program) []StatementRanges {
	var all []StatementRanges
	for _, k := range p.Kernels {
		for s := range ir.Statements(k.Body) {
			all = append(all, rangesOf(s)...)
		}
	}
	return all
}

// Statement is a statement of the source and what it became.
type Statement struct {
	Start, End ir.Pos
	Kernel     *ir.Kernel
	IR         ir.Stmt
}

// StatementAt returns the innermost statement of a kernel that holds pos. A forall counts as one statement.
func (p *Program) StatementAt(pos ir.Pos) (Statement, bool) {
	for _, s := range p.statements { // each comes after those inside it
		if comparePos(s.Start, pos) <= 0 && comparePos(pos, s.End) <= 0 {
			return s, true
		}
	}
	return Statement{}, false
}

// Definition returns where the name that starts at pos is declared.
func (p *Program) Definition(pos ir.Pos) (ir.Pos, bool) {
	declared := p.references[pos]
	return declared, declared.Line > 0
}

// Ranges is the function [Ranges] for s alone, without the statements nested in it.
func (s Statement) Ranges() []StatementRanges { return rangesOf(s.IR) }

func rangesOf(s ir.Stmt) []StatementRanges {
	var all []StatementRanges
	add := func(pos ir.Pos, prefix string, ranges []ir.Range) {
		texts := make([]string, len(ranges))
		for i, r := range ranges {
			texts[i] = fmt.Sprintf("%s in %s..%s", r.Index.Name, spellBound(r.Lo), spellBound(r.Hi))
			if r.Step != nil {
				texts[i] += " step " + spellBound(r.Step)
			}
		}
		if entry := (StatementRanges{pos, prefix + strings.Join(texts, ", ")}); len(ranges) > 0 && !slices.Contains(all, entry) {
			all = append(all, entry)
		}
	}
	if sweep, ok := s.(*ir.Sweep); ok {
		add(sweep.Pos, "", sweep.Ranges)
		for _, st := range sweep.Stores {
			add(st.Pos, "", st.Ranges)
		}
	}
	for e := range ir.Walk(ir.ExprsOf(s)...) {
		if e.Op.IsReduction() && e.Pos.Line > 0 {
			add(e.Pos, e.Op.String()+" for ", e.Ranges)
		}
	}
	slices.SortStableFunc(all, func(a, b StatementRanges) int { return comparePos(a.Pos, b.Pos) })
	return all
}

var tight = strings.NewReplacer(" + ", "+", " - ", "-", " * ", "*")

func spellBound(e *ir.Expr) string { return tight.Replace(e.String()) }
