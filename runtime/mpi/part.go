package mpi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/link"
	"github.com/stencilc/stencilc/ir/split"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model/cluster"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/schedule"
)

// Options say how a kernel is split and compiled.
type Options struct {
	runtime.CompileOptions
	// Wish holds the choices that are not left to the model.
	Wish cluster.Wish
}

// Part is this rank's part of a call.
type Part struct {
	// Source and Layout are the whole call.
	Source *ir.Kernel
	Layout *runtime.Layout
	// Plan is how that is split, and Kernel the code of a part.
	Plan   cluster.Plan
	Kernel *runtime.Kernel
	// CompileTime includes choosing the plan, and waiting for the rank that fills the cache.
	CompileTime time.Duration

	world   *World
	node    Node
	device  *runtime.Device
	options Options
	rank    split.Rank
	// stopped says that all ranks have seen the latest run fail.
	stopped bool
}

// Compile splits a call of k over the ranks, and compiles this one's part.
func (w *World) Compile(node Node, device *runtime.Device, k *ir.Kernel, layout *runtime.Layout, o Options) (*Part, error) {
	p := &Part{Source: k, Layout: layout, world: w, node: node, device: device, options: o}
	start := time.Now()
	analysis, blocks, err := p.analyse(k)
	if err == nil {
		err = p.choose(analysis, blocks)
	}
	if err == nil {
		p.rank, p.Kernel, err = p.compile(analysis, o.CompileOptions)
	}
	p.CompileTime = time.Since(start)
	return p, err
}

func (p *Part) isOnGPU() bool {
	target := p.device.Info().Target
	return target == driver.CUDA || target == driver.OpenCL
}

func (p *Part) analyse(k *ir.Kernel) (a *split.Analysis, blocks bool, err error) {
	return schedule.OverRanks(k, p.device.ScheduleOptions(p.options.Schedule), p.Layout.Values)
}

// choose takes the plan that the model prefers on the first rank, since the ranks' machines may differ. It fails
// unless all have the same call, for then their messages would not match.
func (p *Part) choose(analysis *split.Analysis, blocks bool) error {
	var own struct {
		Call [sha256.Size]byte
		Plan cluster.Plan
	}
	own.Call = sha256.Sum256(fmt.Append(nil, p.Source, runtime.Named(p.Source, p.Layout.Values), p.isOnGPU(), p.options.Schedule))
	if p.world.Rank == 0 {
		job := cluster.Job{
			Machine: machines.Host(), Ranks: p.world.Size, Nodes: p.node.Count,
			Threads: p.device.Info().Threads, Blocks: blocks,
		}
		if p.isOnGPU() {
			job.Machine = machines.HostGPU(p.device.Info().Report)
		}
		choice, err := cluster.NewChooser(analysis).Choose(p.Layout.Values, job, p.options.Wish)
		if err != nil {
			return err
		}
		own.Plan = choice.Plan
	}
	all, err := Gather(p.world, own)
	if err != nil {
		return err
	}
	if p.Plan = all[0].Plan; all[0].Call != own.Call {
		return fmt.Errorf("rank %d has another program, other sizes or scalars, or another kind of device than rank 0; all must see the same files and flags", p.world.Rank)
	}
	return nil
}

// compile compiles this rank's part. The first rank of each node goes ahead, so that the others find the code in the cache.
func (p *Part) compile(analysis *split.Analysis, o runtime.CompileOptions) (rank split.Rank, kernel *runtime.Kernel, err error) {
	program, err := p.Plan.Program(analysis)
	if err != nil {
		return rank, nil, err
	}
	if o.Brief = true; p.world.Rank > 0 {
		o.Dump = nil
	} else if o.Dump != nil {
		o.Dump("split", program.Kernel.String())
	}
	for _, turn := range []bool{p.node.Rank == 0, p.node.Rank > 0} {
		if turn {
			kernel, err = p.device.Compile(program.Kernel, o)
		}
		if err = p.world.Sync(err); err != nil {
			return rank, nil, err
		}
	}
	return program.Rank(p.Layout.Values, p.Plan.Layout, int64(p.world.Rank)), kernel, nil
}

// Bind returns a call on this rank's parts of some fields. The others start as zeros.
func (p *Part) Bind(buffers map[string]*runtime.Buffer) (*runtime.Call, error) {
	fields := map[string]runtime.Field{}
	for name, buffer := range buffers {
		fields[name] = buffer
	}
	return p.Kernel.Bind(fields, runtime.Named(p.rank.Kernel, p.rank.Values))
}

// Run runs a call on all ranks, and returns the time of the slowest.
func (p *Part) Run(ctx context.Context, call *runtime.Call) (time.Duration, error) {
	p.stopped = false
	if err := p.world.Sync(nil); err != nil {
		return 0, err
	}
	start := time.Now()
	err := call.Run(link.With(ctx, p.world))
	elapsed := time.Since(start)
	if err = p.world.Sync(err); err != nil {
		p.stopped = true
		return 0, err
	}
	return time.Duration(p.world.Most(int64(elapsed))), nil
}

// Measure is [measure.Run] on all ranks. The inputs of o are this rank's parts, and its values are not used.
func (p *Part) Measure(ctx context.Context, o measure.Options) (*measure.Result, error) {
	o.Values, o.Team = runtime.Named(p.rank.Kernel, p.rank.Values), team{p}
	return measure.Run(ctx, p.Kernel, o)
}

// team implements [measure.Team].
type team struct{ *Part }

func (t team) Whole() (*ir.Kernel, *runtime.Layout) { return t.Source, t.Layout }

func (t team) Longest(own time.Duration) time.Duration {
	return time.Duration(t.world.Most(int64(own)))
}

func (t team) Retries(wanted bool) bool {
	again := t.stopped && t.world.Most(ir.Truth(wanted).Value.Int) > 0
	if t.stopped = false; again {
		t.world.failed = false
	}
	return again
}

func (t team) Compile(k *ir.Kernel, o runtime.CompileOptions) (*runtime.Kernel, runtime.Values, error) {
	analysis, _, err := t.analyse(k)
	if err != nil {
		return nil, runtime.Values{}, err
	}
	rank, kernel, err := t.compile(analysis, o)
	if err != nil {
		return nil, runtime.Values{}, err
	}
	return kernel, runtime.Named(rank.Kernel, rank.Values), nil
}
