package store

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir"
)

// longLoop is the count past which the length of a loop no longer matters to its schedule.
const longLoop = 32

// Axis is a number that the best schedule may depend on: a size, or an integer scalar that says how much work there is.
type Axis struct {
	Name string `json:"name"`
	// Count says that it only counts the passes of loops.
	Count bool `json:"count,omitempty"`
}

// Shape holds a call's number for each of its kernel's [Axes].
type Shape []int64

// Axes lists the sizes of k, and then its integer scalars that reach an extent, a range, a branch or a call.
func Axes(k *ir.Kernel) []Axis {
	axes, _ := axesOf(k)
	return axes
}

// ShapeOf returns the shape of a call of k.
func ShapeOf(k *ir.Kernel, values map[*ir.Var]ir.Value) Shape {
	_, vars := axesOf(k)
	shape := make(Shape, len(vars))
	for i, v := range vars {
		shape[i] = values[v].Int
	}
	return shape
}

func axesOf(k *ir.Kernel) (axes []Axis, vars []*ir.Var) {
	for _, size := range k.Sizes {
		axes, vars = append(axes, Axis{Name: size.Name}), append(vars, size)
	}
	var extents, control []*ir.Expr
	for _, p := range k.Params {
		if p.Field != nil {
			extents = append(extents, p.Field.Extents()...)
		}
	}
	for s := range ir.Statements(k.Body) {
		if sweep, ok := s.(*ir.Sweep); ok {
			extents = append(extents, ir.Bounds(sweep.Ranges)...)
		} else {
			control = append(control, ir.ExprsOf(s)...)
		}
	}
	for _, p := range k.Params {
		uses := func(e *ir.Expr) bool { return e != nil && ir.Uses(e, p.Scalar) }
		if p.Scalar == nil || !p.Scalar.Type.IsInteger() {
			continue
		}
		if spans := slices.ContainsFunc(extents, uses); spans || slices.ContainsFunc(control, uses) {
			axes, vars = append(axes, Axis{p.Name(), !spans}), append(vars, p.Scalar)
		}
	}
	return axes, vars
}

// Spell writes a shape as in "Y=512 X=512 steps=32".
func (s Shape) Spell(axes []Axis) string {
	words := make([]string, len(s))
	for i, n := range s {
		words[i] = fmt.Sprintf("%s=%d", axes[i].Name, n)
	}
	return strings.Join(words, " ")
}

// Volume is the product of a shape's numbers, but for those that only count passes.
func (s Shape) Volume(axes []Axis) float64 {
	volume := 1.0
	for i, axis := range axes {
		if !axis.Count {
			volume *= float64(s[i])
		}
	}
	return volume
}

// doublings is how many times over one number must be doubled to give the other, as far as schedules care.
func (a Axis) doublings(x, y int64) float64 {
	if a.Count {
		x, y = min(x, longLoop), min(y, longLoop)
	}
	return math.Abs(math.Log2(float64(max(x, 1)) / float64(max(y, 1))))
}

// Distance is the doublings from one shape to another, along all axes together.
func Distance(axes []Axis, a, b Shape) (sum float64) {
	for i, axis := range axes {
		sum += axis.doublings(a[i], b[i])
	}
	return sum
}
