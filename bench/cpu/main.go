// Command cpu times stencilc on the CPU beside other generators, and beside its own plain schedule, and
// prints the tables of docs/performance.md. Run it from the repository's root on an idle machine.
//
//	go run ./bench/cpu peers --peer 'python3 stencil.py'
//	go run ./bench/cpu plain
//
// The peer command is given --peer, --case, --size and --threads, and prints JSON with the key mlups.
package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/bench/internal/program"
	"github.com/stencilc/stencilc/bench/internal/table"
)

// problem is a program at one size. Its axes are the last of Z, Y and X.
type problem struct {
	name, file, size string
	steps            int
}

var shared = []problem{
	{"jacobi2d", "examples/jacobi2d", "4096x4096", 64},
	{"jacobi2d", "examples/jacobi2d", "4099x3571", 64},
	{"heat3d", "examples/heat3d", "384x384x384", 32},
	{"heat3d", "examples/heat3d", "401x353x379", 32},
	{"box27", "examples/box27", "384x384x384", 16},
	{"box27", "examples/box27", "401x353x379", 16},
	{"varcoef3d", "examples/varcoef3d", "320x320x320", 16},
	{"varcoef3d", "examples/varcoef3d", "311x337x323", 16},
	{"lbm2d", "examples/lbm2d", "2048x2048", 16},
	{"lbm2d", "examples/lbm2d", "2000x2000", 16},
	{"lbm2d", "examples/lbm2d", "1999x2083", 16},
	{"wave3d", "examples/wave3d", "320x320x320", 32},
	{"wave3d", "examples/wave3d", "311x337x323", 32},
	{"small3d", "examples/heat3d", "30x50x50", 1000},
	{"small3d", "examples/heat3d", "31x47x53", 1000},
}

var solvers = []problem{
	{"reaction2d", "bench/programs/reaction2d", "5003x4099", 48},
	{"fdtd2d", "bench/programs/fdtd2d", "5003x4099", 50},
	{"fdtd3d", "bench/programs/fdtd3d", "201x233x251", 20},
	{"star13", "bench/programs/star13", "301x333x351", 21},
	{"upwind2d", "bench/programs/upwind2d", "4099x4003", 45},
	{"survey2d", "bench/programs/survey2d", "5003x4099", 50},
}

type common struct {
	program.Flag
	Threads int            `default:"2"`
	Only    *regexp.Regexp `default:"." help:"A pattern for the cases, which are named like heat3d/384x384x384."`
}

func main() {
	var commands struct {
		Peers peers `cmd:"" help:"Time the default schedule beside other generators."`
		Plain plain `cmd:"" help:"Time the default schedule beside the plain one."`
	}
	command := kong.Parse(&commands)
	command.FatalIfErrorf(command.Run())
}

// rate runs a command, and returns the millions of updates a second that it reports.
func rate(command ...string) (float64, error) {
	var result struct{ MLUPS float64 }
	err := program.Report(&result, command...)
	return result.MLUPS, err
}

func (c *common) bench(p problem, schedule string) (float64, error) {
	command := []string{c.Stencilc, "bench", p.file + ".stencil", "--json", "--target=c", "--schedule=" + schedule,
		fmt.Sprint("--threads=", c.Threads), fmt.Sprint("--set=steps=", p.steps)}
	extents := strings.Split(p.size, "x")
	for i, n := range extents {
		command = append(command, fmt.Sprintf("--size=%c=%s", "ZYX"[3-len(extents)+i], n))
	}
	return rate(command...)
}

// table prints a row for each problem: the rates that others gives, that of the default schedule, and
// its ratio to the best of the others.
func (c *common) table(problems []problem, names []string, others func(p problem, name string) (float64, error)) error {
	if err := c.Build(); err != nil {
		return err
	}
	table.Header(slices.Concat([]string{"Case", "Size"}, names, []string{"stencilc", "Ratio"})...)
	for _, p := range problems {
		if !c.Only.MatchString(p.name + "/" + p.size) {
			continue
		}
		row, best := []string{p.name, strings.ReplaceAll(p.size, "x", "×")}, 0.0
		for _, name := range names {
			other, err := others(p, name)
			if err != nil {
				return err
			}
			row, best = append(row, table.Fixed(other, 0)), max(best, other)
		}
		own, err := c.bench(p, "default")
		if err != nil {
			return err
		}
		table.Row(append(row, table.Fixed(own, 0), table.Ratio(own, best))...)
	}
	return nil
}

type peers struct {
	common
	Peer  string   `required:"" help:"The command that times a peer."`
	Peers []string `default:"pystencils,devito,halide"`
}

func (c *peers) Run() error {
	return c.table(shared, c.Peers, func(p problem, name string) (float64, error) {
		return rate(append(strings.Fields(c.Peer), "--peer", name, "--case", p.name, "--size", p.size, "--threads", strconv.Itoa(c.Threads))...)
	})
}

type plain struct{ common }

func (c *plain) Run() error { return c.table(solvers, []string{"plain"}, c.bench) }
