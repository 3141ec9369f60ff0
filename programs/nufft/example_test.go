package nufft_test

import (
	"context"
	"fmt"
	"log"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/programs/nufft"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	device, err := stencilc.Open(stencilc.Interp) // or Auto
	check(err)
	defer device.Close()

	const n, spokes, coils = 12, 20, 2
	shape, om := []int{n, n}, nufft.Radial(2, spokes, 2*n)
	plan, err := nufft.New[complex64](ctx, device, shape, om, nufft.Options{Tol: 1e-4, Coils: coils})
	check(err)
	images, samples := make([]complex64, coils*n*n), make([]complex64, coils*spokes*2*n)
	images[n/2*n+n/2] = 3 // the first coil's centre pixel
	check(plan.Forward(ctx, images, samples))
	fmt.Printf("sample 5 is %.2f\n", real(samples[5]))

	// Scan a phantom through two coils, and reconstruct it.
	scan, err := nufft.NewEncoding(ctx, device, shape, om, nufft.EncodingOptions[complex64]{
		Options:       nufft.Options{Tol: 1e-4, Coils: coils},
		Sensitivities: nufft.Birdcage[complex64](shape, coils),
	})
	check(err)
	truth, image := nufft.Phantom[complex64](shape), make([]complex64, n*n)
	check(scan.Forward(ctx, truth, samples))
	_, err = scan.Reconstruct(ctx, samples, image, nufft.ReconOptions[complex64]{Iterations: 10})
	check(err)
	fmt.Printf("pixel 78 is %.1f, and was %.1f\n", real(image[78]), real(truth[78]))
	// Output:
	// sample 5 is 3.00
	// pixel 78 is 0.2, and was 0.2
}
