package cpu

import (
	"errors"
	"maps"
	"testing"
	"time"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/pages"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/schedule"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shift returns a call of a kernel that needs a second buffer, on a device with four threads.
func shift(t *testing.T, cells int64) *call {
	d, err := Open(4)
	if err != nil {
		t.Skip(err)
	}
	source := []byte("kernel shift(u: f64[N periodic], n: i64) { forall i in 0..n { u[i] = u[i-1] } }")
	k := must(dsl.Compile("k.stencil", func(string) ([]byte, error) { return source, nil }, dsl.Options{})).Kernels[0]
	p := must(d.Load(driver.Print(must(schedule.Lower(k, schedule.Options{Target: loop.C, Hardware: d.Info().Hardware})))))
	u := must(d.Alloc(8 * cells))
	c := must(p.Bind([]driver.Arg{{Memory: u}, {Value: ir.Value{Int: cells}}, {Value: ir.Value{Int: cells}}}))
	t.Cleanup(func() { c.Close(); p.Close(); u.Free() })
	return c.(*call)
}

func TestOnlySmallCallsRunInPlace(t *testing.T) {
	c := shift(t, 1<<20)
	for _, points := range []int64{1 << 20, 10, 1 << 20} {
		c.args[1].Value.Int = points
		if err := c.Run(t.Context()); err != nil || c.serial != (points == 10) {
			t.Errorf("%d points: serial is %v; error %v", points, c.serial, err)
		}
	}
}

func TestWorkspaceCountsAgainstMemory(t *testing.T) {
	c := shift(t, 4<<20)
	capacity := pages.Capacity
	defer func() { pages.Capacity = capacity; pages.Refresh() }()
	pages.Capacity = func() int64 { return 48 << 20 }
	if err := c.Run(t.Context()); !errors.Is(err, driver.ErrOutOfMemory) {
		t.Errorf("two buffers of 32 MiB in 48: got %v", err)
	}
	pages.Capacity = func() int64 { return 80 << 20 }
	pages.Refresh()
	if err := c.Run(t.Context()); err != nil {
		t.Errorf("two buffers of 32 MiB in 80: got %v", err)
	}
}

func TestPinHoldsForOneGoroutine(t *testing.T) {
	if _, known := threadID(); !known {
		t.Skip("threads cannot be told apart here")
	}
	unpin := Pin()
	Pin()()
	other := make(chan bool)
	go func() { other <- isPinned() }()
	if <-other || !isPinned() {
		t.Error("the wrong goroutine is pinned")
	}
	if unpin(); isPinned() {
		t.Error("it is still pinned")
	}
}

func TestOnlyNewWaitsOfBusyThreadsCount(t *testing.T) {
	before, after := map[string]account{"7": {0, 900}, "8": {0, 5}}, map[string]account{"7": {50, 920}, "9": {50, 30}, "10": {1, 80}}
	if got := longestWait(before, after); got != 30 {
		t.Errorf("got %d, want the 30 of the new thread", got)
	}
}

func TestSleepersComeAndGo(t *testing.T) {
	c := shift(t, 1<<20)
	omp, ok := gompOf(c.library)
	if !ok {
		t.Skip("needs GCC's OpenMP on Linux")
	}
	defer Pin()()
	before := waitsForCores()
	dismiss := omp.hireSleepers(5)
	hired := waitsForCores()
	maps.DeleteFunc(hired, func(thread string, _ account) bool { _, old := before[thread]; return old })
	dismiss()
	for tries, gone := 0, 0; gone < 4; tries++ {
		if tries == 1000 {
			t.Fatalf("%d threads came and %d went, want 4", len(hired), gone)
		}
		time.Sleep(5 * time.Millisecond)
		left, went := waitsForCores(), maps.Clone(hired)
		maps.DeleteFunc(went, func(thread string, _ account) bool { _, stays := left[thread]; return stays })
		gone = len(went)
	}
}
