package schedule_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
)

// smoother lowers a time loop, and returns the leaf for a call in which every size and count is n.
func smoother(t *testing.T, o schedule.Options, n int64) (*loop.Plan, func(*ir.Expr) (ir.Value, error)) {
	const source = "kernel k(u: f64[Y, X], steps: i64) { repeat steps { u[y, x] = u[y-1, x] + u[y+1, x] + u[y, x+1] } }"
	program, err := dsl.Compile("k.stencil", func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{Real: ir.F64})
	if err != nil {
		t.Fatal(err)
	}
	o.Hardware = loop.Hardware{VectorBytes: 32, GroupThreads: 1024}
	plan, err := schedule.Lower(program.Kernels[0], o)
	if err != nil {
		t.Fatal(err)
	}
	info := driver.Info{Threads: 2, Caches: [3]int64{32 << 10, 1 << 20, 2 << 20}}
	return plan, func(e *ir.Expr) (ir.Value, error) {
		if e.Op == ir.OpVar {
			return ir.Value{Int: n}, nil
		}
		return info.Leaf(e)
	}
}

func TestEveryOptionOfASpaceHasItsOwnSchedule(t *testing.T) {
	for _, target := range []loop.Target{loop.C, loop.OpenCL} {
		space := schedule.NewSpace(smoother(t, schedule.Options{Target: target}, 20))
		start := space.Nearest(schedule.Default)
		for i, d := range space {
			if d.Key == "depth" && slices.Max(d.Numbers) != 20 {
				t.Errorf("%s: the depths for 20 steps are %v", target, d.Numbers)
			}
			for option := range d.Options {
				point := slices.Clone(start)
				point[i] = byte(option)
				if spec := space.Spec(point); !slices.Equal(space.Nearest(spec), point) {
					t.Errorf("%s: %s does not lead back to its point", target, spec)
				}
			}
		}
	}
}

func TestDialsShareTheirCode(t *testing.T) {
	open, _ := smoother(t, schedule.Options{Dials: true}, 0)
	given, _ := smoother(t, schedule.Options{Dials: true, Spec: "depth=5,tile=6x0,band=7"}, 0)
	if driver.Print(open).Source != driver.Print(given).Source || slices.Max(open.Dials) != 0 || slices.Max(given.Dials) != 7 {
		t.Errorf("the code differs, or the dials are wrong: %v and %v", open.Dials, given.Dials)
	}
}

func TestAPrintedScheduleKeepsWhatWasGiven(t *testing.T) {
	if printed := schedule.Spell(smoother(t, schedule.Options{Target: loop.OpenCL, Spec: "group=128"}, 100)); !strings.Contains(printed, "group=128") {
		t.Errorf("the schedule is printed as %s", printed)
	}
}
