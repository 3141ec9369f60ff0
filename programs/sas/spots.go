package sas

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// spotRadius is the number of standard deviations at which a pixel's Gaussian is cut, as in sasmodels.
	spotRadius = 3
	// spotTolerance is how far two rules in a row may differ for the finer to be taken.
	spotTolerance = 1e-3
	maxSpotNodes  = 1 << 25
)

// spotRings is the number of rings in each of a sequence of finer and finer rules.
var spotRings = []int{3, 4, 6, 9, 14, 21, 32, 48}

// spots smears a detector. Each pixel is averaged by two polar rules, and takes finer ones until they agree.
type spots struct {
	Points
	rules []spotRule
	// levels holds the coarser of each pixel's two rules.
	levels []int
}

// spotRule averages over a cut Gaussian of unit width.
type spotRule struct{ along, across, weights []float64 }

func newSpots(p Points) *spots {
	s := &spots{Points: p, levels: make([]int, p.Len())}
	for _, rings := range spotRings {
		var r spotRule
		radial, spokes := gaussLegendre(rings), 2*rings
		for k, t := range radial.nodes {
			radius := (t + 1) / 2 * spotRadius
			for spoke := range spokes {
				sin, cos := math.Sincos(2 * math.Pi * (float64(spoke) + 0.25) / float64(spokes))
				r.along, r.across = append(r.along, radius*cos), append(r.across, radius*sin)
				r.weights = append(r.weights, radial.weights[k]*radius*math.Exp(-radius*radius/2))
			}
		}
		floats.Scale(1/floats.Sum(r.weights), r.weights)
		s.rules = append(s.rules, r)
	}
	return s
}

func (s *spots) nodes() nodes {
	var qx, qy []float64
	for i, level := range s.levels {
		sin, cos := math.Sincos(math.Atan2(s.Qy[i], s.Qx[i]))
		for _, r := range s.rules[level : level+2] {
			for k := range r.weights {
				along, across := r.along[k]*at(s.DQParallel, i), r.across[k]*at(s.DQPerpendicular, i)
				qx, qy = append(qx, s.Qx[i]+along*cos-across*sin), append(qy, s.Qy[i]+along*sin+across*cos)
			}
		}
	}
	return planarNodes(qx, qy)
}

// averages returns each pixel's value under its coarser and its finer rule.
func (s *spots) averages(values []float64) (both [2][]float64) {
	for _, level := range s.levels {
		for n, r := range s.rules[level : level+2] {
			both[n] = append(both[n], floats.Dot(r.weights, values[:len(r.weights)]))
			values = values[len(r.weights):]
		}
	}
	return both
}

func (s *spots) apply(values []float64) []float64 { return s.averages(values)[1] }

func (s *spots) refine(values []float64) (changed bool, rough int) {
	both := s.averages(values)
	for i, fine := range both[1] {
		if math.Abs(fine-both[0][i]) <= spotTolerance*math.Abs(fine) {
			continue
		}
		if rough++; s.levels[i]+2 < len(s.rules) && len(values) < maxSpotNodes {
			s.levels[i]++
			changed = true
		}
	}
	return changed, rough
}
