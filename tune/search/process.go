package search

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// beliefs are the hyperparameters of a process, each as the logarithm of its ratio to what is typical:
// the noise, the weight of the additive part, and then the weight of each aspect.
type beliefs []float64

const (
	noiseBelief = iota
	additiveBelief
	aspectBeliefs
)

const (
	// typicalNoise and typicalAdditive are variances, beside 1 for the product.
	typicalNoise, typicalAdditive = 0.003, 0.5
	// trendDoubt is the variance of the factor by which a trend is wrong.
	trendDoubt = 0.5
)

// sample is a point with what is expected of it before any timing, and perhaps its value.
type sample struct {
	Point
	trend, value float64
	// doubt is the variance of the value that is known beforehand.
	doubt float64
}

// process is a Gaussian process. Its covariance has a product over the parameters, in which they all
// interact, and a sum, in which each acts alone and so can be learnt from points that are far apart.
type process struct {
	// alike holds, for each parameter, the correlation of each pair of its values.
	alike           [][][]float64
	noise, additive float64

	samples []sample
	// factor holds the rows of the covariance's Cholesky factor, which grows by one with each sample.
	// residuals is the values less their trends, divided by that factor.
	factor    [][]float64
	residuals []float64
	scratch   []float64
}

func newProcess(s *Space, aspects []aspect, b beliefs, samples []sample) *process {
	p := &process{noise: typicalNoise*math.Exp(b[noiseBelief]) + 1e-6, additive: typicalAdditive * math.Exp(b[additiveBelief])}
	for _, param := range s.Params {
		p.alike = append(p.alike, tabulate(len(param.Values), func(int, int) float64 { return 1 }))
	}
	for i, a := range aspects {
		weight := a.typical * math.Exp(b[aspectBeliefs+i])
		for x, row := range a.distance {
			for y, distance := range row {
				p.alike[a.param][x][y] *= math.Exp(-weight * distance)
			}
		}
	}
	for _, s := range samples {
		p.add(s)
	}
	return p
}

// covariances returns those of s with each sample, in scratch, and its own variance.
func (p *process) covariances(s sample) (with []float64, own float64) {
	var rows [16][]float64
	alike := rows[:0]
	for i, table := range p.alike {
		alike = append(alike, table[s.Point[i]])
	}
	const level = 1 // the variance of a constant that is added everywhere
	each := p.additive / float64(len(alike))
	p.scratch = p.scratch[:0]
	for _, other := range p.samples {
		product, sum := 1.0, 0.0
		for i, row := range alike {
			c := row[other.Point[i]]
			product, sum = product*c, sum+c
		}
		p.scratch = append(p.scratch, level+product+each*sum+trendDoubt*s.trend*other.trend)
	}
	return p.scratch, level + 1 + p.additive + trendDoubt*s.trend*s.trend
}

// predict returns the mean and the variance of the value at s, the latter in units of [process.scale].
// It leaves in scratch the row that s would add to the factor.
func (p *process) predict(s sample) (mean, variance float64) {
	row, own := p.covariances(s)
	for i, known := range p.factor {
		row[i] = (row[i] - floats.Dot(known[:i], row[:i])) / known[i]
	}
	return s.trend + floats.Dot(row, p.residuals), max(own-floats.Dot(row, row), 0)
}

func (p *process) add(s sample) {
	mean, variance := p.predict(s)
	deviation := math.Sqrt(variance + p.noise + s.doubt)
	p.factor = append(p.factor, append(slices.Clip(p.scratch), deviation))
	p.samples, p.residuals = append(p.samples, s), append(p.residuals, (s.value-mean)/deviation)
}

// scale is the likeliest factor between the covariance and that of the values.
func (p *process) scale() float64 {
	return (floats.Dot(p.residuals, p.residuals) + 1) / float64(len(p.samples)+1)
}

// likelihood is the logarithm of the probability of the samples, but for a constant.
func (p *process) likelihood() float64 {
	sum := -float64(len(p.samples)+1) / 2 * math.Log(p.scale())
	for i, row := range p.factor {
		sum -= math.Log(row[i])
	}
	return sum
}

// learner keeps a draw from the beliefs that the samples leave plausible. A handful of timings cannot
// settle them, so the likeliest would be overconfident.
type learner struct {
	space   *Space
	aspects []aspect
	beliefs beliefs
}

func newLearner(s *Space) *learner {
	aspects := s.aspects()
	return &learner{s, aspects, make(beliefs, aspectBeliefs+len(aspects))}
}

// fit takes some steps of a Metropolis chain over the beliefs, and returns the process where it ends.
func (l *learner) fit(samples []sample, steps int, r *rand.Rand) *process {
	current := newProcess(l.space, l.aspects, l.beliefs, samples)
	for range steps {
		// A step that keeps the prior, a standard normal, as it is needs to be judged by the likelihood alone.
		next := slices.Clone(l.beliefs)
		for range 3 {
			i := r.IntN(len(next))
			next[i] = 0.8*next[i] + 0.6*r.NormFloat64()
		}
		if p := newProcess(l.space, l.aspects, next, samples); math.Log(r.Float64()) < p.likelihood()-current.likelihood() {
			current, l.beliefs = p, next
		}
	}
	return current
}
