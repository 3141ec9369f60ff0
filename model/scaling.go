package model

import "slices"

// Scaling predicts p's plan on p's own number of cores, and on up to so many steps from one to a whole socket.
// It uses layer conditions, and splits the shared caches anew for each number. It is empty for a GPU.
func (p *Prediction) Scaling(steps int) ([]*Prediction, error) {
	if p.Machine.GPU != nil {
		return nil, nil
	}
	most := max(p.Machine.CoresPerSocket, p.Cores)
	counts := []int{1, p.Cores}
	for i := range steps {
		counts = append(counts, max(most*(i+1)/steps, 1))
	}
	slices.Sort(counts)
	var all []*Prediction
	for _, cores := range slices.Compact(counts) {
		if cores == p.Cores && p.Predictor != Simulation {
			all = append(all, p)
			continue
		}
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
