// Command evolve times the epochs of evolutionary search, and shows how its memory changes over a run.
//
//	go run ./bench/evolve -seeds 12
//	go run ./bench/evolve -large -target cuda -epochs 50
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"time"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/evolve"
)

var (
	target     = flag.String("target", "c", "where to run")
	large      = flag.Bool("large", false, "take 16 bits, 4096 samples and 100,000 candidates, in place of the defaults")
	epochs     = flag.Int("epochs", 1000, "the epochs of each run")
	seeds      = flag.Uint64("seeds", 1, "run with each seed from 1 to this")
	keepClones = flag.Bool("keep-clones", false, "select by score alone")
)

func main() {
	flag.Parse()
	stencilc.Pin()
	device, err := stencilc.Open(stencilc.Target(*target))
	if err != nil {
		log.Fatal(err)
	}
	for seed := range *seeds {
		if err := run(context.Background(), device, seed+1); err != nil {
			log.Fatal(err)
		}
	}
}

func run(ctx context.Context, device *stencilc.Device, seed uint64) error {
	bits, samples, options := 8, 64, evolve.DefaultOptions()
	options.Seed, options.KeepClones = seed, *keepClones
	if *large {
		bits, samples, options.Survivors, options.Offspring = 16, 4096, 10000, 9
	}
	problem, err := evolve.HashProblem(bits, 2, samples, seed)
	if err != nil {
		return err
	}
	search, err := evolve.New(ctx, device, problem, options)
	if err != nil {
		return err
	}
	defer search.Close()
	var megabytes []uint64
	start := time.Now()
	for epoch := 1; epoch <= *epochs; epoch++ {
		if err := search.Step(ctx); err != nil {
			return err
		}
		if epoch%max(*epochs/5, 1) == 0 {
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			megabytes = append(megabytes, memory.HeapSys>>20)
		}
	}
	fmt.Printf("seed %d: coherence %.4f, %.3f ms an epoch, Go's heap at each fifth of the run %v MB\n",
		seed, search.Coherence(), 1e3*time.Since(start).Seconds()/float64(*epochs), megabytes)
	return nil
}
