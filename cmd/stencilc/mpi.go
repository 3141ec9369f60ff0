package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/model/cluster"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/runtime/mpi"
)

// splitFlag steers how a grid is split over ranks.
type splitFlag struct {
	Split string `placeholder:"SPEC" help:"How ranks share the grid, as in Z=4,Y=2,depth=8,overlap=on (default: the model's choice)."`
}

func (f *splitFlag) wish() (cluster.Wish, error) {
	wish, err := cluster.ParseWish(f.Split)
	if err != nil {
		return wish, usagef("--split: %w", err)
	}
	return wish, nil
}

// mpiFlags are those of the commands that can run under mpirun.
type mpiFlags struct {
	MPI bool `name:"mpi" help:"Split the fields over the ranks of an MPI job, as in 'mpirun -n 4 stencilc ... --mpi'."`
	splitFlag
}

// AfterApply refuses --split alone, and warns of a launch without --mpi. Kong calls it.
func (f *mpiFlags) AfterApply() error {
	if f.Split != "" && !f.MPI {
		return errors.New("--split needs --mpi")
	}
	if ranks := mpi.Launched(); ranks > 1 && !f.MPI && !mpi.IsFollower() {
		notice("without --mpi each of the %d ranks runs the whole kernel, and reads and writes its files by itself", ranks)
	}
	return nil
}

// ranksReport is what a report says about a split call.
type ranksReport struct {
	Ranks int    `json:"ranks"`
	Nodes int    `json:"nodes"`
	Split string `json:"split"`
	// PeakBytes is the most memory of the host's that any rank has had resident, or 0 if that is unknown.
	PeakBytes int64 `json:"peak_rank_bytes,omitempty"`
}

func (r *ranksReport) describe() string {
	text := fmt.Sprintf("%d on %d node%s, split %s", r.Ranks, r.Nodes, strings.Repeat("s", min(r.Nodes-1, 1)), r.Split)
	if r.PeakBytes > 0 {
		text += fmt.Sprintf(", at most %d MiB each", r.PeakBytes>>20)
	}
	return text
}

// reported is the exit status of a command that has printed its own error.
type reported int

func (status reported) Error() string { return fmt.Sprint("exit status ", int(status)) }

// reportAlone is report for an error that comes while ranks, if there are any, cannot talk. Rank 0 almost surely has the
// same one, so the others hold theirs back: once it has reported that, the launcher ends them.
func reportAlone(err error) int {
	if !slices.Contains(os.Args, "--mpi") {
		return report(err)
	}
	if mpi.IsFollower() {
		signal.Reset()
		time.Sleep(5 * time.Second)
	}
	status := report(err)
	mpi.Abort(status)
	return status
}

// rankJob is a job on one rank.
type rankJob struct {
	*job
	world  *mpi.World
	node   mpi.Node
	device *runtime.Device
	part   *mpi.Part
}

// onRanks runs work on this rank, and ends the process. If any rank fails, the first of those prints its error, and all end with its status.
func onRanks(ctx context.Context, work func(context.Context, *rankJob) error) error {
	world, err := mpi.Open()
	if err != nil {
		return reported(reportAlone(err))
	}
	status := 0
	if err = world.Sync(safely(ctx, work, &rankJob{world: world})); !errors.Is(err, mpi.ErrElsewhere) {
		status = report(err)
	}
	world.Exit(int(world.Most(int64(status))))
	return nil
}

// safely runs work and releases what it has opened. A panic must become an error here, or the other ranks would wait.
func safely(ctx context.Context, work func(context.Context, *rankJob) error, r *rankJob) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = r.world.Sync(internalError(cause))
		}
		if r.device != nil {
			r.device.Close()
		}
		if r.job != nil {
			r.close()
		}
	}()
	if err = work(ctx, r); err != nil && !errors.Is(err, mpi.ErrElsewhere) {
		return cmp.Or(ctx.Err(), err)
	}
	return err
}

// start opens the rank's device, and compiles its part of the job.
func (r *rankJob) start(f *kernelFlags, split *splitFlag, values runtime.Values) error {
	wish, err := split.wish()
	if err != nil {
		return err
	}
	layout, err := runtime.Resolve(r.source, r.shapes(), values)
	if err != nil {
		return err
	}
	if r.node, err = r.world.Node(); err != nil {
		return err
	}
	if r.device, err = r.node.Open(runtime.Options{Target: f.Target, Index: int(f.Device), Threads: int(f.Threads)}); err != nil {
		return err
	}
	if r.part, err = r.world.Compile(r.node, r.device, r.source, layout, mpi.Options{CompileOptions: f.compileOptions(), Wish: wish}); err != nil {
		return err
	}
	if r.compileTime += r.part.CompileTime; r.world.Rank == 0 {
		r.advise(int(f.Threads))
	}
	return nil
}

// advise tells what makes the job slower than its user may expect.
func (r *rankJob) advise(threads int) {
	warnOfFallback(r.device)
	if threads > r.node.Cores && r.device.Info().Threads > 0 {
		notice("this rank is bound to %d of the cores, so it uses no more threads; give mpirun --bind-to none, or Open MPI --map-by slot:PE=%d", r.node.Cores, threads)
	}
	if len(r.part.Plan.Cuts) == 0 && r.world.Size > 1 {
		notice("kernel %s sweeps no grid, so every rank does all of the work", r.source.Name)
	}
}

// read returns the rank's part of each input.
func (r *rankJob) read() (map[string]*runtime.Buffer, error) {
	buffers := map[string]*runtime.Buffer{}
	for _, in := range r.inputs {
		var err error
		if buffers[in.field.Name], err = r.part.Read(in.field, in.File); err != nil {
			return nil, err
		}
	}
	return buffers, nil
}

// timing meets the other ranks, and describes the whole call.
func (r *rankJob) timing(schedule string, seconds float64) (timing, error) {
	t := r.job.timing(r.device, r.part.Layout, schedule, seconds)
	if err := r.world.Sync(nil); err != nil {
		return t, err
	}
	t.ranksReport = &ranksReport{r.world.Size, r.node.Count, r.part.Plan.String(), r.world.Most(pages.Peak())}
	return t, nil
}

func (c *runCmd) runRank(ctx context.Context, r *rankJob) (err error) {
	if r.job, err = c.prepare(); err != nil {
		return err
	}
	if err := runtime.CheckInputs(r.source, analysis.EffectsOf(r.source.Body...), r.shapes()); err != nil {
		return err
	}
	arrays, pictures, err := c.rankOutputs(r)
	if err != nil {
		return err
	}
	if err := r.start(&c.kernelFlags, &c.splitFlag, r.values); err != nil {
		return err
	}
	if err := r.part.Check(ctx, arrays); err != nil {
		return err
	}
	buffers, err := r.read()
	if err != nil {
		return err
	}
	call, err := r.part.Bind(buffers)
	if err != nil {
		return err
	}
	elapsed, err := withProgress(call, r.world.Rank == 0, func() (time.Duration, error) { return r.part.Run(ctx, call) })
	if err != nil {
		return err
	}
	if err := r.save(ctx, arrays, pictures, call); err != nil {
		return err
	}
	t, err := r.timing(call.Schedule(), elapsed.Seconds())
	if err != nil || r.world.Rank > 0 {
		return err
	}
	return c.report(t, r.source, call)
}

// rankOutputs lists the files that all the ranks are to write, and those that the first is to draw.
func (f *outputFlags) rankOutputs(r *rankJob) (arrays []mpi.Output, pictures []output, err error) {
	layout, err := runtime.Resolve(r.source, r.shapes(), r.values)
	if err != nil {
		return nil, nil, err
	}
	outputs, err := f.outputs(r.source, layout, r.world.Rank == 0)
	for _, o := range outputs {
		if o.plane != nil {
			pictures = append(pictures, o)
		} else {
			arrays = append(arrays, mpi.Output{Field: o.field, Path: o.path})
		}
	}
	return arrays, pictures, err
}

// save writes the arrays, and has the first rank draw the planes that it collects.
func (r *rankJob) save(ctx context.Context, arrays []mpi.Output, pictures []output, call *runtime.Call) (err error) {
	planes := make([][]byte, len(pictures))
	for i, o := range pictures {
		if planes[i], err = r.part.Collect(call, o.field, o.plane.First, o.plane.Counts); err != nil {
			return err
		}
		pictures[i].plane = new(o.plane.Alone())
	}
	if err := r.part.Save(ctx, arrays, call); err != nil || r.world.Rank > 0 {
		return err
	}
	return save(ctx, pictures, func(i int, use func([]byte) error) error { return use(planes[i]) })
}

func (c *benchCmd) runRank(ctx context.Context, r *rankJob) (err error) {
	if r.job, err = c.prepare(); err != nil {
		return err
	}
	if err := r.start(&c.kernelFlags, &c.splitFlag, measure.Complete(r.source, r.values)); err != nil {
		return err
	}
	inputs, err := r.read()
	if err != nil {
		return err
	}
	result, err := r.part.Measure(ctx, c.options(r.job, inputs))
	if err != nil {
		return err
	}
	t, err := r.timing(result.Schedule, result.Seconds)
	if err != nil || r.world.Rank > 0 {
		return err
	}
	return c.report(t, r.source, result)
}
