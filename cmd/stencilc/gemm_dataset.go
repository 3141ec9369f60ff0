package main

import (
	"context"
	"fmt"

	"github.com/stencilc/stencilc/programs/gemm"
	"github.com/stencilc/stencilc/tune"
)

// gemmDataFlags choose a product and the folder of its timings.
type gemmDataFlags struct {
	gemmFlags
	Data string `default:"data" placeholder:"DIR" help:"The folder of M-K-N.csv files (default: data)."`
}

func (f *gemmDataFlags) study(search *searchFlags) (*study, error) {
	k, err := gemm.Source(f.layout(), (&sourceFlags{Real: f.Real}).realType())
	if err != nil {
		return nil, err
	}
	return newStudy(k, f.Data, tune.ISAAC, search, &f.deviceFlags)
}

type gemmDatasetCmd struct {
	gemmDataFlags
	Size []string `sep:"none" default:"M,N,K=64..2560" placeholder:"NAME=A..B" help:"The multiples of A up to B, or one size (default: M,N,K=64..2560)."`
	sampleFlags
	searchFlags
}

func (c *gemmDatasetCmd) Run(ctx context.Context) error {
	s, err := c.study(&c.searchFlags)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.collect(ctx, &valueFlags{Size: c.Size}, &c.sampleFlags); err != nil {
		return err
	}
	type row struct {
		Sizes    map[string]int64 `json:"sizes"`
		Seconds  float64          `json:"seconds"`
		GFLOPS   float64          `json:"gflops"`
		Schedule string           `json:"schedule"`
	}
	rows := []row{}
	for _, sample := range s.Dataset.Samples {
		best := tune.Best(sample.Trials)
		rows = append(rows, row{s.Family.Case(sample.Shape).Sizes, best.Seconds(), s.Family.Flops(sample.Shape) / best.Seconds() / 1e9, best.Schedule})
	}
	return c.printFacts(map[string]any{"data": c.Data, "rows": rows}, [][]string{
		{"data", c.Data}, {"shapes", fmt.Sprintf("%d, won by %d profiles", len(rows), len(s.Dataset.Profiles()))},
	})
}

type gemmTrainCmd struct {
	gemmDataFlags
	trainFlags
	trialFlags
	reportFlags
}

func (c *gemmTrainCmd) Run(ctx context.Context) error {
	if err := checkAllWritable(c.HTML, c.CSV); err != nil {
		return err
	}
	s, err := c.study(&searchFlags{trialFlags: c.trialFlags})
	if err != nil {
		return err
	}
	defer s.Close()
	return s.train(ctx, &c.trainFlags, &c.reportFlags, &c.jsonFlag)
}
