// Command nufft times stencilc's non-uniform FFT beside other libraries, and prints the table of docs/nufft.md.
//
//	go run ./bench/nufft --peer 'python3 nufft.py'
//
// The peer command is given --peer, --case, --coils, --threads and --dump. It saves the case's trajectory as om.npy in
// the folder of --dump, and prints JSON with the keys forward_s, adjoint_s, forward_err and adjoint_err.
package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/bench/internal/program"
	"github.com/stencilc/stencilc/bench/internal/table"
)

type problem struct {
	// name is the peer command's, and title the table's.
	name, title, shape, real string
	tol                      float64
	coils                    []int
}

var problems = []problem{
	{"seed", "radial2d", "256,256", "f32", 6e-6, []int{1, 8, 64}},
	{"rand2d", "rand2d", "1024,1024", "f32", 1e-5, []int{1}},
	{"radial3d", "radial3d", "128,128,128", "f32", 1e-4, []int{1, 8}},
	{"double2d", "double2d", "512,512", "f64", 1e-12, []int{1}},
}

type comparison struct {
	program.Flag
	Peer    string         `required:"" help:"The command that times a peer."`
	Peers   []string       `default:"finufft,ducc"`
	Target  string         `default:"c"`
	Threads int            `default:"2"`
	Only    *regexp.Regexp `default:"." help:"A pattern for the cases, which are named like radial2d/8."`
}

func main() {
	var c comparison
	kong.Parse(&c).FatalIfErrorf(c.table())
}

// result is the seconds that forward and adjoint take, and the greater of their errors.
type result struct{ forward, adjoint, err float64 }

func (r result) String() string {
	return fmt.Sprintf("%.4g + %.4g (%.0e)", 1e3*r.forward, 1e3*r.adjoint, r.err)
}

// table prints a row for each problem and number of coils. The ratio takes the fastest peer in each direction.
func (c comparison) table() error {
	if err := c.Build(); err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "nufft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	table.Header(slices.Concat([]string{"Case", "Coils"}, c.Peers, []string{"stencilc", "Ratio"})...)
	for _, p := range problems {
		for _, coils := range p.coils {
			if !c.Only.MatchString(fmt.Sprint(p.title, "/", coils)) {
				continue
			}
			if err := c.row(p, coils, folder); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c comparison) row(p problem, coils int, folder string) error {
	row, forward, adjoint := []string{p.title, fmt.Sprint(coils)}, math.Inf(1), math.Inf(1)
	common := []string{fmt.Sprint("--coils=", coils), fmt.Sprint("--threads=", c.Threads)}
	for _, name := range c.Peers {
		var peer struct {
			Forward    float64 `json:"forward_s"`
			Adjoint    float64 `json:"adjoint_s"`
			ForwardErr float64 `json:"forward_err"`
			AdjointErr float64 `json:"adjoint_err"`
		}
		if err := program.Report(&peer, slices.Concat(strings.Fields(c.Peer), []string{"--peer", name, "--case", p.name, "--dump", folder}, common)...); err != nil {
			return err
		}
		row = append(row, result{peer.Forward, peer.Adjoint, max(peer.ForwardErr, peer.AdjointErr)}.String())
		forward, adjoint = min(forward, peer.Forward), min(adjoint, peer.Adjoint)
	}
	var own struct {
		Rows [1]struct {
			Forward    float64 `json:"forward_seconds"`
			Adjoint    float64 `json:"adjoint_seconds"`
			ForwardErr float64 `json:"forward_error"`
			AdjointErr float64 `json:"adjoint_error"`
		}
	}
	command := []string{
		c.Stencilc, "nufft", "bench", "--json", "--target", c.Target, "--om", filepath.Join(folder, "om.npy"),
		"--shape", p.shape, "--real", p.real, fmt.Sprint("--tol=", p.tol),
	}
	if err := program.Report(&own, append(command, common...)...); err != nil {
		return err
	}
	r := own.Rows[0]
	table.Row(append(row, result{r.Forward, r.Adjoint, max(r.ForwardErr, r.AdjointErr)}.String(), table.Fixed((forward+adjoint)/(r.Forward+r.Adjoint), 1))...)
	return nil
}
