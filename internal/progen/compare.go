package progen

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir"
)

// How far a real may be off, relative to the largest in its field or to 1, in a kernel that computes
// only in double precision and in one that does not.
const (
	doubleTolerance = 1e-11
	singleTolerance = 1e-4
)

// Compare says how the fields of got differ from those of want by more than rounding, or returns nil.
func Compare(got, want Inputs) error {
	tolerance := doubleTolerance
	if usesType(want.Kernel, func(t ir.Type) bool { return t.Part() == ir.F32 }) {
		tolerance = singleTolerance
	}
	for i, p := range want.Kernel.Params {
		if p.Field == nil {
			continue
		}
		t := p.Field.Elem
		g, w := &ir.Cells{Elem: t, Bytes: got.Args[i].Cells}, &ir.Cells{Elem: t, Bytes: want.Args[i].Cells}
		if wrong := differences(g, w, tolerance); len(wrong) > 0 {
			first, last := wrong[0], wrong[len(wrong)-1]
			return fmt.Errorf("%s%v is %s, want %s; %d of %d cells differ, up to %v", p.Name(), want.subscripts(p.Field, first),
				g.Get(first).Format(t), w.Get(first).Format(t), len(wrong), w.Len(), want.subscripts(p.Field, last))
		}
	}
	return nil
}

func differences(got, want *ir.Cells, tolerance float64) (wrong []int64) {
	scale := 1.0
	for i := range want.Len() {
		if v := want.Get(i); math.Hypot(v.Re, v.Im) < math.Inf(1) {
			scale = max(scale, math.Hypot(v.Re, v.Im))
		}
	}
	near := func(a, b float64) bool {
		return a == b || math.Abs(a-b) <= tolerance*scale || math.IsNaN(a) && math.IsNaN(b)
	}
	for i := range want.Len() {
		if g, w := got.Get(i), want.Get(i); g.Int != w.Int || !near(g.Re, w.Re) || !near(g.Im, w.Im) {
			wrong = append(wrong, i)
		}
	}
	return wrong
}

func (in Inputs) subscripts(f *ir.Field, cell int64) []int64 {
	subs := make([]int64, len(f.Axes))
	for axis, a := range slices.Backward(f.Axes) {
		n := in.eval(a.Extent)
		subs[axis], cell = cell%n, cell/n
	}
	return subs
}

// Shrink drops statements and blocks from source, and unwraps blocks, for as long as it still fails.
func Shrink(source string, fails func(source string) bool) string {
	lines := strings.Split(source, "\n")
	for i := len(lines) - 1; i >= 0; i-- {
		if strings.HasPrefix(strings.TrimSpace(lines[i]), "}") {
			continue
		}
		end := blockEnd(lines, i)
		tries := [][]string{slices.Concat(lines[:i], lines[end+1:])}
		if end > i {
			tries = append(tries, slices.Concat(lines[:i], lines[i+1:end], lines[end+1:]))
		}
		if at := slices.IndexFunc(tries, func(try []string) bool { return fails(strings.Join(try, "\n")) }); at >= 0 {
			lines = tries[at]
		}
	}
	return strings.Join(lines, "\n")
}

// blockEnd is the line that closes the block that line start opens, or start itself.
func blockEnd(lines []string, start int) int {
	open := 0
	for i := start; i < len(lines); i++ {
		if open += strings.Count(lines[i], "{") - strings.Count(lines[i], "}"); open <= 0 {
			return i
		}
	}
	return start
}
