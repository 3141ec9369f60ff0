package progen

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/stencilc/stencilc/internal/lists"
)

// Flows makes long chains of simple sweeps through local fields, loops, branches and calls. What matters
// in them is which cells are written before which are read, as it does to fusion and to the reuse of storage.
func Flows() *rapid.Generator[string] {
	return rapid.Custom(func(t *rapid.T) string {
		f := &flow{writer: &writer{t: t}}
		f.program()
		return f.source()
	})
}

type flow struct {
	*writer
	sizes []string
	// fields are in scope, the latest to be declared or written last.
	fields []field
	// steps are integers from 0 to 3, and levels are real lets.
	steps, levels []string
	callee        string
}

func (f *flow) program() {
	f.sizes = pick(f.writer, []string{"X"}, []string{"X"}, []string{"Y", "X"})
	if f.oneIn(3) {
		f.kernel("stage", 2, f.between(1, 3))
		f.callee = "stage"
	}
	f.kernel("main", f.between(2, 3), f.between(2, 6))
}

func (f *flow) kernel(name string, fields, statements int) {
	f.fields, f.steps, f.levels = nil, []string{"(n % 4)"}, nil
	for range fields {
		f.fields = append(f.fields, f.field("a"))
	}
	f.block(fmt.Sprintf("kernel %s(%s, n: i64)", name, list(lists.Map(f.fields, field.String))), func() { f.statements(statements, 2) })
}

func (f *flow) field(prefix string) field {
	rule := f.either("", "", "", f.either(rules...))
	return field{name: f.fresh(prefix), elem: "f64", axes: lists.Map(f.sizes, func(size string) axis { return axis{size: size, rule: rule} })}
}

// statements writes a block, which ends by leaving a trace of its locals in an outer field.
func (f *flow) statements(n, depth int) {
	outer, steps, levels := slices.Clone(f.fields), f.steps, f.levels
	for range n {
		f.statement(depth)
	}
	if len(f.fields) > len(outer) {
		f.sweep(pick(f.writer, outer...))
	}
	f.fields, f.steps, f.levels = outer, steps, levels
}

func (f *flow) statement(depth int) {
	inner := func() { f.statements(f.between(1, 3), depth-1) }
	switch choice := f.below(16); {
	case choice < 5:
		local := f.field("t")
		f.line("var %s", local)
		if !f.oneIn(4) {
			f.sweep(local)
		}
		f.touch(local)
	case choice == 5:
		level := f.fresh("level")
		f.line("let %s = %s", level, f.either(f.cell(f.recent()), f.total(f.recent())))
		f.levels = append(slices.Clip(f.levels), level)
	case choice < 8 && f.callee != "":
		first := f.below(len(f.fields))
		second := (first + 1 + f.below(len(f.fields)-1)) % len(f.fields)
		f.line("%s(%s, %s, %s)", f.callee, f.fields[first].name, f.fields[second].name, f.either(f.steps...))
	case choice < 12 || depth == 0:
		f.sweep(pick(f.writer, f.fields...))
	case choice < 15:
		t, steps := f.fresh("s"), f.steps
		f.steps = append(slices.Clip(steps), t)
		f.block("repeat "+t+" in "+f.either("0..3", "0..2", "0..4 step -1", "0.."+f.either(steps...)), inner)
		if f.steps = steps; f.oneIn(8) {
			f.extend(" until " + t + " == n % 3")
		}
	default:
		if f.block("if "+f.either(f.steps...)+f.either(" > 0", " % 2 == 0"), inner); f.oneIn(2) {
			f.otherwise(inner)
		}
	}
}

func (f *flow) touch(written field) {
	f.fields = append(slices.DeleteFunc(slices.Clone(f.fields), func(other field) bool { return other.name == written.name }), written)
}

func (f *flow) recent() field {
	return pick(f.writer, f.fields[len(f.fields)-1], pick(f.writer, f.fields...))
}

func (f *flow) indices() []string { return lists.Map(f.sizes, strings.ToLower) }

func (f *flow) cell(of field) string {
	return of.at(lists.Map(of.axes, func(a axis) string { return f.either("0", a.size+"-1", "div("+a.size+", 2)") }))
}

func (f *flow) total(of field) string {
	indices := lists.Map(f.sizes, func(string) string { return f.fresh("k") })
	return fmt.Sprintf("sum(%s for %s) / sqrt(1 + %s)", of.at(indices), list(indices), strings.Join(f.sizes, "*"))
}

// value mixes cells that are at most one place away.
func (f *flow) value() string {
	terms := make([]string, f.between(1, 3))
	for i := range terms {
		of := f.recent()
		terms[i] = of.at(lists.Map(f.indices(), func(x string) string { return plus(x, pick(f.writer, 0, 0, 0, -1, 1)) }))
		if f.oneIn(12) {
			terms[i] = f.either(slices.Concat(f.levels, f.steps, []string{f.cell(of), f.total(of)})...)
		}
		if len(terms) > 1 {
			terms[i] = f.either("0.5", "-0.25", "0.375") + " * " + terms[i]
		}
	}
	return strings.Join(terms, " + ")
}

// sweep writes all of target, a box of it that may move with a counter, or a face.
func (f *flow) sweep(target field) {
	defer f.touch(target)
	subs, operator := f.indices(), f.either("=", "=", "=", "=", "=", "+=")
	switch choice := f.below(12); {
	case choice == 0:
		from, at := slices.Clone(subs), f.below(len(subs))
		subs[at], from[at] = f.either("0", f.sizes[at]+"-1"), f.either("0", "div("+f.sizes[at]+", 2)")
		f.line("%s %s %s", target.at(subs), operator, f.recent().at(from))
	case choice == 1:
		subs[0] = plus(subs[0], pick(f.writer, -1, 1))
		f.line("%s = %s", target.at(subs), f.value())
	case choice < 8:
		f.line("%s %s %s", target.at(subs), operator, f.value())
	default:
		f.forall(target, operator)
	}
}

func (f *flow) forall(target field, operator string) {
	heads := lists.Map(f.sizes, func(size string) string {
		x, moving := strings.ToLower(size), f.either(f.steps...)
		return f.either(x, x+" in "+f.either("1", "2", "1+"+moving)+".."+size+f.either("-1", "-2", "-1-"+moving)+f.either("", "", "", " step 2"))
	})
	mask := f.either("", "", "", " if x % 3 != 0", " if (x + "+f.either(f.steps...)+") % 2 == 0", " if "+f.either(f.steps...)+" != 1")
	f.block("forall "+list(heads)+mask, func() {
		other, late := pick(f.writer, f.fields...), f.fresh("v")
		both := other.name != target.name && f.oneIn(2)
		if both {
			f.line("let %s = %s", late, f.value())
		}
		f.line("%s %s %s", target.at(f.indices()), operator, f.value())
		if both {
			f.line("%s = %s", other.at(f.indices()), late)
		}
	})
}
