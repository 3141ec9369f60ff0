package fft

import (
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/arith"
)

// maxGeneralRadix is the largest prime that is cheaper as a stage than through Bluestein's convolution.
const maxGeneralRadix = 61

func general(kernel string) program { return program{file: "general.stencil", kernel: kernel} }

// generalSteps lists the steps of the forward transform.
func (t *Transform[T]) generalSteps() []step {
	steps := []step{{{program: general("modes"), image: t.image(), grid: t.grid(), args: t.scales(), directed: true}}}
	for axis := maxAxes - 1; axis >= 0; axis-- {
		if t.axes[axis].Pitch > 1 {
			steps = append(steps, t.generalStep(axis))
		}
	}
	return steps
}

func (t *Transform[T]) weighPass() pass {
	return pass{program: general("weigh"), grid: t.grid(), weights: t.weights(), args: stencilc.Args{}}
}

// generalStep transforms an axis of any length, by way of two buffers of lines that the stages use in turn.
func (t *Transform[T]) generalStep(axis int) step {
	a := t.axes[axis]
	view, before := t.along(axis)
	chirp := slices.Repeat([]complex128{1}, a.Cells)
	spectrum := chirp
	if slices.Max(append(primeFactors(a.Cells), 1)) > maxGeneralRadix {
		chirp, spectrum = bluestein(a.Cells)
	}
	length, shape := len(spectrum), []int{len(spectrum), t.chunks, before[0].Modes, before[1].Modes, view[len(view)-1]}
	columns, lines, spare := arith.Product(shape[1:]), upload[T](t.tables, nil, shape...), upload[T](t.tables, nil, shape...)
	exchange := pass{program: general("exchange"), grid: view, directed: true, args: stencilc.Args{"chirp": t.complexes(chirp), "N": a.Modes, "Ghost": a.Ghost}}
	passes, table := step{exchange.with("lines", lines).with("done", false)}, t.complexes(roots(length))
	transform := func() {
		done := 1
		for _, radix := range generalRadices(length) {
			parts, run := length/done/radix, done*columns
			passes = append(passes, pass{program: general("stage"), args: stencilc.Args{
				"from": reshape(t.tables, lines, radix, parts, run), "to": reshape(t.tables, spare, parts, radix, run), "roots": table, "done": done,
			}})
			lines, spare, done = spare, lines, done*radix
		}
	}
	if transform(); length > a.Cells {
		passes = append(passes, pass{program: general("convolve"), args: stencilc.Args{"lines": reshape(t.tables, lines, length, columns), "spectrum": t.complexes(spectrum)}})
		transform()
	}
	return append(passes, exchange.with("lines", lines).with("done", true))
}

// generalRadices lists the prime factors of n, with each pair of twos as a four. The fours come first.
func generalRadices(n int) (radices []int) {
	for ; n%4 == 0; n /= 4 {
		radices = append(radices, 4)
	}
	return append(radices, primeFactors(n)...)
}

// bluestein returns the chirp of a length, and the spectrum of its conjugate over a longer and smooth one.
func bluestein(n int) (chirp, spectrum []complex128) {
	m := Smooth(2*n - 1)
	chirp, spectrum = make([]complex128, n), make([]complex128, m)
	for k := range chirp {
		chirp[k] = root(k*k, 2*n)
		spectrum[k] = cmplx.Conj(chirp[k]) / complex(float64(m), 0)
		spectrum[(m-k)%m] = spectrum[k]
	}
	return chirp, fourier.NewCmplxFFT(m).Coefficients(nil, spectrum)
}
