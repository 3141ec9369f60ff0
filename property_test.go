package stencilc_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"github.com/stencilc/stencilc/internal/progen"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/interp"
	"github.com/stencilc/stencilc/ir/pass"
)

// The property tests hold every way of running a program against the interpreter. A subtest is named
// for its seed, which decides the program, its schedule and its inputs. To search further:
//
//	go test -run PropertyOnC$/solver -programs 1000 -first 5000 -timeout 1h
//	go test -run Property -for 8m -first 5000 -timeout 0
//
// Try a failure on PoCL again with POCL_WORK_GROUP_METHOD=loops: its vectoriser has faults of its own.
// A GPU's interior tiles need -cells 60000 or more.
var (
	programCount = flag.Int("programs", 0, "random programs in each family of each property test (0: a few)")
	searchTime   = flag.Duration("for", 0, "let each property test go on with further seeds for this long")
	firstSeed    = flag.Int("first", 0, "seed of the first random program")
	gridCells    = flag.Int64("cells", 6000, "most cells in a random grid")
	alwaysRandom = flag.Bool("random", false, "draw every schedule at random")
	shrinking    = flag.Bool("shrink", true, "drop the statements that a failure does not need")
)

// samples is how many sets of inputs each compiled program runs on.
const samples = 6

// An engine prepares one way of running k, which it picks with rng and describes in how.
// The runner is nil if preparing is all that is tested.
type engine func(t *testing.T, k *ir.Kernel, rng *rand.Rand) (run runner, how string, err error)

// A runner changes the cells of its inputs.
type runner func(context.Context, progen.Inputs) error

// forPrograms holds e against the interpreter on count programs of each family.
func forPrograms(t *testing.T, count int, e engine) {
	count = cmp.Or(*programCount, count)
	if *searchTime == 0 {
		forSeeds(t, *firstSeed, count, e)
		return
	}
	first := *firstSeed
	for end := time.Now().Add(*searchTime); time.Now().Before(end); first += count {
		t.Run("round", func(t *testing.T) { forSeeds(t, first, count, e) }) // which waits for its parallel tests
	}
	fmt.Printf("%s: seeds %d to %d of each family\n", t.Name(), *firstSeed, first-1)
}

func forSeeds(t *testing.T, first, count int, e engine) {
	for name, family := range progen.Families() {
		for seed := first; seed < first+count; seed++ {
			t.Run(name+"/"+strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				hold(t, family.Example(seed), seed, e)
			})
		}
	}
}

// forRegressions holds e against the interpreter on the programs that once failed.
func forRegressions(t *testing.T, e engine) {
	paths, _ := filepath.Glob("testdata/regressions/*.stencil")
	for _, path := range paths {
		t.Run("regression/"+filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			hold(t, string(source), *firstSeed, e)
		})
	}
}

func hold(t *testing.T, source string, seed int, e engine) {
	if _, err := progen.Compile(source); err != nil {
		t.Fatalf("%v\n%s", err, source)
	}
	err := disagreement(t, source, seed, e)
	if err == nil {
		return
	}
	if *shrinking {
		source = progen.Shrink(source, func(smaller string) bool {
			still := disagreement(t, smaller, seed, e)
			err = cmp.Or(still, err)
			return still != nil
		})
	}
	t.Errorf("%v\n%s", err, source)
}

// disagreement says how e differs from the interpreter on source. It is nil for a source that is refused.
func disagreement(t *testing.T, source string, seed int, e engine) (err error) {
	k, err := progen.Compile(source)
	if err != nil {
		return nil
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	run, how, err := e(t, k, rand.New(rand.NewPCG(uint64(seed), samples)))
	if err != nil {
		return fmt.Errorf("%s: %w", how, err)
	}
	if run == nil {
		return nil
	}
	for sample := range samples {
		c := progen.NewCase(k, rand.New(rand.NewPCG(uint64(seed), uint64(sample))), *gridCells>>(sample%3*2))
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		err := c.Check(func(in progen.Inputs) error { return run(ctx, in) })
		cancel()
		if err != nil {
			return fmt.Errorf("%s %s: %w", how, c.Inputs, err)
		}
	}
	return nil
}

func TestPropertyOfPasses(t *testing.T) {
	forPrograms(t, 60, afterPasses)
	forRegressions(t, afterPasses)
}

func afterPasses(_ *testing.T, k *ir.Kernel, rng *rand.Rand) (runner, string, error) {
	plain := rng.IntN(4) == 0
	normal, err := pass.Run(k, pass.Options{Plain: plain})
	return func(ctx context.Context, in progen.Inputs) error {
		return interp.Run(ctx, normal, in.RealArgs(), in.Sizes)
	}, fmt.Sprint("plain=", plain), err
}
