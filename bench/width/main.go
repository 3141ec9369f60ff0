// Command width times ordinary programs beside their bounds, and prints the tables under "Other programs"
// in docs/performance.md. Run it from the repository's root on an idle machine.
//
//	go run ./bench/width                  # every table, for the CPU
//	go run ./bench/width --target cuda    # those that a GPU has
//	go run ./bench/width kernels --only 'thomas|prefix' --bytes 1e6,1e9
//
// For a machine without Go, take along this command, stencilc, and the folder of "interfaces --built DIR --prepare".
package main

import (
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/runtime/driver"
)

// tinyBytes is a working set at which a call's own cost is all that counts.
const tinyBytes = 2000

type common struct {
	Target  driver.Target  `default:"c" enum:"c,cuda,opencl"`
	Threads int            `default:"2"`
	Only    *regexp.Regexp `default:"." help:"A pattern for the rows' names."`
	Bytes   []float64      `default:"1e6,2e8" help:"The working sets."`
	Budget  time.Duration  `default:"100ms" help:"How long to time each case."`
	Python  string         `placeholder:"PATH" help:"A Python with NumPy (default: python3, or else the system's)."`
}

// all prints every table.
type all struct {
	Kernels    kernels    `embed:""`
	Interfaces interfaces `embed:""`
}

func (a *all) Run(c *common) error {
	err := errors.Join(a.Kernels.Run(c), a.Interfaces.Run(c))
	if c.Target == driver.C {
		err = errors.Join(err, arrays{}.Run(c))
	}
	return err
}

func main() {
	var commands struct {
		common
		All        all        `cmd:"" default:"withargs" help:"Print every table."`
		Kernels    kernels    `cmd:"" help:"Time each program beside its roofline."`
		Interfaces interfaces `cmd:"" help:"Time some programs through each interface."`
		Arrays     arrays     `cmd:"" help:"Time reading and writing .npy files beside NumPy."`
	}
	command := kong.Parse(&commands)
	command.FatalIfErrorf(command.Run(&commands.common))
}

func (c *common) chosen(all []problem) []problem {
	return slices.DeleteFunc(slices.Clone(all), func(p problem) bool { return !c.Only.MatchString(p.file + "/" + p.String()) })
}
