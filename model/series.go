package model

import (
	"math"
	"slices"
)

// Scaling predicts p's plan on up to a dozen numbers of cores, from one to a whole socket or p's own number.
// It uses layer conditions, and splits the shared caches anew for each number. It is empty for a GPU.
func (p *Prediction) Scaling() ([]*Prediction, error) {
	if p.Machine.GPU != nil {
		return nil, nil
	}
	const steps = 12
	most := max(p.Machine.CoresPerSocket, p.Cores)
	counts := []int{p.Cores}
	for i := range steps {
		counts = append(counts, 1+(most-1)*i/(steps-1))
	}
	slices.Sort(counts)
	var all []*Prediction
	for _, cores := range slices.Compact(counts) {
		o := p.Options
		o.Cores, o.Predictor = cores, LayerConditions
		scaled, err := Predict(p.Plan, o)
		if err != nil {
			return nil, err
		}
		all = append(all, scaled)
	}
	return all, nil
}

// Geometric returns up to count whole numbers from first to last, both included, in about equal ratios.
// Both ends are positive.
func Geometric(first, last int64, count int) []int64 {
	steps := []int64{first}
	for i := 1; i < count-1; i++ {
		ratio := math.Pow(float64(last)/float64(first), float64(i)/float64(count-1))
		steps = append(steps, int64(math.Round(float64(first)*ratio)))
	}
	return slices.Compact(append(steps, last))
}
