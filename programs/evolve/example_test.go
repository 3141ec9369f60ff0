package evolve_test

import (
	"context"
	"fmt"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/evolve"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func Example() {
	ctx := context.Background()
	device, err := stencilc.Open(stencilc.Auto)
	check(err)
	defer device.Close()

	problem, err := evolve.HashProblem(8, 2, 64, 1) // or ReadTable, and then Split
	check(err)
	search, err := evolve.New(ctx, device, problem, evolve.DefaultOptions())
	check(err)
	defer search.Close()
	for search.Epoch() < 20 {
		check(search.Step(ctx))
	}
	formula := search.Best().Tree.Formula()
	fmt.Println(search.Epoch(), formula != "")
	// Output: 20 true
}
