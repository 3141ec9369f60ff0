package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/programs/evolve"
)

func init() {
	register("evolve", "Evolve a tree of modular polynomials towards a hash digit or a table.", &evolveCmd{})
}

// evolveSerialWork is the most mutants times samples for which an epoch's many short sweeps are quicker on one thread.
const evolveSerialWork = 100_000

type evolveCmd struct {
	Search evolveSearchCmd `cmd:"" default:"withargs" help:"Run a search. This is the default."`
	Score  evolveScoreCmd  `cmd:"" help:"Print the coherence of given trees on given rows."`
}

// Help points to the flags of a search, whose subcommand is seldom spelt out.
func (c *evolveCmd) Help() string {
	return "Run 'stencilc evolve search --help' for the flags of a search."
}

type evolveSearchCmd struct {
	idleSourceFlags
	deviceFlags
	jsonFlag
	Seed       uint64 `default:"1" placeholder:"N" help:"Decides the rows and every mutation (default: 1)."`
	Epochs     uint32 `default:"1000" placeholder:"N" help:"Stop after this epoch (default: 1000)."`
	Bits       *int   `placeholder:"N" xor:"rows" help:"The width of the hash's input (default: 8)."`
	Modulus    int    `default:"2" placeholder:"M" help:"The modulus, from 2 to 256 (default: 2)."`
	Samples    *int   `placeholder:"N" help:"The rows to breed on (default: 64 of a hash, and up to 4096 of a table)."`
	Survivors  int    `default:"100" placeholder:"N" help:"The trees that each epoch keeps (default: 100)."`
	Offspring  int    `default:"10" placeholder:"N" help:"The mutants of each survivor (default: 10)."`
	MaxNodes   int    `default:"255" placeholder:"N" help:"The most nodes in a tree (default: 255)."`
	KeepClones bool   `help:"Select by score alone, even if all the survivors then have the same one."`

	Table        string   `placeholder:"FILE" xor:"rows" help:"Learn a CSV or .npy table of input bits and outputs, in place of the hash."`
	OutputColumn string   `placeholder:"NAME|N" help:"The table's column of outputs (default: the one whose heading says so, or the last)."`
	Holdout      *float64 `placeholder:"SHARE" help:"The share of the table's inputs to keep for testing (default: 0.2)."`

	Checkpoint      string        `placeholder:"FILE" help:"Save the search to this file, and go on from it if it exists."`
	CheckpointEvery time.Duration `default:"5s" placeholder:"TIME" help:"The time between checkpoints (default: 5s)."`
	Tree            string        `placeholder:"FILE" help:"Write the winning tree as JSON."`
	Stencil         string        `placeholder:"FILE" help:"Write the winning tree as a .stencil kernel."`
}

type evolveJSON struct {
	evolve.Result
	Formula         string  `json:"formula"`
	Polynomial      string  `json:"polynomial,omitempty"`
	Stencil         string  `json:"stencil"`
	Nodes           int     `json:"nodes"`
	Modulus         int     `json:"modulus"`
	Samples         int     `json:"samples"`
	UnseenRows      int     `json:"unseen_rows"`
	Seed            uint64  `json:"seed"`
	Epochs          int     `json:"epochs"`
	SecondsPerEpoch float64 `json:"seconds_per_epoch"`
	Compilations    int     `json:"compilations"`
	Target          string  `json:"target"`
}

func (c *evolveSearchCmd) Run(ctx context.Context) error {
	options := evolve.Options{Seed: c.Seed, Survivors: c.Survivors, Offspring: c.Offspring, MaxNodes: c.MaxNodes, KeepClones: c.KeepClones}
	if err := options.Check(); err != nil {
		return usageError{err}
	}
	if err := cmp.Or(checkKeepsInputs([]string{c.Table}, c.Tree, c.Stencil), checkAllWritable(c.Checkpoint, c.Tree, c.Stencil)); err != nil {
		return err
	}
	problem, err := c.problem()
	if err != nil {
		return err
	}
	if c.Threads == 0 && c.Survivors*c.Offspring <= evolveSerialWork/len(problem.Rows) {
		c.Threads = 1
	}
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	search, err := evolve.New(ctx, device, problem, options)
	if err != nil {
		return err
	}
	if err := c.resume(ctx, search); err != nil {
		return err
	}
	perEpoch, err := c.evolve(ctx, search)
	if err != nil {
		return err
	}
	best := search.Best()
	polynomial, _ := best.Tree.Polynomial(c.Modulus)
	return c.report(evolveJSON{
		Result: best, Formula: best.Tree.Formula(), Polynomial: polynomial, Stencil: best.Tree.Stencil(c.Modulus),
		Nodes: best.Tree.Nodes(), Modulus: c.Modulus, Samples: len(problem.Rows), UnseenRows: len(problem.Unseen),
		Seed: c.Seed, Epochs: search.Epoch(), SecondsPerEpoch: perEpoch.Seconds(), Compilations: search.Compilations(),
		Target: string(device.Target()),
	})
}

func (c *evolveSearchCmd) problem() (*evolve.Problem, error) {
	if c.Table == "" {
		if c.Holdout != nil || c.OutputColumn != "" {
			return nil, usagef("--holdout and --output-column need --table")
		}
		problem, err := evolve.HashProblem(*cmp.Or(c.Bits, new(8)), c.Modulus, *cmp.Or(c.Samples, new(64)), c.Seed)
		if err != nil {
			return nil, usageError{err}
		}
		return problem, nil
	}
	table, err := evolve.ReadTable(c.Table, c.Modulus, c.OutputColumn)
	if err != nil {
		return nil, err
	}
	notice("%s has %d rows; %s", c.Table, len(table.Rows), table.Legend)
	return table.Split(*cmp.Or(c.Holdout, new(0.2)), *cmp.Or(c.Samples, new(4096)), c.Seed)
}

func (c *evolveSearchCmd) resume(ctx context.Context, search *evolve.Search) error {
	if c.Checkpoint == "" {
		return nil
	}
	err := search.Resume(ctx, c.Checkpoint)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		notice("going on from epoch %d of %s", search.Epoch(), c.Checkpoint)
	}
	return err
}

func (c *evolveSearchCmd) save(search *evolve.Search) error {
	if c.Checkpoint == "" {
		return nil
	}
	return search.Save(c.Checkpoint)
}

// evolve runs the epochs that remain, and returns their mean time. It saves them however it ends.
func (c *evolveSearchCmd) evolve(ctx context.Context, search *evolve.Search) (perEpoch time.Duration, err error) {
	progress, finish := showActivity("evolving")
	defer finish()
	var spent time.Duration
	first, saved := search.Epoch(), time.Now()
	for search.Epoch() < int(c.Epochs) {
		start := time.Now()
		if err := search.Step(ctx); err != nil {
			return 0, errors.Join(err, c.save(search))
		}
		spent += time.Since(start)
		progress(fmt.Sprintf("epoch %d, coherence %.4f", search.Epoch(), search.Coherence()), float64(search.Epoch())/float64(c.Epochs))
		if time.Since(saved) >= c.CheckpointEvery {
			if err := c.save(search); err != nil {
				return 0, err
			}
			saved = time.Now()
		}
	}
	return spent / time.Duration(max(search.Epoch()-first, 1)), c.save(search)
}

// report prints the result even if its files cannot be written.
func (c *evolveSearchCmd) report(r evolveJSON) error {
	tree, err := json.Marshal(r.Tree)
	if c.Tree != "" && err == nil {
		err = atomicfile.WriteFile(c.Tree, append(tree, '\n'))
	}
	if c.Stencil != "" {
		err = errors.Join(err, atomicfile.WriteFile(c.Stencil, []byte(r.Stencil)))
	}
	if c.JSON {
		return errors.Join(err, printJSON(r))
	}
	printf("tree        %s  (mod %d)\n", r.Formula, r.Modulus)
	if r.Polynomial != "" {
		printf("expanded    %s\n", r.Polynomial)
	}
	printf("nodes       %d\ncoherence   %.4f\naccuracy    %.4f on the %d rows bred on\n", r.Nodes, r.Coherence, r.Accuracy, r.Samples)
	if r.UnseenAccuracy != nil {
		printf("            %.4f on %d other rows\n", *r.UnseenAccuracy, r.UnseenRows)
	}
	printf("epochs      %d, at %.3g ms each on %s\n", r.Epochs, 1e3*r.SecondsPerEpoch, r.Target)
	return err
}

type evolveScoreCmd struct {
	idleSourceFlags
	deviceFlags
	jsonFlag
	Case string `arg:"" help:"A JSON file with the modulus m, the rows x, their targets z, and candidates that each have a tree."`
}

func (c *evolveScoreCmd) Run(ctx context.Context) error {
	table, trees, err := evolve.ReadCase(c.Case)
	if err != nil {
		return err
	}
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	coherence, err := evolve.Score(ctx, device, table, trees)
	if err != nil {
		return fmt.Errorf("%s: %w", c.Case, err)
	}
	if c.JSON {
		return printJSON(map[string]any{"coherence": coherence})
	}
	for _, x := range coherence {
		printf("%v\n", x)
	}
	return nil
}
