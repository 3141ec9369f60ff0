package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/measure"
	"github.com/stencilc/stencilc/schedule/store"
	"github.com/stencilc/stencilc/tune"
)

// sampleFlags say which shapes are tuned.
type sampleFlags struct {
	Shapes    uint16   `default:"20" placeholder:"N" help:"Sample until there are this many shapes (default: 20)."`
	Geometric bool     `help:"Sample the logarithms of the sizes, so that thin shapes are as likely as square ones."`
	MaxGFLOP  float64  `name:"max-gflop" placeholder:"X" help:"Leave out the shapes whose call takes more operations."`
	Searches  *uint16  `placeholder:"N" help:"Search only the first N shapes, and try their winners on the others (default: search all)."`
	Try       []string `sep:"none" placeholder:"SPEC" help:"Try this schedule on every shape."`
}

// trainFlags say what becomes of their timings.
type trainFlags struct {
	Profiles uint8  `default:"16" placeholder:"N" help:"The most schedules that the chooser picks from (default: 16)."`
	Output   string `short:"o" placeholder:"DIR" help:"Also write the chooser into this folder, for a program to bring along."`
}

// study is the work on a dataset, which tune and gemm share.
type study struct {
	tune.Collector
	meter *meter
}

// newStudy opens a folder, by default in the cache. A new one for a GPU starts with columns. The caller closes the study.
func newStudy(k *ir.Kernel, dir string, columns tune.Columns, f *searchFlags, device *deviceFlags) (*study, error) {
	t, m, err := f.tuner(k, device, "")
	if err != nil {
		return nil, err
	}
	if m.terse = true; t.Site.Target == string(driver.C) {
		columns = nil
	}
	s := &study{tune.Collector{Tuner: t, Family: tune.Family{Kernel: k}, Searches: math.MaxInt}, m}
	manifest := tune.Manifest{Key: store.KeyOf(k, t.Site), Axes: store.Axes(k), Columns: columns}
	if dir == "" {
		dir, err = manifest.Path(".data")
	}
	if err == nil {
		s.Dataset, err = tune.OpenDataset(dir, manifest)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	for _, warning := range s.Dataset.Warnings {
		notice("left out: %s", warning)
	}
	s.Failed = func(err error) { m.say("left out: %v", err) }
	s.Done = func(sample *tune.Sample) {
		best := tune.Best(sample.Trials)
		m.clear()
		m.say("%s: %.1f GFLOP/s with %s", sample.Shape.Spell(manifest.Axes), s.Family.Flops(sample.Shape)/best.Seconds()/1e9, best.Schedule)
	}
	return s, nil
}

// ranges reads flags in which a value may be a range such as 64..2560.
func (s *study) ranges(f *valueFlags) ([]tune.Range, error) {
	k := s.Kernel
	var ends [2]store.Shape
	for i := range ends {
		flags, err := f.along(i, len(ends))
		if err != nil {
			return nil, err
		}
		values, err := flags.values(k)
		if err != nil {
			return nil, err
		}
		layout, err := runtime.Resolve(k, nil, measure.Complete(k, values))
		if err != nil {
			return nil, err
		}
		ends[i], s.Family.Scalars = store.ShapeOf(k, layout.Values), values.Scalars
	}
	ranges := make([]tune.Range, len(ends[0]))
	for i := range ranges {
		ranges[i] = tune.Range{Least: ends[0][i], Most: ends[1][i]}
	}
	return ranges, nil
}

// collect samples the ranges in the flags or, if they have none, adds the one shape that they give.
func (s *study) collect(ctx context.Context, values *valueFlags, f *sampleFlags) error {
	if err := s.Dataset.Takes(s.Site); err != nil {
		return fmt.Errorf("%w; choose another folder with --data", err)
	}
	ranges, err := s.ranges(values)
	if err != nil {
		return err
	}
	if err := s.Suggest(f.Try); err != nil {
		return fmt.Errorf("--try: %w", err)
	}
	if f.Searches != nil {
		s.Searches = int(*f.Searches)
	}
	defer sayIfResumable(ctx)
	defer s.meter.clear()
	if !values.hasRange() {
		shape := make(store.Shape, len(ranges))
		for i, r := range ranges {
			shape[i] = r.Least
		}
		return s.Search(ctx, shape)
	}
	sampler := &tune.Sampler{Ranges: ranges, Geometric: f.Geometric}
	if f.MaxGFLOP > 0 {
		sampler.Accepts = func(shape store.Shape) bool { return s.Family.Flops(shape) <= f.MaxGFLOP*1e9 }
	}
	return s.Sample(ctx, sampler, int(f.Shapes))
}

type trainReport struct {
	Kernel   string      `json:"kernel"`
	Data     string      `json:"data"`
	Shapes   int         `json:"shapes"`
	Profiles []string    `json:"profiles"`
	HeldOut  *tune.Score `json:"held_out"`
	// Stored says that calls on this device now use the chooser.
	Stored bool `json:"stored"`
}

// train fills the table, and fits and stores the chooser. Timings from elsewhere are only fitted.
func (s *study) train(ctx context.Context, f *trainFlags, files *reportFlags, output *jsonFlag) error {
	d := s.Dataset
	if len(d.Samples) == 0 {
		return fmt.Errorf("%s holds no timings to train on", d.Dir)
	}
	visits := 0
	s.Done = func(*tune.Sample) {
		if visits++; visits%len(d.Samples) == 0 {
			s.meter.clear()
			notice("filling the table: %d rows timed", visits)
		}
	}
	specs, elsewhere := d.Candidates(max(int(f.Profiles), 1)), d.Takes(s.Site)
	if elsewhere != nil {
		notice("%v; so missing cells are not timed, and the chooser is not stored", elsewhere)
	} else if err := s.Fill(ctx, specs); err != nil {
		s.meter.clear()
		sayIfResumable(ctx)
		return err
	}
	s.meter.clear()
	table := d.Table(specs, s.Family.Flops)
	if len(table.Shapes) == 0 {
		return fmt.Errorf("%s holds no timings of %s", d.Dir, strings.Join(specs, " or "))
	}
	record := &store.Record{Version: store.Version, Key: d.Key, Axes: d.Axes, Chooser: table.Train()}
	report := trainReport{s.Kernel.Name, d.Dir, len(table.Shapes), specs, table.Validate(s.Seed), elsewhere == nil}
	if report.Stored {
		if err := store.Update(s.Kernel, s.Site, func(r *store.Record) { r.Chooser = record.Chooser }); err != nil {
			return err
		}
	}
	facts := report.facts()
	page := func() ([]byte, error) { return table.HTML(d, s.Kernel.Name, facts) }
	if err := errors.Join(writeIfNamed(files.CSV, table.CSV), writeIfNamed(files.HTML, page), f.ship(record)); err != nil {
		return err
	}
	return output.printFacts(report, facts)
}

func (f *trainFlags) ship(r *store.Record) error {
	if f.Output == "" {
		return nil
	}
	r.Revision = "" // which names files of this machine
	if err := os.MkdirAll(f.Output, 0o777); err != nil {
		return err
	}
	return writeIfNamed(filepath.Join(f.Output, r.FileName()), r.Marshal)
}

func (r *trainReport) facts() [][]string {
	facts := [][]string{{"data", r.Data}, {"table", fmt.Sprintf("%d shapes by %d profiles", r.Shapes, len(r.Profiles))}}
	if score := r.HeldOut; score != nil {
		percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
		facts = append(facts,
			[]string{"chooser", percent(score.Chooser) + " of the best profile's speed, on shapes left out of training"},
			[]string{"single", percent(score.Single) + " for the best single profile"})
		if score.Default > 0 {
			facts = append(facts, []string{"default", percent(score.Default)},
				[]string{"worst", percent(score.Worst) + " of the default's speed, on the shape where the chooser does worst"})
		}
	}
	return facts
}

// shapes tunes a range of shapes, and trains on all that the folder holds.
func (c *tuneCmd) shapes(ctx context.Context) error {
	if len(c.In) > 0 || c.Schedule != "" || c.T4 != "" {
		return usagef("--in, --schedule and --t4 are for one shape, and do not go with a range or --data")
	}
	k, err := c.load(c.File)
	if err != nil {
		return err
	}
	if len(store.Axes(k)) == 0 {
		return fmt.Errorf("kernel %s has no sizes, so it has only one shape", k.Name)
	}
	s, err := newStudy(k, c.Data, nil, &c.searchFlags, &c.deviceFlags)
	if err != nil {
		return err
	}
	defer s.Close()
	if len(c.Size)+len(c.Define) > 0 || c.hasRange() {
		err = s.collect(ctx, &c.valueFlags, &c.sampleFlags)
	} else {
		var values runtime.Values
		values, err = c.values(k)
		s.Family.Scalars = values.Scalars
	}
	if err != nil {
		return err
	}
	return s.train(ctx, &c.trainFlags, &c.reportFlags, &c.jsonFlag)
}
