package sas

import (
	"math"
	"slices"
)

const (
	// order is the number of nodes in a panel.
	order = 12
	// panelTolerance is the share of a point's value that a panel's last two Legendre terms may make.
	panelTolerance = 3e-5
	maxPanels      = 1 << 14
	// floorShare times the least q is where a model is taken to level off, since some diverge at 0.
	floorShare = 0.02
)

// panels smears a curve. It holds the model as a polynomial on each of some intervals of q, which all points
// share, and halves an interval for as long as that matters to any point.
type panels struct {
	points []resolution
	// totals holds the integral of each point's density.
	totals []float64
	rule   rule
	// transform takes the values at a panel's nodes to their Legendre series.
	transform [order]series
	list      []panel
}

type series [order]float64

func (s *series) dot(t *series) (sum float64) {
	for k := range s {
		sum += s[k] * t[k]
	}
	return sum
}

// add adds weight times each Legendre polynomial at t.
func (s *series) add(t, weight float64) {
	before, p := 0.0, weight
	for k := range s {
		s[k] += p
		before, p = p, t*p+legendreRatios[k]*(t*p-before)
	}
}

var legendreRatios = series{0, 1. / 2, 2. / 3, 3. / 4, 4. / 5, 5. / 6, 6. / 7, 7. / 8, 8. / 9, 9. / 10, 10. / 11, 11. / 12}

type panel struct {
	lo, hi float64
	shares []share
}

// share holds the integrals of a point's density times each Legendre polynomial, over one panel.
type share struct {
	point   int
	moments series
}

func newPanels(p Points) *panels {
	s := &panels{rule: gaussLegendre(order), totals: make([]float64, p.Len())}
	for n, t := range s.rule.nodes {
		var column series
		column.add(t, s.rule.weights[n])
		for k, x := range column {
			s.transform[k][n] = x * (float64(k) + 0.5)
		}
	}
	// origin has the points that lie at q = 0 and are not smeared, for which the model must not be levelled off.
	var everyone, origin []share
	least, lo, hi := math.Inf(1), math.Inf(1), 0.0
	for i, q := range p.Q {
		r := resolutionOf(p, i)
		if s.points = append(s.points, r); q == 0 && r.density == nil {
			origin = append(origin, share{point: i, moments: series{1}})
			continue
		}
		everyone = append(everyone, share{point: i})
		lo, hi = min(lo, r.cuts[0]), max(hi, r.cuts[len(r.cuts)-1])
		if q > 0 {
			least = min(least, q)
		}
	}
	if origin != nil {
		s.list = append(s.list, panel{shares: origin})
	}
	if floor := floorShare * min(least, hi); lo < floor {
		s.list = s.with(s.list, 0, floor, everyone)
		lo = floor
	}
	for hi *= 1 + 1e-9; lo < hi; lo *= 2 {
		s.list = s.with(s.list, lo, min(2*lo, hi), everyone)
	}
	s.sumTotals()
	return s
}

// with returns list with a panel from lo to hi, if that holds a part of any of the candidates' points.
func (s *panels) with(list []panel, lo, hi float64, candidates []share) []panel {
	p := panel{lo: lo, hi: hi}
	middle, scale := (lo+hi)/2, 2/(hi-lo)
	for _, c := range candidates {
		var moments series
		s.points[c.point].sample(lo, hi, s.rule, func(r, weight float64) { moments.add((r-middle)*scale, weight) })
		if moments[0] > 0 {
			p.shares = append(p.shares, share{c.point, moments})
		}
	}
	if p.shares == nil {
		return list
	}
	return append(list, p)
}

func (s *panels) sumTotals() {
	clear(s.totals)
	for _, p := range s.list {
		for _, sh := range p.shares {
			s.totals[sh.point] += sh.moments[0]
		}
	}
}

func (s *panels) nodes() nodes {
	var q []float64
	for _, p := range s.list {
		for _, t := range s.rule.nodes {
			if p.lo == 0 {
				t = 1
			}
			q = append(q, (p.lo+p.hi)/2+t*(p.hi-p.lo)/2)
		}
	}
	return nodes{q: q}
}

// expand returns the Legendre series of each panel.
func (s *panels) expand(values []float64) []series {
	all := make([]series, len(s.list))
	for n := range all {
		for k := range order {
			all[n][k] = s.transform[k].dot((*series)(values[n*order:]))
		}
	}
	return all
}

func (s *panels) apply(values []float64) []float64 {
	result := make([]float64, len(s.points))
	for n, terms := range s.expand(values) {
		for i := range s.list[n].shares {
			sh := &s.list[n].shares[i]
			result[sh.point] += sh.moments.dot(&terms)
		}
	}
	for i := range result {
		result[i] /= s.totals[i]
	}
	return result
}

func (s *panels) refine(values []float64) (changed bool, rough int) {
	terms, sizes := s.expand(values), make([]float64, len(s.points))
	for n, p := range s.list {
		magnitude := max(math.Abs(terms[n][0]), math.Abs(terms[n][1]))
		for i := range p.shares {
			sizes[p.shares[i].point] += p.shares[i].moments[0] * magnitude
		}
	}
	var list []panel
	unhappy := map[int]bool{}
	for n, p := range s.list {
		tail := math.Abs(terms[n][order-2]) + math.Abs(terms[n][order-1])
		split := false
		for i := range p.shares {
			// The smallest numbers of f32 have too few digits to settle.
			if sh := &p.shares[i]; tail > 1e-36 && sh.moments[0]*tail > panelTolerance*sizes[sh.point] {
				split, unhappy[sh.point] = true, true
			}
		}
		if middle := (p.lo + p.hi) / 2; split && len(s.list) < maxPanels && p.hi-p.lo > 1e-6*p.hi {
			list, changed = s.with(s.with(list, p.lo, middle, p.shares), middle, p.hi, p.shares), true
		} else {
			list = append(list, p)
		}
	}
	if changed {
		s.list = slices.Clip(list)
		s.sumTotals()
	}
	return changed, len(unhappy)
}
