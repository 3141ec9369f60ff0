// Package interpreter makes the reference interpreter a device.
package interpreter

import (
	"context"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/host"
)

type device struct{ info driver.Info }

// Open returns the interpreter, which every machine has.
func Open() driver.Device {
	return &device{driver.Info{Target: driver.Interp, Name: "reference interpreter", Threads: 1, MemoryBytes: pages.Capacity()}}
}

func (d *device) Info() *driver.Info                       { return &d.info }
func (d *device) Alloc(bytes int64) (driver.Memory, error) { return host.Alloc(bytes) }
func (d *device) Load(code *driver.Code) (driver.Program, error) {
	return program{code.Plan.Kernel}, nil
}
func (d *device) Close() {}

type program struct{ kernel *ir.Kernel }

func (p program) Bind(args []driver.Arg) (driver.Call, error) { return call{p, args}, nil }
func (p program) Close()                                      {}

type call struct {
	program
	args []driver.Arg
}

func (c call) Run(ctx context.Context) error {
	var (
		params []interp.Arg
		sizes  []int64
	)
	for i, arg := range c.args {
		switch {
		case i >= len(c.kernel.Params):
			sizes = append(sizes, arg.Value.Int)
		case arg.Memory != nil:
			params = append(params, interp.Arg{Cells: arg.Memory.(*host.Memory).Bytes})
		default:
			params = append(params, interp.Arg{Value: arg.Value})
		}
	}
	return interp.Run(ctx, c.kernel, params, sizes)
}

func (c call) Progress() (done, total int64) { return 0, 0 }
func (c call) Close()                        {}
