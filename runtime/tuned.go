package runtime

import (
	"cmp"
	"sync"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
)

// Site is the device as the tuning store knows it.
func (d *Device) Site() store.Site {
	info := d.Info()
	return store.Site{
		Target: string(info.Target), Device: info.Name, Threads: info.Threads, VectorBytes: info.Hardware.VectorBytes,
		Compiler: info.Compiler, Revision: info.Revision,
	}
}

// ScheduleOptions is how kernels are lowered for the device, which is not the interpreter.
func (d *Device) ScheduleOptions(spec string) schedule.Options {
	return schedule.Options{Target: planTargets[d.Info().Target], Hardware: d.Info().Hardware, Spec: spec}
}

// variants holds the schedules that a kernel has been tuned to, and the code of those that calls have needed.
type variants struct {
	records []*store.Record
	options CompileOptions

	lock     sync.Mutex
	compiled map[string]*Kernel
}

// variants returns nil unless k has been tuned for the device, and o leaves the schedule open.
func (d *Device) variants(k *ir.Kernel, o CompileOptions) *variants {
	if !o.Brief || o.Schedule != "" || d.Info().Target == driver.Interp {
		return nil
	}
	var records []*store.Record
	for _, r := range []*store.Record{store.Find(k, d.Site()), store.Shipped(o.Profiles, k, d.Site())} {
		if r != nil {
			records = append(records, r)
		}
	}
	if records == nil {
		return nil
	}
	return &variants{records: records, options: o, compiled: map[string]*Kernel{}}
}

// forShape returns the code for a call: the default's, unless a tuned schedule suits the call and still compiles.
func (k *Kernel) forShape(layout *Layout) (*Kernel, error) {
	if k.tuned == nil {
		return k, nil
	}
	spec, shape := "", store.ShapeOf(k.Plan.Kernel, layout.Values)
	for _, r := range k.tuned.records {
		if spec == "" {
			spec = r.Choose(shape)
		}
	}
	k.tuned.lock.Lock()
	defer k.tuned.lock.Unlock()
	return k.variant(cmp.Or(spec, schedule.Default))
}

func (k *Kernel) variant(spec string) (*Kernel, error) {
	v := k.tuned
	if v.compiled[spec] != nil {
		return v.compiled[spec], nil
	}
	o := v.options
	o.Schedule = spec
	variant, err := k.Device.Compile(k.Plan.Kernel, o)
	switch {
	case err == nil:
		k.own(new(resource), variant.Close)
	case spec != schedule.Default:
		variant, err = k.variant(schedule.Default)
	}
	v.compiled[spec] = variant
	return variant, err
}
