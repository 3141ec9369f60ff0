package fft

import (
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/stencilc/stencilc"
)

// maxGeneralRadix is the largest prime that is cheaper as a stage than through Bluestein's convolution.
const maxGeneralRadix = 61

func general(kernel string) program { return program{file: "general.stencil", kernel: kernel} }

// generalPasses lists the passes of the forward transform.
func (t *Transform[T]) generalPasses() []pass {
	passes := []pass{{program: general("modes"), image: t.image(), grid: t.grid(), args: t.scales()}}
	for axis := maxAxes - 1; axis >= 0; axis-- {
		if t.axes[axis].Pitch > 1 {
			passes = append(passes, t.generalPass(axis))
		}
	}
	return passes
}

func (t *Transform[T]) weighPass() pass {
	return pass{program: general("weigh"), grid: t.grid(), weights: t.weights(), args: stencilc.Args{}}
}

// generalPass transforms an axis of any length, in the grid.
func (t *Transform[T]) generalPass(axis int) pass {
	a := t.axes[axis]
	view, before := t.along(axis)
	chirp := slices.Repeat([]complex128{1}, a.Cells)
	spectrum := chirp
	if slices.Max(append(primeFactors(a.Cells), 1)) > maxGeneralRadix {
		chirp, spectrum = bluestein(a.Cells)
	}
	stages := stockhamStages(len(spectrum))
	return pass{program: general("axis"), grid: view, args: stencilc.Args{
		"roots": t.complexes(roots(len(spectrum))), "chirp": t.complexes(chirp), "spectrum": t.complexes(spectrum),
		"stages": upload(t.tables, stages, len(stages)/2, 2),
		"A":      before[0].Modes, "B": before[1].Modes, "N": a.Modes, "ghost": a.Ghost,
	}}
}

// stockhamStages gives each stage's radix, followed by the product of those before it.
func stockhamStages(n int) []int64 {
	var stages []int64
	done := 1
	for factors := primeFactors(n); len(factors) > 0; factors = factors[1:] {
		radix := factors[0]
		if len(factors) > 1 && factors[1] == 2 {
			radix, factors = 4, factors[1:]
		}
		stages = append(stages, int64(radix), int64(done))
		done *= radix
	}
	return stages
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
