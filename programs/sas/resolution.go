package sas

import (
	"math"
	"slices"
)

// A pinhole's Gaussian is cut at these numbers of standard deviations, as in sasmodels.
const pinholeBelow, pinholeAbove = 2.5, 3

// resolution is the distribution of |q| that one point of a curve averages over.
type resolution struct {
	// density need not be normalised. It is nil for a point that is not smeared, whose one cut is its q.
	density func(r float64) float64
	// cuts rise from one end of the distribution to the other. The density is smooth between them, in the
	// square root of the distance from the last of roots, if there is one.
	cuts, roots []float64
}

func resolutionOf(p Points, i int) resolution {
	const negligible = 1e-7
	q := p.Q[i]
	kept := func(list []float64) float64 {
		if x := at(list, i); x > negligible*q {
			return x
		}
		return 0
	}
	length, width, sigma := kept(p.SlitLength), kept(p.SlitWidth), kept(p.DQ)
	switch {
	case length > 0 && width > 0:
		return rectangular(q, length, width)
	case length > 0 && math.Hypot(q, length) > q*(1+negligible):
		density := func(r float64) float64 { return r / math.Sqrt((r-q)*(r+q)) }
		return resolution{density, []float64{q, math.Hypot(q, length)}, []float64{q}}
	case width > 0:
		return folded(func(float64) float64 { return 1 }, q-width, q+width)
	case sigma > 0 && length == 0:
		gaussian := func(r float64) float64 { return math.Exp(-(r - q) * (r - q) / (2 * sigma * sigma)) }
		return folded(gaussian, q-pinholeBelow*sigma, q, q+pinholeAbove*sigma)
	}
	return resolution{cuts: []float64{q}}
}

// folded returns the distribution of the magnitude of a signed q, which lies between the first and last of cuts.
func folded(density func(float64) float64, cuts ...float64) resolution {
	lowest := cuts[0]
	if lowest >= 0 {
		return resolution{density: density, cuts: cuts}
	}
	cuts = append(cuts[1:], 0, -lowest)
	slices.Sort(cuts)
	return resolution{cuts: cuts, density: func(r float64) float64 {
		if r < -lowest {
			return density(r) + density(-r)
		}
		return density(r)
	}}
}

// rectangular returns the distribution over a slit, from the length of each circle's arc within it.
func rectangular(q, length, width float64) resolution {
	near, far := math.Abs(q-width), q+width
	arc := func(r, edge float64) float64 { return max(0, math.Asin(min(1, length/r))-math.Acos(min(1, edge/r))) }
	roots := []float64{max(q-width, 0), near, far, max(length, q-width), math.Hypot(near, length), math.Hypot(far, length)}
	slices.Sort(roots)
	roots = slices.Compact(roots)
	cuts := slices.Clone(roots)
	for i := 1; i < len(roots)-1; i++ { // a root close behind is felt over about that distance
		for step := roots[i] - roots[i-1]; roots[i]+step < roots[i+1]; step *= 8 {
			cuts = append(cuts, roots[i]+step)
		}
	}
	slices.Sort(cuts)
	return resolution{cuts: cuts, roots: roots, density: func(r float64) float64 {
		return r * (arc(r, far) - math.Copysign(arc(r, near), q-width))
	}}
}

// sample calls visit with the nodes and weights of a rule for the part of the distribution from lo to below hi.
func (res resolution) sample(lo, hi float64, by rule, visit func(r, weight float64)) {
	if res.density == nil && lo <= res.cuts[0] && res.cuts[0] < hi {
		visit(res.cuts[0], 1)
	}
	for i := range len(res.cuts) - 1 {
		from, to := max(lo, res.cuts[i]), min(hi, res.cuts[i+1])
		if to-from <= 1e-12*to {
			continue
		}
		root := 0.0
		if res.roots != nil {
			behind, found := slices.BinarySearch(res.roots, from)
			if !found {
				behind--
			}
			root = res.roots[behind]
			from, to = math.Sqrt(from-root), math.Sqrt(to-root)
		}
		for k, t := range by.nodes {
			r, weight := (from+to)/2+t*(to-from)/2, by.weights[k]*(to-from)/2
			if res.roots != nil {
				r, weight = root+r*r, 2*r*weight
			}
			visit(r, weight*res.density(r))
		}
	}
}
