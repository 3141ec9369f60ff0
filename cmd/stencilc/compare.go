package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/present"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
)

func init() {
	register("compare", "Predict and measure a kernel over sizes, given as in --size Y,X=64..4096.", &compareCmd{})
}

type compareCmd struct {
	modelFlags
	Steps uint8         `default:"12" help:"How many sizes a range stands for."`
	Time  time.Duration `default:"300ms" help:"Roughly how long to measure each size."`
}

func (c *compareCmd) Run(ctx context.Context) error {
	k, err := c.begin()
	if err != nil {
		return err
	}
	rows, err := c.rows(k)
	if err != nil {
		return err
	}
	device, m, err := c.openModelled()
	if err != nil {
		return err
	}
	defer device.Close()
	c.remark(m)
	kernel, err := device.Compile(k, c.compileOptions())
	if err != nil {
		return err
	}
	o, err := c.options(ctx, m, kernel.Plan, device.Info().Threads)
	if err != nil {
		return err
	}
	// Every prediction comes before the first measurement, so that a size that cannot be modelled wastes no time.
	predictions := make([]*model.Prediction, len(rows))
	for i, values := range rows {
		if predictions[i], err = predict(kernel.Plan, o, values); err != nil {
			return err
		}
	}
	results, err := measure.Series(ctx, kernel, rows, c.Time)
	if err != nil {
		return err
	}
	var comparison present.Comparison
	for i, result := range results {
		comparison.Add(predictions[i], result.Schedule, result.MLUPS(), result.Clock)
	}
	comparison.Schedule = c.Schedule
	return c.emit(&comparison)
}

// openModelled opens the device, and finds its description. A machine file chooses the target if no flag does.
func (c *compareCmd) openModelled() (device *runtime.Device, m *machines.Machine, err error) {
	if c.Machine != "" {
		if m, err = c.namedMachine(); err != nil {
			return nil, nil, err
		}
		target, _ := model.Target(m)
		c.Target = driver.Target(target.String())
	} else if c.Target == driver.Auto && c.Threads > 0 {
		c.Target = driver.C
	}
	device, err = runtime.Open(runtime.Options{Target: c.Target, Index: int(c.Device), Threads: int(c.Threads)})
	switch {
	case err != nil:
		return nil, nil, err
	case device.Fallback != nil:
		device.Close()
		return nil, nil, device.Fallback
	case m != nil:
	case device.Info().Target == driver.C:
		m = machines.Host()
	default:
		m = machines.HostGPU(device.Info().Report)
	}
	return device, m, nil
}

// rows returns the values for each step of the ranges in the flags. All ranges move together.
func (c *compareCmd) rows(k *ir.Kernel) ([]runtime.Values, error) {
	if c.Steps < 2 {
		return nil, usagef("--steps %d: a range has at least its two ends", c.Steps)
	}
	var rows []runtime.Values
	for step := range int(c.Steps) {
		flags, err := c.along(step, int(c.Steps))
		if err != nil {
			return nil, err
		}
		values, err := flags.values(k)
		if err != nil {
			return nil, err
		}
		if step == 0 || fmt.Sprint(values) != fmt.Sprint(rows[len(rows)-1]) {
			rows = append(rows, values)
		}
	}
	return rows, nil
}
