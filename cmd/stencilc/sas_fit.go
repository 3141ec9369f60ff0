package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/stencilc/stencilc/internal/stats"
	"github.com/stencilc/stencilc/programs/sas"
	"github.com/stencilc/stencilc/programs/sas/plot"
)

type sasFitCmd struct {
	sasFlags
	Data       []string `arg:"" help:"The data files. FILE:1 is a file's second data set."`
	Fit        []string `placeholder:"NAME[=LO..HI]" help:"Free a parameter, which all the data sets share."`
	Each       []string `placeholder:"NAME[=LO..HI]" help:"Free a parameter for each data set apart. --set NAME.1=VALUE gives the second set's value."`
	QRange     string   `default:".." placeholder:"LO..HI" help:"Fit only the rows with q in this range."`
	Unweighted bool     `help:"Ignore dI, and take the uncertainties from the scatter of the residuals."`
	MaxSteps   uint16   `placeholder:"N" help:"Give up after this many steps (default: 200)."`
}

func (c *sasFitCmd) Run(ctx context.Context) error {
	free, err := c.free()
	if err != nil {
		return err
	}
	sets, err := c.datasets()
	if err != nil {
		return err
	}
	if err := c.checkOutputs(c.Data); err != nil {
		return err
	}
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer device.Close()
	options, err := c.options()
	if err != nil {
		return err
	}
	fit, err := sas.NewFit(device, sets, free, sas.FitOptions{Options: options, Unweighted: c.Unweighted, MaxSteps: int(c.MaxSteps)})
	if errors.Is(err, sas.ErrNoUncertainty) {
		return fmt.Errorf("%w; pass --unweighted to fit without it", err)
	} else if err != nil {
		return err
	}
	var result *sas.Result
	run := func() (err error) {
		result, err = fit.Run(ctx)
		return err
	}
	seconds, err := stats.MedianTime(1, 0, run)
	if seconds -= fit.CompileTime().Seconds(); err == nil && c.Repeat > 0 {
		seconds, err = stats.MedianTime(int(c.Repeat), 0, run)
	}
	if err != nil {
		return err
	}
	return c.report(sets, result, seconds)
}

func (c *sasFitCmd) free() ([]sas.Free, error) {
	var free []sas.Free
	for i, arg := range append(c.Fit, c.Each...) {
		name, text, bounded := strings.Cut(arg, "=")
		p := sas.Free{Name: strings.TrimSpace(name), Each: i >= len(c.Fit)}
		if bounded {
			bounds, err := sas.ParseInterval(text)
			if err != nil {
				return nil, usagef("the bounds of %s: %v; --set gives the starting value", name, err)
			}
			p.Bounds = &bounds
		}
		free = append(free, p)
	}
	if free == nil {
		return nil, usagef("name at least one free parameter with --fit")
	}
	return free, nil
}

func (c *sasFitCmd) datasets() ([]sas.Dataset, error) {
	within, err := sas.ParseInterval(c.QRange)
	if err != nil {
		return nil, usagef("--q-range: %v", err)
	}
	model, err := sas.Load(c.Model)
	if err != nil {
		return nil, err
	}
	all, err := readSASData(c.Data)
	if err != nil {
		return nil, err
	}
	settings, err := c.settings(len(all))
	if err != nil {
		return nil, err
	}
	if len(all) > len(c.Data) {
		notice("fitting all %d data sets together; FILE:0 picks only a file's first", len(all))
	}
	sets := make([]sas.Dataset, len(all))
	for n, d := range all {
		inRange := d.Where(func(i int) bool { return within.Min <= d.Magnitude(i) && d.Magnitude(i) <= within.Max })
		if inRange.Len() == 0 {
			return nil, fmt.Errorf("%s has no row within --q-range %s, which is in 1/Ang", d.Name, c.QRange)
		}
		sets[n].Data = c.usable(inRange)
		if sets[n].Values, err = sasValues(model, settings[n]); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// usable leaves out the rows that cannot be weighted, which is how detectors mark masked pixels.
func (c *sasFitCmd) usable(d *sas.Data) *sas.Data {
	if d.Dropped > 0 {
		notice("%s: leaving out %d rows with q = 0 or a value that is not a number", d.Name, d.Dropped)
	}
	if c.Unweighted || d.DI == nil {
		d.DI = nil
		return d
	}
	kept := d.Where(func(i int) bool { return d.DI[i] != 0 })
	if kept.Len() < d.Len() {
		notice("%s: leaving out %d rows whose dI is zero", d.Name, d.Len()-kept.Len())
	}
	return kept
}

// settings reads --set for each data set. NAME.N is for set N alone.
func (c *sasFitCmd) settings(sets int) ([]map[string]string, error) {
	given, err := assignments("set", c.Set)
	if err != nil {
		return nil, err
	}
	all := make([]map[string]string, sets)
	for n := range all {
		all[n] = maps.Clone(given)
		maps.DeleteFunc(all[n], func(name, _ string) bool { return strings.Contains(name, ".") })
	}
	for name, value := range given {
		if base, suffix, ok := strings.Cut(name, "."); ok {
			n, err := strconv.Atoi(suffix)
			if err != nil || n < 0 || n >= sets {
				return nil, fmt.Errorf("--set %s: the data sets are numbered from 0 to %d", name, sets-1)
			}
			all[n][base] = value
		}
	}
	return all, nil
}

func (c *sasFitCmd) report(sets []sas.Dataset, r *sas.Result, seconds float64) error {
	noticeUnconverged(r.Unconverged)
	var series []plot.Series
	for n, set := range sets {
		named := *set.Data
		named.Name = filepath.Base(named.Name)
		series = append(series, plot.Series{Data: &named, Model: r.Curves[n]})
	}
	parameters, correlations := map[string]any{}, map[string]map[string]float64{}
	for i, e := range r.Estimates {
		if e.AtBound {
			notice("%s ended at a bound, so its uncertainty means little", e.Name)
		}
		parameters[e.Name], correlations[e.Name] = map[string]any{"value": e.Value, "error": e.Error, "at_bound": e.AtBound}, map[string]float64{}
		for j, other := range r.Estimates {
			correlations[e.Name][other.Name] = r.Correlations[i][j]
		}
	}
	if err := c.draw(series...); err != nil {
		return err
	}
	if c.JSON {
		return printJSON(map[string]any{
			"parameters": parameters, "correlations": correlations, "chi2": r.Chi2, "points": r.Points, "steps": r.Steps, "seconds": seconds,
		})
	}
	printf("reduced chi2 %.6g from %d points, in %d steps and %.3g s\n", r.Chi2, r.Points, r.Steps, seconds)
	w := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "parameter\tvalue\terror\tcorrelations")
	for i, e := range r.Estimates {
		fmt.Fprintf(w, "%s\t%.7g\t%.3g\t%s\n", e.Name, e.Value, e.Error, strings.Trim(fmt.Sprintf("%5.2f", r.Correlations[i][:i+1]), "[]"))
	}
	return w.Flush()
}
