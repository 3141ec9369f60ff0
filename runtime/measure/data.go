package measure

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/runtime"
)

const (
	// Seeded reals lie from lowest to twice that, where explicit schemes are stable and nothing is subnormal.
	lowest = 0.05
	// period is the number of cells after which seeded data repeats. Tiling a field with a short pattern is
	// quick on any device, and needs no second copy to restore it from. A prime lines up with no axis.
	period = 131071
)

// data is the arguments of the calls that are timed.
type data struct {
	kernel *runtime.Kernel
	team   Team
	layout *runtime.Layout
	values runtime.Values
	fields map[string]runtime.Field
	// copies lists the buffers that are filled from a pattern, and owned all that were allocated here.
	copies []tiling
	owned  []*runtime.Buffer
}

type tiling struct {
	field           *ir.Field
	buffer, pattern *runtime.Buffer
	seeded          bool
}

// Complete adds to given a value like seeded data for each real or complex scalar of k that has none.
func Complete(k *ir.Kernel, given runtime.Values) runtime.Values {
	values := runtime.Values{Scalars: map[string]ir.Value{}, Sizes: given.Sizes}
	for _, p := range k.Params {
		if p.Scalar != nil && p.Scalar.Default == nil && p.Scalar.Type.Part().IsReal() {
			values.Scalars[p.Name()] = ir.Value{Re: 1.5 * lowest}.Fit(p.Scalar.Type)
		}
	}
	maps.Copy(values.Scalars, given.Scalars)
	return values
}

func newData(k *runtime.Kernel, o Options) (*data, error) {
	source := k.Plan.Kernel
	d := &data{kernel: k, fields: map[string]runtime.Field{}, values: Complete(source, o.Values)}
	if d.team = o.Team; d.team == nil {
		d.team = alone{d}
	}
	shapes := map[string]runtime.Shape{}
	for name, input := range o.Inputs {
		shapes[name] = runtime.Shape{Extents: input.Extents()}
	}
	var err error
	if d.layout, err = runtime.Resolve(source, shapes, d.values); err != nil {
		return nil, err
	}
	for _, p := range source.Params {
		if p.Field == nil {
			continue
		}
		if err := d.add(p.Field, o.Inputs[p.Name()]); err != nil {
			d.close()
			return nil, fmt.Errorf("field %s: %w", p.Name(), err)
		}
	}
	return d, nil
}

func (d *data) add(f *ir.Field, input *runtime.Buffer) (err error) {
	if input != nil && !d.kernel.Effects.Written[f] {
		d.fields[f.Name] = input
		return nil
	}
	t := tiling{field: f, pattern: input, seeded: input == nil}
	if t.buffer, err = d.allocate(f.Elem, d.layout.Extents[f]...); err == nil && t.seeded {
		t.pattern, err = d.allocate(f.Elem, min(t.buffer.Bytes()/int64(f.Elem.Size()), period))
	}
	d.fields[f.Name], d.copies = t.buffer, append(d.copies, t)
	return err
}

func (d *data) allocate(elem ir.Type, extents ...int64) (*runtime.Buffer, error) {
	buffer, err := d.kernel.Device.NewBuffer(elem, extents)
	if err == nil {
		d.owned = append(d.owned, buffer)
	}
	return buffer, err
}

func (d *data) close() {
	for _, buffer := range d.owned {
		buffer.Close()
	}
}

// needsRestoring reports whether a run could see what an earlier one left in f. Restoring any other
// field would only drag its cells into the cache of the wrong core.
func (d *data) needsRestoring(f *ir.Field) bool {
	return d.kernel.Effects.Written[f] && d.kernel.Effects.Read[f]
}

func (d *data) restore() error {
	for _, t := range d.copies {
		if !d.needsRestoring(t.field) {
			continue
		}
		if err := t.buffer.Tile(t.pattern); err != nil {
			return err
		}
	}
	return nil
}

// integers is a way to seed integer fields.
type integers uint8

const (
	// varied spreads a field that is a subscript over the axis, and gives any other zeros and ones.
	varied integers = iota
	zeros
	ones
)

func (d *data) hasIntegers() bool {
	return slices.ContainsFunc(d.copies, func(t tiling) bool { return t.seeded && !t.field.Elem.Part().IsReal() })
}

// seed makes the patterns, and fills the fields that restore does not.
func (d *data) seed(style integers) error {
	for i, t := range d.copies {
		var err error
		if t.seeded {
			err = t.pattern.Fill(func(bytes []byte) error {
				d.randomise(t.field, bytes, style, rand.New(rand.NewPCG(1, uint64(i))))
				return nil
			})
		}
		if err == nil && !d.needsRestoring(t.field) {
			err = t.buffer.Tile(t.pattern)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *data) randomise(f *ir.Field, bytes []byte, style integers, random *rand.Rand) {
	cells, limit := ir.Cells{Elem: f.Elem.Part(), Bytes: bytes}, d.limit(f)
	for cell := range cells.Len() {
		switch {
		case cells.Elem.IsReal():
			cells.Set(cell, ir.Value{Re: lowest * (1 + random.Float64())})
		case style == varied:
			cells.Set(cell, ir.Value{Int: random.Int64N(limit)})
		default:
			cells.Set(cell, ir.Value{Int: int64(style - zeros)})
		}
	}
}

// limit returns the number that the varied values of the integer field f stay below: the shortest axis of
// a parameter that f subscripts, alone or, if the axis has a rule, with anything else.
func (d *data) limit(f *ir.Field) int64 {
	limit := int64(math.MaxInt64)
	source, layout := d.team.Whole()
	place, _ := runtime.Lookup(source, runtime.FieldKind, f.Name) // a part has the fields of its source
	f = source.Params[place].Field
	for s := range ir.Statements(source.Body) {
		sweep, ok := s.(*ir.Sweep)
		if !ok {
			continue
		}
		for _, access := range slices.Concat(analysis.Reads(sweep), analysis.Writes(sweep)) {
			for axis, extent := range layout.Extents[access.Field] {
				sub := access.Subs[axis]
				if sub.Op == ir.OpConvert {
					sub = sub.Args[0]
				}
				if sub.Field == f || sub.Op.IsRule() && analysis.Loaded(sub)[f] {
					limit = min(limit, extent)
				}
			}
		}
	}
	if limit == math.MaxInt64 || f.Elem == ir.Bool {
		return 2
	}
	return min(max(limit, 1), math.MaxInt32)
}
