package sas

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/internal/suggest"
)

// The endings of the names that describe a parameter's distribution.
const (
	widthSuffix  = "_pd"
	pointsSuffix = "_pd_n"
	spanSuffix   = "_pd_nsigma"
	typeSuffix   = "_pd_type"
)

// distribution is a kind of dispersity, with the points and the span that it has unless others are given.
type distribution struct {
	name           string
	points, nsigma float64
	// skewed marks one that only sizes may have.
	skewed bool
}

// distributions is in the order of the constants in lib/mesh.stencil.
var distributions = []distribution{
	{"gaussian", 35, 3, false}, {"lognormal", 80, 8, true}, {"schulz", 80, 8, true},
	{"rectangle", 35, 1.73205, false}, {"uniform", 35, 1, false}, {"boltzmann", 35, 3, false},
}

// maxPoints bounds the points of one distribution.
const maxPoints = 10_000

// withDispersity returns p, and the parameters of its distribution if it may have one.
func (p Parameter) withDispersity() []Parameter {
	if p.Kind != Size && p.Kind != Angle {
		return []Parameter{p}
	}
	var names []string
	for _, d := range distributions {
		names = append(names, d.name)
	}
	width := Parameter{Name: p.Name + widthSuffix, Limits: notNegative}
	if p.Kind == Angle {
		width.Units = p.Units
	}
	return []Parameter{
		p, width, {Name: p.Name + spanSuffix, Limits: notNegative}, choice(p.Name+typeSuffix, 0, names...),
		{Name: p.Name + pointsSuffix, Limits: Interval{0, maxPoints}, Kind: Whole},
	}
}

func (p Parameter) check(x float64) error {
	switch {
	case !arith.IsFinite(x):
		return fmt.Errorf("%s is %v, but must be a finite number", p.Name, x)
	case x < 0 && p.Limits.Min == 0:
		return fmt.Errorf("%s is %v, but cannot be negative", p.Name, x)
	case !p.Limits.holds(x):
		return fmt.Errorf("%s is %v, but must be in %v", p.Name, x, p.Limits)
	case p.Kind == Whole && x != math.Trunc(x):
		return fmt.Errorf("%s is %v, but must be a whole number", p.Name, x)
	}
	return nil
}

// settable lists the model's parameters with those of their distributions.
func (m *Model) settable() []Parameter {
	var all []Parameter
	for _, p := range m.Parameters {
		all = append(all, p.withDispersity()...)
	}
	return all
}

// Parameter finds one of the model's parameters, or one such as radius_pd that describes a distribution.
func (m *Model) Parameter(name string) (Parameter, error) {
	var names []string
	for _, p := range m.settable() {
		if p.Name == name {
			return p, nil
		}
		names = append(names, p.Name)
	}
	if base, _, ok := strings.Cut(name, widthSuffix); ok && slices.Contains(names, base) && !slices.Contains(names, base+widthSuffix) {
		return Parameter{}, fmt.Errorf("%s has no parameter %s: only sizes and angles can be dispersed, and %s is neither", m.Name, name, base)
	}
	hint := suggest.Hint(name, names)
	if hint == "" {
		hint = "; it has " + strings.Join(slices.DeleteFunc(names, func(n string) bool { return strings.Contains(n, widthSuffix) }), ", ")
	}
	return Parameter{}, fmt.Errorf("%s has no parameter %s%s", m.Name, name, hint)
}

// Values holds a valid value for each parameter of a model.
type Values struct {
	model *Model
	given map[string]float64
}

// Defaults returns the model's default values, with no dispersity.
func (m *Model) Defaults() *Values { return &Values{m, map[string]float64{}} }

// Clone returns a copy that can be changed apart from v.
func (v *Values) Clone() *Values { return &Values{v.model, maps.Clone(v.given)} }

// Set changes a parameter. A width such as radius_pd is enough to disperse one.
func (v *Values) Set(name string, x float64) error {
	p, err := v.model.Parameter(name)
	if err == nil {
		err = p.check(x)
	}
	if err == nil {
		v.given[name] = x
	}
	return err
}

// Parse is [Values.Set] for a number as text, or for the name of a choice, as in radius_pd_type=schulz.
func (v *Values) Parse(name, text string) error {
	p, err := v.model.Parameter(name)
	if err != nil {
		return err
	}
	text = strings.TrimSpace(text)
	if i := slices.IndexFunc(p.Choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 {
		return v.Set(name, float64(i))
	}
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil && p.Choices != nil:
		return fmt.Errorf("%s is %q, but must be one of: %s", name, text, strings.Join(p.Choices, ", "))
	case err != nil:
		return fmt.Errorf("%s is %q, but must be a number", name, text)
	}
	return v.Set(name, x)
}

// scalars gives each of [Model.settable] the value that the kernel takes.
func (v *Values) scalars() (map[string]float64, error) {
	all := map[string]float64{}
	for _, p := range v.model.Parameters {
		all[p.Name] = v.or(p.Name, p.Default)
		if p.Kind != Size && p.Kind != Angle {
			continue
		}
		kind, width := v.given[p.Name+typeSuffix], v.given[p.Name+widthSuffix]
		d := distributions[int(kind)]
		points := max(v.or(p.Name+pointsSuffix, d.points), 1)
		if width == 0 || p.Kind == Size && all[p.Name] == 0 {
			points = 1
		}
		if points > 1 && d.skewed && p.Kind == Angle {
			return nil, fmt.Errorf("%s%s is %s, but jitter lies on both sides of zero and needs a symmetric distribution", p.Name, typeSuffix, d.name)
		}
		all[p.Name+typeSuffix], all[p.Name+widthSuffix], all[p.Name+pointsSuffix] = kind, width, points
		all[p.Name+spanSuffix] = v.or(p.Name+spanSuffix, d.nsigma)
		if d.name == "uniform" {
			all[p.Name+spanSuffix] = 1
		}
	}
	return all, nil
}

func (v *Values) or(name string, preset float64) float64 {
	if x, ok := v.given[name]; ok {
		return x
	}
	return preset
}
