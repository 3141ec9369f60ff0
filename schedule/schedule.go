// Package schedule decides how a kernel is carried out, and lowers it to a plan.
package schedule

import (
	"math/rand/v2"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
	"github.com/stencilc/stencilc/schedule/cpu"
	"github.com/stencilc/stencilc/schedule/gpu"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Options says what a plan is for.
type Options struct {
	Target   loop.Target
	Hardware loop.Hardware
	// Spec is a schedule as a user writes it: key=value settings joined by commas, and perhaps the word
	// plain. The model makes every choice that it leaves open.
	Spec string
	// Dials makes arguments of the numbers that only host code reads, so that trials of them share one
	// compilation. Such a plan can be run, but it does not report those choices, and the model cannot price it.
	Dials bool
	// Dump, if set, is given the kernel after each pass.
	Dump func(stage, text string)
}

// common holds the choices that are the same for every target.
type common struct {
	// Plain turns off fusion, tiles and time blocking, unless other settings ask for them.
	Plain bool `key:"plain"`
	// Fuse inlines producers into their consumers and merges sweeps.
	Fuse lower.Switch `key:"fuse"`
}

func (c common) fuses() bool { return c.Fuse == lower.On || c.Fuse == lower.Auto && !c.Plain }

// Lower returns the plan for k.
func Lower(k *ir.Kernel, o Options) (*loop.Plan, error) {
	var shared common
	target, err := targetFor(o, &shared)
	if err != nil {
		return nil, err
	}
	if err := checkSize(k); err != nil {
		return nil, err
	}
	plan := &loop.Plan{Target: o.Target, Kernel: k}
	if shared.Plain {
		plan.Choices = append(plan.Choices, loop.Choice{Key: "plain"})
	}
	if shared.Fuse != lower.Auto {
		plan.Choices = append(plan.Choices, loop.Choice{Key: "fuse", Word: shared.Fuse.String()})
	}
	normal, err := pass.Run(k, pass.Options{
		Plain:   !shared.fuses(),
		Windows: !o.Target.IsGPU() && o.Hardware.VectorBytes > 0,
		Dump:    o.Dump,
		Note:    func(pos ir.Pos, text string) { plan.Notes = append(plan.Notes, loop.Note{Pos: pos, Text: text}) },
	})
	if err != nil {
		return nil, err
	}
	lower.Plan(plan, normal, target, o.Dials)
	if err := gpu.FitArguments(plan); err != nil {
		return nil, err
	}
	keepUnreported(plan, o.Spec)
	if len(plan.Choices) == 0 {
		plan.Choices = []loop.Choice{{Key: Default}}
	}
	return plan, nil
}

// targetFor reads o.Spec into shared and into the choices of o.Target, and returns that target.
func targetFor(o Options, shared *common) (lower.Target, error) {
	if o.Target.IsGPU() {
		var choices gpu.Choices
		if err := parse(o.Spec, shared, &choices); err != nil {
			return nil, err
		}
		return gpu.New(o.Target, o.Hardware, choices, shared.Plain)
	}
	var choices cpu.Choices
	if err := parse(o.Spec, shared, &choices); err != nil {
		return nil, err
	}
	return cpu.New(o.Hardware, choices, shared.Plain)
}

// Random returns a schedule for target that is meant for tests: its tiles are small enough for tiny
// grids to cross them.
func Random(target loop.Target, r *rand.Rand) string {
	shared := common{Plain: r.IntN(10) == 0, Fuse: lower.Switch(r.IntN(3))}
	if target.IsGPU() {
		return format(shared, gpu.Random(r))
	}
	return format(shared, cpu.Random(r))
}
