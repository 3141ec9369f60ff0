package kernels

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestErrors(t *testing.T) {
	cells := []float32{1, 2, 3, 4, 5}
	for want, err := range map[string]error{
		"size N of kernel gather_cells is -1":                    GatherCells(nil, nil, nil, -1),
		"extent N - 1 of field to of kernel gather_cells is -1":  GatherCells(nil, nil, nil, 0),
		"field from of kernel gather_cells has 2 cells, but its": GatherCells(cells[:2], cells[3:], []int64{0, 0}, 3),
		"fields to and from of kernel gather_cells overlap":      GatherCells(cells[:2], cells[1:4], []int64{0, 0}, 3),
		"read outside field from: subscript 3 ":                  GatherCells(cells[:2], cells[2:], []int64{0, 3}, 3),
		"has 0 cells":                                            Heat(nil, 1<<32, 1<<32),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := GatherCells(cells[:2], cells[2:], []int64{2, 0}, 3); err != nil || !slices.Equal(cells, []float32{5, 3, 3, 4, 5}) {
		t.Errorf("got %v and %v", cells, err)
	}
}

func TestConcurrentCallsShareThreads(t *testing.T) {
	const n, callers = 400, 8
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	want := stencilSample[float64](n*n, 0)
	if err := Heat(want, n, n); err != nil {
		t.Fatal(err)
	}
	var calls sync.WaitGroup
	for i := 0; i < callers; i++ {
		calls.Add(1)
		go func() {
			defer calls.Done()
			got := stencilSample[float64](n*n, 0)
			if err := Heat(got, n, n); err != nil || !slices.Equal(got, want) {
				t.Errorf("a concurrent call gave another result, or the error %v", err)
			}
		}()
	}
	calls.Wait()
	if threads, _ := os.ReadDir("/proc/self/task"); len(threads) > 3*callers {
		t.Errorf("the process has %d threads", len(threads))
	}
}

func TestPureGoRefusesMoreMemoryThanThereIs(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says how much there is")
	}
	ctx := stencilOpen(1)
	if stencilAlloc[float64](ctx, true, 2, stencilRoom()/8) != nil {
		t.Error("twice the memory was allocated")
	}
	if cells := stencilAlloc[float64](ctx, true, 3<<20); len(cells) != 3<<20 {
		t.Errorf("got %d cells", len(cells))
	}
}
