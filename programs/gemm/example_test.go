package gemm_test

import (
	"context"
	"fmt"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/gemm"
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

	g, err := gemm.New[float32](device, gemm.Options{Layout: gemm.Layout{TransB: true}})
	check(err)
	a, b, c := []float32{1, 2, 3, 4}, []float32{1, 0, 1, 1, 0, 1}, make([]float32, 6) // row-major
	check(g.Multiply(ctx, gemm.Shape{M: 2, N: 3, K: 2}, 1, a, b, 0, c))
	fmt.Println(c)
	// Output: [1 3 2 3 7 4]
}
