package present

import (
	"math"
	"slices"

	"github.com/stencilc/stencilc/model"
)

// Comparison holds predictions beside measurements, with the keys of its JSON form.
type Comparison struct {
	Setup
	Rows []Row `json:"rows"`
	// Median and Ninetieth are percentiles of the rows' absolute errors.
	Median    float64 `json:"median_error"`
	Ninetieth float64 `json:"p90_error"`
}

// Row is one set of sizes.
type Row struct {
	Sizes     map[string]int64 `json:"sizes"`
	Predicted float64          `json:"predicted_mlups"`
	Measured  float64          `json:"measured_mlups"`
	// Error is (Predicted - Measured) / Measured.
	Error      float64 `json:"error"`
	Roofline   float64 `json:"roofline_mlups"`
	ECM        string  `json:"ecm"`
	Bottleneck string  `json:"bottleneck"`
	Schedule   string  `json:"schedule"`

	prediction *model.Prediction
}

// Add appends a row for a prediction that has at least one sweep, with the MLUP/s that were measured.
func (c *Comparison) Add(p *model.Prediction, schedule string, measured float64) {
	main := p.Sweeps[0]
	row := Row{
		Sizes: sizesOf(p), Predicted: p.MLUPS(), Measured: measured, Error: p.MLUPS()/measured - 1,
		Roofline: p.RooflineMLUPS(), ECM: main.Notation(), Bottleneck: p.Judge(main, p.Conditions(main)).Bottleneck,
		Schedule: schedule, prediction: p,
	}
	c.Setup, c.Rows = setupOf(p, schedule), append(c.Rows, row)
	errors := make([]float64, len(c.Rows))
	for i, r := range c.Rows {
		errors[i] = r.Error
	}
	c.Median, c.Ninetieth = Percentile(errors, 0.5), Percentile(errors, 0.9)
}

// Percentile is the absolute error below which a share of errors lie, interpolated between the two nearest.
func Percentile(errors []float64, share float64) float64 {
	sorted := make([]float64, len(errors))
	for i, e := range errors {
		sorted[i] = math.Abs(e)
	}
	slices.Sort(sorted)
	whole, part := math.Modf(share * float64(len(sorted)-1))
	return sorted[int(whole)]*(1-part) + sorted[min(int(whole)+1, len(sorted)-1)]*part
}

// predictions lists those of the rows.
func (c *Comparison) predictions() []*model.Prediction {
	all := make([]*model.Prediction, len(c.Rows))
	for i, r := range c.Rows {
		all[i] = r.prediction
	}
	return all
}
