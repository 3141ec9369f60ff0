package present

import (
	"fmt"
	"math"
	"slices"

	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/ir"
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
	// Clock is what the CPU ran at during the measurement, in hertz. It is 0 for a GPU.
	Clock float64 `json:"clock,omitempty"`

	prediction *model.Prediction
}

// Add appends a row for a prediction that has at least one sweep, with the MLUP/s that were measured and the host's clock then.
func (c *Comparison) Add(p *model.Prediction, schedule string, measured, clock float64) {
	main := p.Sweeps[0]
	row := Row{
		Predicted: p.MLUPS(), Measured: measured, Error: p.MLUPS()/measured - 1,
		Roofline: p.RooflineMLUPS(), ECM: main.Notation(), Bottleneck: p.Judge(main, p.Conditions(main)).Bottleneck,
		Schedule: schedule, prediction: p,
	}
	if p.Machine.GPU == nil {
		row.Clock = clock
	}
	c.Setup, c.Rows = setupOf(p, schedule), append(c.Rows, row)
	errors := make([]float64, len(c.Rows))
	for i, r := range c.Rows {
		errors[i], c.Rows[i].Sizes = math.Abs(r.Error), sizesOf(r.prediction, c.scalars()...)
	}
	c.Median, c.Ninetieth = stats.Median(errors), stats.Quantile(errors, 0.9)
}

// drift says how far the clock was from the machine file's, if that is enough to show in the errors.
func (c *Comparison) drift() string {
	const noticeable = 0.07
	var clocks []float64
	for _, r := range c.Rows {
		clocks = append(clocks, r.Clock)
	}
	usual, expected := stats.Median(clocks), float64(c.Rows[0].prediction.Machine.Clock)
	if usual == 0 || math.Abs(usual/expected-1) < noticeable {
		return ""
	}
	return fmt.Sprintf(" The processor ran at %.2f GHz, and the prediction is for %.2f GHz.", usual/1e9, expected/1e9)
}

// scalars lists those that change from row to row.
func (c *Comparison) scalars() []*ir.Var {
	return slices.DeleteFunc(series(c.predictions()).moving(), func(v *ir.Var) bool { return v.Role == ir.Size })
}

// predictions lists those of the rows.
func (c *Comparison) predictions() []*model.Prediction {
	all := make([]*model.Prediction, len(c.Rows))
	for i, r := range c.Rows {
		all[i] = r.prediction
	}
	return all
}
