package sas

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
	"github.com/stencilc/stencilc/ir/derive"
)

// mainFile is the name under which a generated kernel is compiled.
const mainFile = "(model).stencil"

// generated is the file system of a generated kernel: its own text, and the files that it imports.
type generated string

func (g generated) Open(string) (fs.File, error) { return nil, errors.ErrUnsupported }

func (g generated) ReadFile(name string) ([]byte, error) {
	if name == mainFile {
		return []byte(g), nil
	}
	return ReadSource(name)
}

// nodes are the places at which a kernel evaluates a model. Only a detector has qx and qy.
type nodes struct{ q, qx, qy []float64 }

func planarNodes(qx, qy []float64) nodes {
	n := nodes{make([]float64, len(qx)), qx, qy}
	for i := range qx {
		n.q[i] = math.Hypot(qx[i], qy[i])
	}
	return n
}

// engine runs a model's kernel, and keeps on the device whatever the next run can use again.
type engine struct {
	device *stencilc.Device
	model  *Model
	Options
	// wrt names the parameters to differentiate by.
	wrt      []string
	settable []Parameter
	nodes    nodes
	// overrides holds Consts under the names that the kernel knows them by.
	overrides map[string]string

	variant     variant
	kernel      *stencilc.Kernel
	compileTime time.Duration
	averages    []*average
	*binding
}

// average is the state of a part that is averaged over all orientations.
type average struct {
	id         string
	triaxial   bool
	diameter   func(map[string]float64) (float64, error)
	directions *directions
}

func newEngine(device *stencilc.Device, m *Model, at nodes, o Options, wrt []string) (*engine, error) {
	e := &engine{device: device, model: m, Options: o, wrt: wrt, settable: m.settable(), nodes: at, overrides: map[string]string{}}
	for name := range o.Consts {
		if !slices.ContainsFunc(m.parts(), func(p *part) bool { return p.hasConst(name) }) {
			return nil, fmt.Errorf("the model %s has no const %s at file level; --set gives parameters", m.Name, name)
		}
	}
	for n, p := range m.parts() {
		p.form.override(e.overrides, o.Consts, partID(n)+"form")
		p.structure.override(e.overrides, o.Consts, partID(n)+"structure")
		if p.isOriented() && at.qx == nil {
			diameter, err := diameterOf(p, o.Consts)
			if err != nil {
				return nil, err
			}
			e.averages = append(e.averages, &average{id: partID(n), triaxial: p.form.declares("psi"), diameter: diameter})
		}
	}
	return e, nil
}

// moveTo changes the nodes.
func (e *engine) moveTo(at nodes) {
	e.nodes = at
	e.unbind()
	for _, a := range e.averages {
		a.directions = nil
	}
}

func (e *engine) unbind() {
	if e.binding != nil {
		e.release()
		e.binding = nil
	}
}

func (e *engine) close() {
	if e.unbind(); e.kernel != nil {
		e.kernel.Close()
		e.kernel = nil
	}
}

// run returns the intensity at the nodes, and then its derivatives. They are valid until the next run.
func (e *engine) run(ctx context.Context, v *Values) ([]Curve, error) {
	if v.model != e.model {
		return nil, fmt.Errorf("these values were not made by this model of %s", e.model.Name)
	}
	scalars, err := v.scalars()
	if err != nil {
		return nil, err
	}
	for _, step := range []func(map[string]float64) error{e.compile, e.orient, e.bind} {
		if err := step(scalars); err != nil {
			return nil, err
		}
	}
	if err := e.call.Run(ctx); err != nil {
		return nil, err
	}
	for _, fetch := range e.fetches {
		if err := fetch(); err != nil {
			return nil, err
		}
	}
	n := len(e.nodes.q)
	if !arith.IsFinite(e.outputs[0].At(n)) {
		return nil, e.notFinite()
	}
	curves := make([]Curve, len(e.outputs))
	for i, c := range e.outputs {
		curves[i] = c.first(n)
	}
	return curves, nil
}

// ErrNotFinite is in the error for values at which a model is infinite or undefined.
var ErrNotFinite = errors.New("the intensity is not finite")

func (e *engine) notFinite() error {
	i := slices.IndexFunc(e.outputs[0].Float64s(), func(x float64) bool { return !arith.IsFinite(x) })
	cause := "a size or a volume may be zero, or the distribution and the cutoff may leave no point with any weight"
	switch {
	case e.nodes.q[i] == 0:
		cause = "leave out q = 0 if the model diverges there"
	case e.Single:
		cause += ", or the numbers may be too large for f32"
	}
	return fmt.Errorf("%s: %w at q = %g; %s", e.model.Name, ErrNotFinite, e.nodes.q[i], cause)
}

func (e *engine) compile(scalars map[string]float64) (err error) {
	v := variant{planar: e.nodes.qx != nil, cutoff: e.Cutoff}
	for n, p := range e.model.parts() {
		if p.interacts() && scalars[p.prefix+"structure_factor_mode"] == 1 {
			v.beta |= 1 << n
		}
	}
	if e.kernel != nil && v == e.variant {
		return nil
	}
	e.close()
	e.variant = v
	defer func(start time.Time) { e.compileTime += time.Since(start) }(time.Now())
	e.kernel, err = e.device.Compile(generated(e.model.source(v)), mainFile, stencilc.Options{Single: e.Single, Schedule: e.Schedule, Consts: e.overrides, Wrt: e.wrt})
	return err
}

// orient chooses new directions for each particle that has changed its size too much.
func (e *engine) orient(scalars map[string]float64) error {
	for _, a := range e.averages {
		diameter, err := a.diameter(scalars)
		if err == nil && !a.directions.suits(diameter) {
			e.unbind()
			a.directions, err = newDirections(e.nodes.q, headroom*diameter, a.triaxial)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bind gives the call the scalars, after making one if there is none.
func (e *engine) bind(scalars map[string]float64) error {
	argument := func(p Parameter) any {
		if p.Kind == Whole {
			return int(scalars[p.Name])
		}
		return scalars[p.Name]
	}
	if e.binding != nil {
		for _, p := range e.settable {
			if err := e.call.Set(p.Name, argument(p)); err != nil {
				return err
			}
		}
		return nil
	}
	e.binding = &binding{device: e.device, single: e.Single, args: stencilc.Args{}}
	for _, p := range e.settable {
		e.args[p.Name] = argument(p)
	}
	e.addFields()
	if e.err == nil {
		e.call, e.err = e.kernel.Bind(e.args)
	}
	err := e.err
	if err != nil {
		e.unbind()
	}
	return err
}

func (e *engine) addFields() {
	e.input("_q", e.nodes.q)
	if e.nodes.qx != nil && slices.ContainsFunc(e.model.parts(), (*part).isOriented) {
		e.input("_qx", e.nodes.qx)
		e.input("_qy", e.nodes.qy)
	}
	for _, a := range e.averages {
		d := a.directions
		for name, cells := range map[string][]int64{"start": d.start, "first": d.first, "last": d.last} {
			upload(e.binding, a.id+name, cells, len(cells))
		}
		for name, cells := range map[string][]float64{"qab": d.qab, "qc": d.qc, "share": d.share} {
			e.input(a.id+name, cells, len(d.first), rowLength)
		}
		e.input(a.id+"cos", d.cos)
		e.input(a.id+"sin", d.sin)
	}
	e.output(outputField, len(e.nodes.q)+1)
	for _, name := range e.wrt {
		e.output(derive.Name(outputField, name), len(e.nodes.q)+1)
	}
}
