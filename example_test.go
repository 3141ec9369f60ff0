package stencilc_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/stencilc/stencilc"
)

// programs stands in for an embed.FS or an os.DirFS.
var programs = fstest.MapFS{"blur.stencil": {Data: []byte(`
kernel blur(u: f64[Y, X periodic], steps: i64 = 1) {
    repeat steps {
        u[y, x] = (u[y, x-1] + u[y, x+1]) / 2
    }
}`)}}

func Example() {
	device, err := stencilc.Open(stencilc.Auto)
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()
	blur, err := device.Compile(programs, "blur.stencil", stencilc.Options{})
	if err != nil {
		log.Print(err)
		return
	}
	u := []float64{
		0, 0, 8, 0, 0,
		4, 0, 0, 0, 0,
	}
	err = blur.Run(context.Background(), stencilc.Args{"u": stencilc.Shaped(u, 2, 5), "steps": 2})
	fmt.Println(u, err)
	// Output: [2 0 4 0 2 2 0 1 1 0] <nil>
}

// A buffer stays on the device, so only the last result is copied back.
func ExampleNewBuffer() {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	device, err := stencilc.Open(stencilc.Auto)
	must(err)
	defer device.Close()
	blur, err := device.Compile(programs, "blur.stencil", stencilc.Options{})
	must(err)

	cells := []float64{0, 0, 0, 8, 0, 0, 0}
	u, err := stencilc.NewBuffer[float64](device, 1, len(cells))
	must(err)
	must(u.Write(cells))
	call, err := blur.Bind(stencilc.Args{"u": u})
	must(err)
	for _, steps := range []int{1, 2} {
		must(call.Set("steps", steps))
		must(call.Run(context.Background()))
	}
	must(u.Read(cells))
	fmt.Println(cells)
	// Output: [1 0 3 0 3 0 1]
}

// A flat slice has no shape, so all sizes but one must be given.
func ExampleKernel_Bind() {
	device, _ := stencilc.Open(stencilc.Interp)
	defer device.Close()
	blur, _ := device.Compile(programs, "blur.stencil", stencilc.Options{})

	u := make([]float64, 12)
	_, err := blur.Bind(stencilc.Args{"u": u, "X": 4})
	fmt.Println(err)
	_, err = blur.Bind(stencilc.Args{"u": u, "X": 5})
	fmt.Println(err)
	// Output:
	// <nil>
	// blur.stencil:2:13: u has 12 cells, but it is declared f64[Y, X], and no Y makes Y * X equal 12: X is 5 as given
}
