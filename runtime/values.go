package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/ir"
)

// Values gives scalars and sizes by name. A scalar that is left out takes its default, and a size
// follows from the shapes of the fields.
type Values struct {
	Scalars map[string]ir.Value
	Sizes   map[string]int64
}

// Kind is what a name stands for in a kernel's signature.
type Kind string

// The kinds.
const (
	FieldKind  Kind = "field"
	ScalarKind Kind = "scalar"
	SizeKind   Kind = "size"
)

// Names lists the parameters or the sizes of k that are of one kind.
func Names(k *ir.Kernel, kind Kind) []string {
	var names []string
	for _, p := range k.Params {
		if kind == FieldKind && p.Field != nil || kind == ScalarKind && p.Scalar != nil {
			names = append(names, p.Name())
		}
	}
	for _, size := range k.Sizes {
		if kind == SizeKind {
			names = append(names, size.Name)
		}
	}
	return names
}

// KindOf says what name is in the signature of k. It is empty if there is no such name.
func KindOf(k *ir.Kernel, name string) Kind {
	for _, kind := range []Kind{FieldKind, ScalarKind, SizeKind} {
		if slices.Contains(Names(k, kind), name) {
			return kind
		}
	}
	return ""
}

// Lookup returns the place of a name of the given kind among k's parameters followed by its sizes.
func Lookup(k *ir.Kernel, kind Kind, name string) (int, error) {
	for i, p := range k.Params {
		if p.Name() == name && kind != SizeKind && (p.Field != nil) == (kind == FieldKind) {
			return i, nil
		}
	}
	if i := slices.IndexFunc(k.Sizes, func(v *ir.Var) bool { return v.Name == name }); i >= 0 && kind == SizeKind {
		return len(k.Params) + i, nil
	}
	if actual := KindOf(k, name); actual != "" {
		return 0, fmt.Errorf("%s is a %s of kernel %s, not a %s", name, actual, k.Name, kind)
	}
	names := Names(k, kind)
	hint := suggest.Hint(name, names)
	if hint == "" && len(names) > 0 {
		hint = "; it has " + strings.Join(names, ", ")
	}
	return 0, fmt.Errorf("kernel %s has no %s %s%s", k.Name, kind, name, hint)
}

// ParseScalar reads the value of k's scalar parameter name from text such as 32, 1e6, 0.25, 1/3, true or 1+2j.
func ParseScalar(k *ir.Kernel, name, text string) (ir.Value, error) {
	i, err := Lookup(k, ScalarKind, name)
	if err != nil {
		return ir.Value{}, err
	}
	t := k.Params[i].Scalar.Type
	value, err := parseValue(t, strings.TrimSpace(text))
	if err != nil {
		return ir.Value{}, fmt.Errorf("%s is %s and cannot be %s: %w", name, t, text, err)
	}
	return value, nil
}

var errRange = errors.New("it is out of range")

func parseValue(t ir.Type, text string) (ir.Value, error) {
	switch {
	case t == ir.Bool:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return ir.Value{}, errors.New("expected true or false")
		}
		return ir.Truth(b).Value, nil
	case t.IsInteger():
		n, ok := new(big.Rat).SetString(text)
		if !ok || !n.IsInt() {
			return ir.Value{}, errors.New("expected a whole number")
		}
		if t == ir.U64 && n.Num().IsUint64() {
			return ir.Value{Int: int64(n.Num().Uint64())}, nil
		}
		if !n.Num().IsInt64() {
			return ir.Value{}, errRange
		}
		return Integer(t, n.Num().Int64())
	}
	if parts := regexp.MustCompile(`^cplx\((.*),(.*)\)$`).FindStringSubmatch(text); parts != nil { // as results are printed
		re, errRe := parseValue(ir.F64, strings.TrimSpace(parts[1]))
		im, errIm := parseValue(ir.F64, strings.TrimSpace(parts[2]))
		if err := cmp.Or(errRe, errIm); err != nil {
			return ir.Value{}, err
		}
		return Complex(t, complex(re.Re, im.Re))
	}
	if above, below, ok := strings.Cut(text, "/"); ok {
		x, errAbove := strconv.ParseFloat(strings.TrimSpace(above), 64)
		y, errBelow := strconv.ParseFloat(strings.TrimSpace(below), 64)
		if errAbove == nil && errBelow == nil && y != 0 {
			return Complex(t, complex(x/y, 0))
		}
	}
	z, err := strconv.ParseComplex(strings.NewReplacer("j", "i", " ", "").Replace(text), 128)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return ir.Value{}, errRange
	case err != nil || strings.Contains(text, " ") && t.IsReal():
		return ir.Value{}, errors.New("expected a number such as 0.25, 1e-3 or 1/3")
	}
	return Complex(t, z)
}

// Integer returns n as a value of the numeric type t, if that can hold it.
func Integer(t ir.Type, n int64) (ir.Value, error) {
	value := ir.Value{Int: n}
	switch {
	case t == ir.Bool:
		return ir.Value{}, errors.New("expected true or false")
	case !t.IsInteger():
		return Complex(t, complex(float64(n), 0))
	case value.Fit(t) != value || n < 0 && !t.IsSigned():
		return ir.Value{}, errRange
	}
	return value, nil
}

// Complex returns z rounded to the real or complex type t, if that can hold it.
func Complex(t ir.Type, z complex128) (ir.Value, error) {
	value := ir.Value{Re: real(z), Im: imag(z)}.Fit(t)
	switch {
	case !t.Part().IsReal():
		return ir.Value{}, errors.New("it is not a real or complex type")
	case t.IsReal() && imag(z) != 0:
		return ir.Value{}, errors.New("it has an imaginary part")
	case math.IsInf(value.Re, 0) != math.IsInf(real(z), 0) || math.IsInf(value.Im, 0) != math.IsInf(imag(z), 0):
		return ir.Value{}, errRange
	}
	return value, nil
}
