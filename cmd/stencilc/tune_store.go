package main

import (
	"errors"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/schedule"
	"github.com/stencilc/stencilc/schedule/store"
	"github.com/stencilc/stencilc/tune"
)

// list prints the store.
func (c *tuneCmd) list() error {
	records, problems := store.All()
	for _, problem := range problems {
		notice("%v", problem)
	}
	e := tune.ExportStore(records)
	if err := errors.Join(writeIfNamed(c.CSV, e.CSV), writeIfNamed(c.T4, e.T4)); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(map[string]any{"records": append([]*store.Record{}, records...)})
	}
	for _, r := range records {
		printf("%s (%s) on %s\n", r.Kernel, r.Precision, r.Site)
		for _, e := range r.Entries {
			printf("  %s: %s (%s, %.2f times the default's speed)\n", e.Shape.Spell(r.Axes), e.Schedule, duration(e.Seconds), e.DefaultSeconds/e.Seconds)
		}
		if c := r.Chooser; c != nil {
			printf("  from %s to %s: a chooser among %d profiles\n", c.Least.Spell(r.Axes), c.Most.Spell(r.Axes), len(c.Profiles))
		}
	}
	return nil
}

func (c *tuneCmd) forget() error {
	k, err := c.load(c.File)
	if err != nil {
		return err
	}
	device, err := c.open()
	if err != nil {
		return err
	}
	defer device.Close()
	if err := store.KeyOf(k, device.Site()).Forget(); err != nil {
		return err
	}
	return c.printFacts(map[string]string{"forgotten": k.Name}, nil)
}

// tunedOnce is tuned for a generator, which lowers each kernel several times.
func (c *genCmd) tunedOnce() func(*ir.Kernel, loop.Target) string {
	known := map[*ir.Kernel]string{}
	return func(k *ir.Kernel, target loop.Target) string {
		if target == loop.Go {
			return ""
		}
		if _, ok := known[k]; !ok {
			known[k] = c.tuned(k, target)
		}
		return known[k]
	}
}

// tuned returns the schedule that k has been tuned to on this machine, or nothing. Generated code has one
// schedule for all sizes: that for the sizes in the flags, or else the latest.
func (c *genCmd) tuned(k *ir.Kernel, target loop.Target) string {
	if !store.Has(k) {
		return ""
	}
	o := runtime.Options{Target: driver.Target(target.String()), Threads: int(c.Threads)}
	if c.Device != nil && target.IsGPU() {
		o.Index = int(*c.Device)
	}
	device, err := runtime.Open(o)
	if err != nil {
		return ""
	}
	defer device.Close()
	record := store.Find(k, device.Site())
	if record == nil {
		return ""
	}
	spec := record.Latest()
	if values, err := c.values(k); err == nil {
		if layout, err := runtime.Resolve(k, nil, measure.Complete(k, values)); err == nil {
			spec = record.Choose(store.ShapeOf(k, layout.Values))
		}
	}
	if spec != "" && spec != schedule.Default {
		notice("kernel %s has been tuned; give --schedule %s to generate the same code on another machine", k.Name, spec)
	}
	return spec
}
