package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc"
	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/model/present"
	"github.com/stencilc/stencilc/programs/nufft"
)

type nufftBenchCmd struct {
	trajectoryFlags
	Coils   []int         `default:"1,8,64" placeholder:"1,8,64" help:"The numbers of coils."`
	Spokes  uint32        `placeholder:"N" help:"The spokes of the radial scan that stands in for --om (default: enough to fill k-space)."`
	Compare bool          `help:"Also time a loop over the coils and both batched forms, and check each coil against a plan for one."`
	HTML    reportPath    `name:"html" placeholder:"FILE" help:"Compare, and write the charts to a page (default name: nufft.html)."`
	Time    time.Duration `default:"100ms" help:"Roughly how long to measure each transform."`
	gridFlags
	planFlags
}

// reportPath is the name of a page, which may be left out after its flag.
type reportPath string

// Decode implements [kong.MapperValue].
func (p *reportPath) Decode(ctx *kong.DecodeContext) error {
	if *p = "nufft.html"; !ctx.Scan.Peek().IsValue() {
		return nil
	}
	return ctx.Scan.PopValueInto("file", (*string)(p))
}

type nufftBenchReport struct {
	Target  stencilc.Target   `json:"target"`
	Device  string            `json:"device"`
	Threads int               `json:"threads,omitempty"`
	Type    string            `json:"type"`
	Rows    []nufft.SurveyRow `json:"rows"`
}

func (c *nufftBenchCmd) Validate() error {
	switch {
	case len(c.Coils) == 0 || slices.Min(c.Coils) < 1:
		return usagef("--coils: expected numbers from 1 up, such as 1,8,64")
	case c.Om != "" && c.Spokes != 0:
		return usagef("--spokes is for the built-in trajectory, so it cannot go with --om")
	}
	return nil
}

func (c *nufftBenchCmd) trajectory() (*trajectory, error) {
	if c.Om == "" {
		return c.radial(int(c.Spokes), 1)
	}
	t, err := c.read()
	if err != nil {
		return nil, err
	}
	return t, t.settleShape(nil)
}

func (c *nufftBenchCmd) Run(ctx context.Context) (err error) {
	o := nufft.SurveyOptions{Counts: c.Coils, Compare: c.Compare || c.HTML != "", Budget: c.Time}
	if o.Options, err = c.options(c.gridFlags); err != nil {
		return err
	}
	t, err := c.trajectory()
	if err := cmp.Or(err, checkKeepsInputs([]string{c.Om}, string(c.HTML)), checkAllWritable(string(c.HTML))); err != nil {
		return err
	}
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	r, survey := nufftBenchReport{Target: device.Target(), Device: device.Name(), Threads: device.Info().Threads, Type: "c128"}, nufft.Survey[complex128]
	if c.single(nil) {
		r.Type, survey = "c64", nufft.Survey[complex64]
	}
	finish := func() {}
	if o.Compare {
		o.Progress, finish = showActivity("timing")
	}
	r.Rows, err = survey(ctx, device, t.shape, t.radians(), o)
	if finish(); err != nil {
		return err
	}
	return c.print(r)
}

func (c *nufftBenchCmd) print(r nufftBenchReport) error {
	report := c.present(r)
	if c.HTML != "" {
		page, err := report.HTML()
		if err != nil {
			return err
		}
		if err := atomicfile.WriteFile(string(c.HTML), page); err != nil {
			return err
		}
		notice("wrote %s", c.HTML)
	}
	if c.JSON {
		return printJSON(r)
	}
	_, err := stdout.Write(report.Text())
	return err
}

func (c *nufftBenchCmd) present(r nufftBenchReport) present.Batching {
	plan := r.Rows[0].Plan
	report := present.Batching{
		Heading: "NUFFT of many coils", Operations: []string{"Forward", "Adjoint", "Self-adjoint"},
		Forms: []string{"a loop over the coils", "batched, weights for each axis", "batched, weights in full", "the default plan"},
		Facts: [][]string{
			{"Problem", fmt.Sprintf("%s in %s, %d points from %s", times(plan.Shape), r.Type, plan.Points, cmp.Or(c.Om, "a radial scan"))},
			{"Target", fmt.Sprintf("%s (%s)", r.Target, r.Device)},
		},
		Plans: [][]string{{"coils", "plan", "forward", "adjoint", "self-adjoint", "forward error", "adjoint error", "choices"}},
	}
	// The default plan gets a line of its own only if it is not always one of the forms.
	distinct := slices.ContainsFunc(r.Rows, func(row nufft.SurveyRow) bool { return row.Plan.Weights == nufft.OnTheFly })
	for _, row := range r.Rows {
		report.Plans = append(report.Plans, []string{
			fmt.Sprint(row.Coils), duration(row.PlanSeconds), duration(row.ForwardSeconds), duration(row.AdjointSeconds), duration(row.SelfAdjointSeconds),
			fmt.Sprintf("%.1e", row.ForwardError), fmt.Sprintf("%.1e", row.AdjointError), planText(row.Plan),
		})
		forms := slices.Clip(row.Forms)
		if distinct && forms != nil {
			forms = append(forms, nufft.FormTiming{Timing: &row.Timing})
		}
		for i, form := range forms {
			timing := present.BatchTiming{Form: i, Coils: row.Coils, Skipped: form.Skipped}
			if form.Timing != nil {
				timing.Seconds, timing.Difference = form.Seconds(), *form.CoilDifference
			}
			report.Timings = append(report.Timings, timing)
		}
	}
	return report
}
