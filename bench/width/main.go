// Command width times ordinary programs beside their bounds, and prints the tables under "Other programs"
// in docs/performance.md. Run it from the repository's root on an idle machine.
//
//	go run ./bench/width --stencilc ./stencilc    # every table, for the CPU
//	go run ./bench/width kernels --target cuda --bytes 1e6,1e9
//	go run ./bench/width kernels --only 'thomas|prefix'
package main

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

// tinyBytes is a working set at which a call's own cost is all that counts.
const tinyBytes = 2000

type common struct {
	Threads int            `default:"2"`
	Only    *regexp.Regexp `default:"." help:"A pattern for the rows' names."`
	Bytes   []float64      `default:"1e6,2e8" help:"The working sets."`
	Budget  time.Duration  `default:"100ms" help:"How long to time each case."`
	Python  string         `default:"python3" help:"A Python with NumPy."`
}

// all prints every table.
type all struct {
	Kernels    kernels    `embed:""`
	Interfaces interfaces `embed:""`
}

func (a *all) Run(c *common) error {
	return errors.Join(a.Kernels.Run(c), a.Interfaces.Run(c), arrays{}.Run(c))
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

// compilers is how many kernels are compiled at once.
func compilers() int { return runtime.GOMAXPROCS(0) }

func printRow(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func printHeader(names ...string) {
	fmt.Println()
	printRow(names...)
	printRow(slices.Repeat([]string{"---"}, len(names))...)
}

// duration spells a time to three digits.
func duration(seconds float64) string {
	if seconds < time.Millisecond.Seconds() {
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	}
	return fmt.Sprintf("%.3g ms", seconds*1e3)
}

func ratio(bound, seconds float64) string { return fmt.Sprintf("%.2f", bound/seconds) }
