package stencilc_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/link"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/split"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/cpu"
	"github.com/stencilc/stencilc/runtime/driver"
)

// These tests split programs over ranks that are goroutines, with random cuts, parts and halo depths. To search further:
//
//	go test -run PropertyOnRanks/interp/solver -programs 1000 -ranks 12
var mostRanks = flag.Int("ranks", 4, "most ranks that a program is split over")

func TestPropertyOnRanks(t *testing.T) {
	t.Setenv("STENCILC_CACHE", t.TempDir())
	for _, target := range []driver.Target{driver.Interp, driver.C, driver.OpenCL} {
		t.Run(string(target), func(t *testing.T) {
			e := onRanks(t, target)
			if target == driver.Interp || *programCount > 0 {
				forPrograms(t, 8, e)
				forStencils(t, e)
				return
			}
			hold(t, progen.Solvers().Example(*firstSeed+2), *firstSeed+2, e) // compiling takes seconds
		})
	}
}

// forStencils holds e against the interpreter on the examples, and on programs that are hard to split.
func forStencils(t *testing.T, e engine) {
	for _, folder := range []string{"examples", "bench/programs", "ir/split/testdata"} {
		paths, _ := filepath.Glob(folder + "/*.stencil")
		for _, path := range paths {
			if filepath.Base(path) == "lbm2d.stencil" { // divides by densities that random data bring near zero; see the command's tests
				continue
			}
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				source, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				if bytes.Contains(source, []byte("Gray-Scott")) { // random data blow up, and their rounding with them
					source = bytes.Replace(source, []byte("repeat steps"), []byte("repeat min(steps, 4)"), 1)
				}
				for seed := range max(*programCount/10, 1) {
					hold(t, string(source), *firstSeed+seed, e)
				}
			})
		}
	}
}

func onRanks(t *testing.T, target driver.Target) engine {
	device, err := runtime.Open(runtime.Options{Target: target, Threads: 2})
	if skipIfMissing(t, err); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(device.Close)
	return func(t *testing.T, k *ir.Kernel, rng *rand.Rand) (runner, string, error) {
		language := device.ScheduleOptions("").Target
		spec, gpu := anySchedule(language, rng), language == loop.OpenCL || target == driver.Interp && rng.IntN(4) == 0
		values := valuesOf(progen.Sample(k, rng, *gridCells))
		analysis, err := split.Analyse(k, split.Options{Plain: spec == "plain", GPU: gpu, Values: values})
		if err != nil {
			return nil, "", unlessRefusable(t, err)
		}
		cuts := slices.DeleteFunc(slices.Clone(analysis.Directions), func(*split.Direction) bool { return rng.IntN(3) == 0 })
		if len(cuts) == 0 {
			cuts = analysis.Directions
		}
		how := fmt.Sprintf("--target %s --schedule '%s' gpu=%t", target, spec, gpu)
		var programs [2]*split.Program
		for i := range programs {
			if programs[i], err = analysis.Split(cuts, i == 1); err != nil {
				return nil, how, unlessRefusable(t, err)
			}
		}
		kernels, deep := map[*split.Program]*runtime.Kernel{}, min(rng.IntN(4), 1)
		return func(ctx context.Context, in progen.Inputs) error {
			p, layout := programs[deep], anyLayout(len(cuts), rng)
			if ranks := productOf(layout.Parts); !p.Rank(valuesOf(in), layout, ranks-1).HasRoom() {
				p = programs[0]
			}
			if kernels[p] == nil {
				if kernels[p], err = device.Compile(p.Kernel, runtime.CompileOptions{Schedule: spec}); err != nil {
					return err
				}
				t.Cleanup(kernels[p].Close)
			}
			t.Logf("%s: cuts %v, %+v, deep %t", in, namesOf(cuts), layout, p.Deep)
			return runRanks(ctx, kernels[p], p, layout, in)
		}, how, nil
	}
}

// unlessRefusable returns err, unless that is a refusal of a program that need not be a stencil.
func unlessRefusable(t *testing.T, err error) error {
	if _, refused := errors.AsType[*ir.Fault](err); refused && !strings.Contains(t.Name(), "/solver/") && !strings.HasSuffix(t.Name(), ".stencil") {
		t.Log(err)
		return nil
	}
	return err
}

func namesOf(cuts []*split.Direction) (names []string) {
	for _, d := range cuts {
		names = append(names, d.Name)
	}
	return names
}

func anyLayout(cuts int, rng *rand.Rand) split.Layout {
	layout := split.Layout{Parts: slices.Repeat([]int64{1}, cuts), Depth: 1 + rng.Int64N(5), Overlap: rng.IntN(2) == 0}
	for ranks, factor := 1+rng.Int64N(int64(*mostRanks)), int64(2); ranks > 1 && cuts > 0; {
		if ranks%factor != 0 {
			factor++
			continue
		}
		layout.Parts[rng.IntN(cuts)] *= factor
		ranks /= factor
	}
	return layout
}

func productOf(numbers []int64) int64 {
	product := int64(1)
	for _, n := range numbers {
		product *= n
	}
	return product
}

func valuesOf(in progen.Inputs) map[*ir.Var]ir.Value {
	values := map[*ir.Var]ir.Value{}
	for i, size := range in.Kernel.Sizes {
		values[size] = ir.Value{Int: in.Sizes[i]}
	}
	for i, p := range in.Kernel.Params {
		if p.Scalar != nil {
			values[p.Scalar] = in.Args[i].Value
		}
	}
	return values
}

// runRanks deals out the inputs, runs every rank, and collects the fields. Its error is the first of any rank.
func runRanks(ctx context.Context, kernel *runtime.Kernel, p *split.Program, layout split.Layout, in progen.Inputs) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	given, office := in.Clone(), &postOffice{queues: map[[2]int64]chan []byte{}}
	var ranks sync.WaitGroup
	for number := range productOf(layout.Parts) {
		ranks.Go(func() {
			defer cpu.Pin()()
			ctx := link.With(ctx, &postman{postOffice: office, ctx: ctx, rank: number})
			if err := runRank(ctx, kernel, p.Rank(valuesOf(in), layout, number), given, in); err != nil {
				stop(err)
			}
		})
	}
	ranks.Wait()
	for pair, queue := range office.queues {
		if len(queue) > 0 {
			stop(fmt.Errorf("rank %d sent what rank %d did not receive", pair[0], pair[1]))
		}
	}
	return context.Cause(ctx)
}

func runRank(ctx context.Context, kernel *runtime.Kernel, rank split.Rank, given, result progen.Inputs) error {
	whole, err := runtime.Resolve(given.Kernel, nil, runtime.Named(given.Kernel, rank.Values))
	if err != nil {
		return err
	}
	fields := map[string]runtime.Field{}
	var collect []func()
	for i, p := range given.Kernel.Params {
		if p.Field == nil {
			continue
		}
		shares, first := rank.Shares(p.Field)
		part := bytes.Repeat([]byte{0xff}, p.Field.Elem.Size()) // a halo holds NaNs until it is exchanged
		for _, share := range shares {
			part = bytes.Repeat(part, int(share.Extent))
		}
		copyShare(shares, whole.Extents[p.Field], given.Args[i].Cells, part, func(whole, part []byte) { copy(part, whole) })
		if fields[p.Name()] = (runtime.Slice{Elem: p.Field.Elem.Part(), Cells: part}); first {
			collect = append(collect, func() {
				copyShare(shares, whole.Extents[p.Field], result.Args[i].Cells, part, func(whole, part []byte) { copy(whole, part) })
			})
		}
	}
	call, err := kernel.Bind(fields, runtime.Named(rank.Kernel, rank.Values))
	if err != nil {
		return err
	}
	defer call.Close()
	if err = call.Run(ctx); err == nil {
		for _, f := range collect {
			f()
		}
	}
	return err
}

// copyShare pairs each cell that a rank owns with its place in the rank's part.
func copyShare(shares []split.Share[int64], extents []int64, whole, part []byte, pair func(whole, part []byte)) {
	if len(shares) == 0 {
		pair(whole, part)
		return
	}
	s := shares[0]
	for i := range s.Count {
		w, p := int64(len(whole))/extents[0], int64(len(part))/s.Extent
		copyShare(shares[1:], extents[1:], whole[(s.First+i)*w:][:w], part[(s.Offset+i)*p:][:p], pair)
	}
}

// postOffice holds the messages between each pair of ranks.
type postOffice struct {
	lock   sync.Mutex
	queues map[[2]int64]chan []byte
}

func (o *postOffice) queue(from, to int64) chan []byte {
	o.lock.Lock()
	defer o.lock.Unlock()
	pair := [2]int64{from, to}
	if o.queues[pair] == nil {
		o.queues[pair] = make(chan []byte, 1<<12)
	}
	return o.queues[pair]
}

// postman is a rank's link. It touches cells as late as a message allows, which shows a kernel that does not wait.
type postman struct {
	*postOffice
	ctx             context.Context
	rank            int64
	sends, receives []func() error
}

func (p *postman) Post(m link.Message, cells []byte) error {
	pack := func() (packed []byte) {
		for _, offset := range m.Runs() {
			packed = append(packed, cells[offset:][:m.Run]...)
		}
		return packed
	}
	switch m.Kind {
	case link.Send:
		if !m.Idle {
			packed := pack()
			pack = func() []byte { return packed }
		}
		p.sends = append(p.sends, func() error { p.queue(p.rank, m.Peer) <- pack(); return nil })
	case link.Receive:
		p.receives = append(p.receives, func() error { return p.receive(m, cells) })
	case link.Wait:
		for _, transfer := range append(p.sends, p.receives...) {
			if err := transfer(); err != nil {
				return err
			}
		}
		p.sends, p.receives = nil, nil
	}
	return nil
}

func (p *postman) receive(m link.Message, cells []byte) error {
	select {
	case <-p.ctx.Done():
		return p.ctx.Err()
	case packed := <-p.queue(m.Peer, p.rank):
		if int64(len(packed)) != m.Bytes() {
			return fmt.Errorf("rank %d got %d bytes for %+v", p.rank, len(packed), m)
		}
		for at, offset := range m.Runs() {
			copy(cells[offset:][:m.Run], packed[at:])
		}
		return nil
	}
}
