package model

import "slices"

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
