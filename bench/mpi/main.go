// Command mpi times ranks of one thread each beside one process with as many threads, and prints the tables of
// docs/mpi.md. Run it from the repository's root on an idle machine.
//
//	go run ./bench/mpi --ranks 16 heat3d=384 wave3d=320
package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/bench/internal/program"
	"github.com/stencilc/stencilc/bench/internal/table"
)

type flags struct {
	program.Flag
	Cases    []string `arg:"" help:"Examples with the axes Z, Y and X, and their extent, as in heat3d=384."`
	Launcher string   `default:"mpirun --bind-to core" help:"What starts the ranks."`
	Ranks    []int    `default:"2" help:"The numbers of ranks."`
	Rounds   int      `default:"3" help:"How often threads and ranks take turns. The round with the median ratio is printed."`
	Repeat   int      `default:"3" help:"The timed calls of each turn."`
	Split    string   `help:"Passed on to the ranks."`
}

type report struct {
	MLUPS     float64
	Split     string
	PeakBytes int64 `json:"peak_rank_bytes"`
}

// round is one turn of each.
type round struct{ threads, ranks report }

func (r round) ratio() float64 { return r.ranks.MLUPS / r.threads.MLUPS }

func main() {
	command := kong.Parse(&flags{})
	command.FatalIfErrorf(command.Run())
}

func (f *flags) Run() error {
	if err := f.Build(); err != nil {
		return err
	}
	table.Header("Case", "Size", "Ranks", "Split", "Threads, MLUP/s", "Ranks, MLUP/s", "Ratio", "Peak of a rank, MiB")
	for _, c := range f.Cases {
		name, extent, _ := strings.Cut(c, "=")
		for _, ranks := range f.Ranks {
			r, err := f.median(name, extent, ranks)
			if err != nil {
				return err
			}
			table.Row(name, extent+"³", fmt.Sprint(ranks), "`"+r.ranks.Split+"`", table.Fixed(r.threads.MLUPS, 0), table.Fixed(r.ranks.MLUPS, 0),
				table.Fixed(r.ratio(), 2), fmt.Sprint(r.ranks.PeakBytes>>20))
		}
	}
	return nil
}

func (f *flags) median(name, extent string, ranks int) (round, error) {
	bench := []string{f.Stencilc, "bench", "examples/" + name + ".stencil", "--json", "--target=c", "--size=Z,Y,X=" + extent, fmt.Sprint("--repeat=", f.Repeat)}
	launcher := append(strings.Fields(f.Launcher), "-n", fmt.Sprint(ranks))
	rounds := make([]round, max(f.Rounds, 1))
	for i := range rounds {
		if err := program.Report(&rounds[i].threads, append(bench, fmt.Sprint("--threads=", ranks))...); err != nil {
			return round{}, err
		}
		if err := program.Report(&rounds[i].ranks, slices.Concat(launcher, bench, []string{"--threads=1", "--mpi", "--split=" + f.Split})...); err != nil {
			return round{}, err
		}
	}
	slices.SortFunc(rounds, func(a, b round) int { return cmp.Compare(a.ratio(), b.ratio()) })
	return rounds[(len(rounds)-1)/2], nil
}
