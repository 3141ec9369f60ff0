package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
)

// Shape is the shape of an array that is given for a field.
type Shape struct {
	Extents []int64
	// Flat says that only the number of cells is known, which is the one extent.
	Flat bool
}

func (s Shape) String() string {
	if s.Flat {
		return fmt.Sprintf("%d cells", s.Extents[0])
	}
	return "shape " + npy.FormatShape(s.Extents)
}

// Layout is all that a call needs to know besides the cells.
type Layout struct {
	// Values holds each scalar parameter and each size.
	Values map[*ir.Var]ir.Value
	// Extents holds the shape of each field parameter.
	Extents map[*ir.Field][]int64
}

// Resolve finds the sizes of k from the shapes that are given for its fields, and checks that all agree.
func Resolve(k *ir.Kernel, shapes map[string]Shape, values Values) (*Layout, error) {
	s := solver{
		Layout:  Layout{Values: map[*ir.Var]ir.Value{}, Extents: map[*ir.Field][]int64{}},
		kernel:  k,
		origins: map[*ir.Var]*equation{},
	}
	if err := errors.Join(checkNames(k, FieldKind, shapes), checkNames(k, ScalarKind, values.Scalars), checkNames(k, SizeKind, values.Sizes)); err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		func() error { return s.take(values) },
		func() error { return s.equate(shapes) },
		s.solve, s.verify, s.complete, s.measure,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &s.Layout, nil
}

func checkNames[T any](k *ir.Kernel, kind Kind, given map[string]T) error {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, err := Lookup(k, kind, name); err != nil {
			return err
		}
	}
	return nil
}

// equation says that an extent, or a field's number of cells, has a value.
type equation struct {
	expr  *ir.Expr
	value int64
	field *ir.Field
	shape Shape
}

type solver struct {
	Layout
	kernel    *ir.Kernel
	equations []*equation
	// origins holds the equation that gave each size, unless the caller did.
	origins map[*ir.Var]*equation
	// ambiguous holds the values that each unsolved size could have, where that is known.
	ambiguous map[*ir.Var]interval
}

// interval is the numbers from lo to hi, both included.
type interval struct{ lo, hi int64 }

// maxSize is beyond any extent that fits in memory, and small enough that sums of sizes cannot overflow.
const maxSize = 1 << 56

// take records the scalars, and the sizes that the caller gives.
func (s *solver) take(values Values) error {
	var lacking []error
	for _, p := range s.kernel.Params {
		switch value, given := values.Scalars[p.Name()]; {
		case p.Field != nil:
		case given:
			s.Values[p.Scalar] = value
		case p.Scalar.Default != nil:
			s.Values[p.Scalar] = *p.Scalar.Default
		default:
			lacking = append(lacking, faultf(p.Scalar.Pos, "scalar %s has no default, so it needs a value (--set %[1]s=...)", p.Name()))
		}
	}
	for _, size := range s.kernel.Sizes {
		if n, given := values.Sizes[size.Name]; given {
			if s.Values[size] = (ir.Value{Int: n}); n < 0 || n > maxSize {
				return fmt.Errorf("size %s cannot be %d: it is out of range", size.Name, n)
			}
		}
	}
	return errors.Join(lacking...)
}

func (s *solver) equate(shapes map[string]Shape) error {
	for _, p := range s.kernel.Params {
		shape, given := shapes[p.Name()]
		switch {
		case !given:
		case shape.Flat:
			s.equations = append(s.equations, &equation{p.Field.Cells(), shape.Extents[0], p.Field, shape})
		case len(shape.Extents) != len(p.Field.Axes):
			return faultf(p.Field.Pos, "%s has %s, but it is declared with %d axes, as %s", p.Name(), shape, len(p.Field.Axes), p.Field.Declared())
		default:
			for i, axis := range p.Field.Axes {
				s.equations = append(s.equations, &equation{axis.Extent, shape.Extents[i], p.Field, shape})
			}
		}
	}
	return nil
}

// solve finds each size that the equations in which it is the only unknown pin to one value. Extents that
// are a size alone go first, so that a disagreement is laid at the door of the more intricate one.
func (s *solver) solve() error {
	for _, e := range s.equations {
		if v := e.expr.Var; v != nil && len(s.unknowns(e.expr)) == 1 {
			s.Values[v], s.origins[v] = ir.Value{Int: e.value}, e
		}
	}
	for progress := true; progress; {
		progress, s.ambiguous = false, map[*ir.Var]interval{}
		for _, e := range s.equations {
			unknowns := s.unknowns(e.expr)
			if len(unknowns) != 1 {
				continue
			}
			v := unknowns[0]
			fits, ok := s.invert(e, v)
			if !ok {
				continue
			}
			if fits.lo > fits.hi {
				return faultf(e.field.Pos, "%s has %s, but it is declared %s, and no %s makes %s equal %d%s",
					e.field.Name, e.shape, e.field.Declared(), v.Name, e.expr, e.value, s.explain(e))
			}
			if before, ok := s.ambiguous[v]; ok {
				fits = interval{max(fits.lo, before.lo), min(fits.hi, before.hi)}
			}
			if s.ambiguous[v], s.origins[v] = fits, e; fits.lo >= fits.hi { // if it is empty, verify says why
				s.Values[v], progress = ir.Value{Int: fits.lo}, true
			}
		}
	}
	return nil
}

func (s *solver) unknowns(e *ir.Expr) []*ir.Var {
	return slices.DeleteFunc(slices.Clone(s.kernel.Sizes), func(v *ir.Var) bool {
		_, known := s.Values[v]
		return known || !ir.Uses(e, v)
	})
}

// invert returns the values of v that satisfy e, by bisection. It fails unless e only rises or only falls with v.
func (s *solver) invert(e *equation, v *ir.Var) (fits interval, ok bool) {
	ok = !ir.Contains(e.expr, func(n *ir.Expr) bool {
		return slices.Contains([]ir.Op{ir.OpMod, ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpSelect, ir.OpAbs, ir.OpPopcount}, n.Op) && ir.Uses(n, v)
	})
	defer delete(s.Values, v)
	at := func(n int64) int64 {
		s.Values[v] = ir.Value{Int: n}
		value, err := s.eval(e.expr)
		if ok = ok && err == nil; n > 32 && s.overflows(e.expr) {
			return math.MaxInt64
		}
		return value
	}
	// Double v until the value has passed the one wanted, in whichever direction it moves.
	sign, limit, start := int64(0), int64(1), at(0)
	for ; limit < maxSize && ok; limit *= 2 {
		value := at(limit)
		if sign = int64(cmp.Compare(value, start)); sign*value > sign*e.value {
			break
		}
	}
	if sign == 0 {
		return interval{0, maxSize}, ok && start == e.value
	}
	first := func(reached func(difference int64) bool) int64 {
		return int64(sort.Search(int(limit), func(n int) bool { return reached(sign * (at(int64(n)) - e.value)) }))
	}
	fits = interval{first(func(d int64) bool { return d >= 0 }), first(func(d int64) bool { return d > 0 }) - 1}
	return fits, ok
}

func (s *solver) verify() error {
	for _, e := range s.equations {
		if len(s.unknowns(e.expr)) > 0 {
			continue
		}
		value, err := s.eval(e.expr)
		if err != nil {
			return err
		}
		if value != e.value {
			return faultf(e.field.Pos, "%s has %s, but it is declared %s, which needs %d in place of %d%s",
				e.field.Name, e.shape, e.field.Declared(), value, e.value, s.explain(e))
		}
	}
	return nil
}

// explain says where the known values in e came from.
func (s *solver) explain(e *equation) string {
	var reasons []string
	for n := range ir.Walk(e.expr) {
		value, known := s.Values[n.Var]
		if !known {
			continue
		}
		reason := fmt.Sprintf("%s is %s", n.Var.Name, value.Format(n.Type))
		if origin := s.origins[n.Var]; origin != nil {
			reason += fmt.Sprintf(" because %s has %s", origin.field.Name, origin.shape)
		} else {
			reason += " as given"
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	return ": " + strings.Join(reasons, ", and ")
}

// complete fails if a size is still unknown.
func (s *solver) complete() error {
	var names, ranges []string
	for _, v := range s.kernel.Sizes {
		if _, known := s.Values[v]; known {
			continue
		}
		names = append(names, v.Name)
		if fits, ok := s.ambiguous[v]; ok && fits.hi < maxSize-1 {
			origin := s.origins[v]
			ranges = append(ranges, fmt.Sprintf(" (%s has %s for any %s from %d to %d)", origin.field.Name, origin.shape, v.Name, fits.lo, fits.hi))
		}
	}
	if len(names) == 0 {
		return nil
	}
	return faultf(s.kernel.Pos, "the fields given do not determine %s%s; give the size too (--size %s=...)",
		strings.Join(names, ", "), strings.Join(ranges, ""), strings.Join(names, ","))
}

// measure finds the shape of each field.
func (s *solver) measure() error {
	for _, p := range s.kernel.Params {
		if p.Field == nil {
			continue
		}
		extents := make([]int64, len(p.Field.Axes))
		for i, axis := range p.Field.Axes {
			var err error
			if extents[i], err = s.eval(axis.Extent); err != nil {
				return err
			}
			if extents[i] < 0 {
				return faultf(p.Field.Pos, "%s is declared %s, and %s is negative%s", p.Name(), p.Field.Declared(), axis.Extent, s.explain(&equation{expr: axis.Extent}))
			}
			if s.overflows(axis.Extent) {
				return fmt.Errorf("field %s: %w: its extent %s is too large", p.Name(), driver.ErrOutOfMemory, axis.Extent)
			}
		}
		s.Extents[p.Field] = extents
	}
	return nil
}

// overflows reports whether a product, power or shift in e wraps around.
func (s *solver) overflows(e *ir.Expr) bool {
	return ir.Contains(e, func(n *ir.Expr) bool {
		if n.Type != ir.I64 || n.Op != ir.OpMul && n.Op != ir.OpPow && n.Op != ir.OpShl {
			return false
		}
		a, _ := s.eval(n.Args[0])
		b, _ := s.eval(n.Args[1])
		x, y := math.Abs(float64(a)), math.Abs(float64(b))
		return map[ir.Op]float64{ir.OpMul: x * y, ir.OpPow: math.Pow(x, y), ir.OpShl: x * math.Exp2(y)}[n.Op] >= math.MaxInt64
	})
}

func (l *Layout) eval(e *ir.Expr) (int64, error) {
	value, err := ir.Eval(e, func(leaf *ir.Expr) (ir.Value, error) {
		if leaf.Op == ir.OpFault {
			return ir.Value{}, leaf.Fault
		}
		if value, ok := l.Values[leaf.Var]; ok {
			return value, nil
		}
		return ir.Value{}, fmt.Errorf("%s: %w", e, driver.ErrUnknown)
	})
	return value.Int, err
}

// faultf returns an error at a place in the source.
func faultf(pos ir.Pos, format string, args ...any) error {
	return &ir.Fault{Pos: pos, Message: fmt.Sprintf(format, args...)}
}
