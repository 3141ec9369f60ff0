package nufft

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	maxWidth  = 16
	maxDegree = 15
	// leastBand keeps the fit well conditioned where the image fills little of the grid.
	leastBand = 1.0 / 6
)

// window interpolates along one axis. For a point that lies u/2 cells past the middle of its cells, and for each
// frequency f in the band, in cycles per cell,
//
//	sum_j weight_j(u) exp(-2 pi i f (j - (width-1)/2))  ~  transform(f) exp(-pi i f u)
//
// The transform is that of a Kaiser-Bessel window. The weights are not samples of that window, but the least-squares
// solution of the equation, whose worst error is two to three times smaller.
type window struct {
	width int
	beta  float64
	// powers[k][j] is the coefficient of u**k in weight j.
	powers [][]float64
	// misfit is the greatest relative error of the equation, and gain the most by which a cell's rounding error grows.
	misfit, gain float64
}

// newWindow fits a window to the frequencies up to band, which is at most 1/2.
func newWindow(width int, band float64) *window {
	band = max(band, leastBand)
	// The best shape puts the transform's first zero near the nearest alias. This fits a search for it.
	span := float64(width)
	shift := (1.15 + 0.1/band + 0.005/(band*band*band)) * min(1, (span-1.2)/3)
	edge := span * span * band * band
	w := &window{width: width, beta: math.Pi * math.Sqrt(max(span*span*(1-band)*(1-band)-shift, edge-0.5, 0))}
	w.fit(band, degreeFor(band, roughMisfit(width, band)/2))
	w.measure(band)
	return w
}

// roughMisfit is a little less than the misfit of a window.
func roughMisfit(width int, band float64) float64 {
	return max(2*math.Exp(-math.Pi*float64(width)*math.Sqrt(1-2*max(band, leastBand))), 1e-16)
}

// degreeFor is the degree of a polynomial in u that follows exp(-pi i band u) to within tol.
func degreeFor(band, tol float64) int {
	reach := math.Pi * band / 2
	degree, tail := 1, reach*reach
	for ; tail > tol && degree < maxDegree; degree++ {
		tail *= reach / float64(degree+2)
	}
	return degree
}

// transform is 1 at frequency zero.
func (w *window) transform(frequency float64) float64 {
	spread := math.Pi * float64(w.width) * frequency
	return sinhc(w.beta*w.beta-spread*spread) / sinhc(w.beta*w.beta)
}

// sinhc is sinh(x)/x for the x whose square is given.
func sinhc(square float64) float64 {
	switch x := math.Sqrt(math.Abs(square)); {
	case square > 0:
		return math.Sinh(x) / x
	case square < 0:
		return math.Sin(x) / x
	}
	return 1
}

// weights fills in the weight of each cell for the offset u.
func (w *window) weights(dst []float64, u float64) {
	clear(dst)
	for k := len(w.powers) - 1; k >= 0; k-- {
		floats.AddScaledTo(dst, w.powers[k], u, dst)
	}
}

// response fills two rows with the real and imaginary parts of what each cell gives at a frequency.
func (w *window) response(re, im []float64, frequency float64) {
	scale := 1 / w.transform(frequency)
	for j := range w.width {
		sin, cos := math.Sincos(math.Pi * frequency * float64(2*j+1-w.width))
		re[j], im[j] = scale*cos, scale*sin
	}
}

// chebyshev is node i of n in (-1, 1). Fitting at these makes the error about even.
func chebyshev(i, n int) float64 { return math.Cos(math.Pi * (float64(i) + 0.5) / float64(n)) }

// fit solves for the weights at some offsets, and then for the polynomials through them.
func (w *window) fit(band float64, degree int) {
	frequencies, offsets := w.width+4, degree+1
	cells, wanted := mat.NewDense(2*frequencies, w.width, nil), mat.NewDense(2*frequencies, offsets, nil)
	for q := range frequencies {
		frequency := band * chebyshev(q, 2*frequencies)
		w.response(cells.RawRowView(2*q), cells.RawRowView(2*q+1), frequency)
		for i := range offsets {
			sin, cos := math.Sincos(math.Pi * frequency * chebyshev(i, offsets))
			wanted.Set(2*q, i, cos)
			wanted.Set(2*q+1, i, sin)
		}
	}
	monomials := mat.NewDense(offsets, offsets, nil)
	monomials.Apply(func(i, k int, _ float64) float64 { return math.Pow(chebyshev(i, offsets), float64(k)) }, monomials)
	var weights, powers mat.Dense
	// Both matrices have full rank, so an error could only warn of their condition, whose effect is measured next.
	_ = weights.Solve(cells, wanted)
	_ = powers.Solve(monomials, weights.T())
	for k := range offsets {
		w.powers = append(w.powers, powers.RawRowView(k))
	}
}

// measure finds the misfit and the gain. Both are even in the offset and in the frequency.
func (w *window) measure(band float64) {
	const offsets = 9
	var weights [offsets][]float64
	for i := range weights {
		weights[i] = make([]float64, w.width)
		w.weights(weights[i], float64(i)/(offsets-1))
		w.gain = max(w.gain, floats.Norm(weights[i], 2)/w.transform(band))
	}
	re, im, frequencies := make([]float64, w.width), make([]float64, w.width), 2*w.width
	for q := range frequencies + 1 {
		frequency := band * math.Sin(math.Pi/2*float64(q)/float64(frequencies))
		w.response(re, im, frequency)
		for i, at := range weights {
			sin, cos := math.Sincos(math.Pi * frequency * float64(i) / (offsets - 1))
			w.misfit = max(w.misfit, math.Hypot(floats.Dot(re, at)-cos, floats.Dot(im, at)-sin))
		}
	}
}
