// Package parallel spreads work in Go over the cores.
package parallel

import (
	"cmp"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/stencilc/stencilc/internal/arith"
)

// Each does n jobs, as many at once as there are cores. It returns the error of the earliest that fails.
func Each(n int, do func(i int) error) error {
	if n == 1 {
		return do(0)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	errs := make([]error, n)
	for i := range n {
		group.Go(func() error {
			errs[i] = do(i)
			return nil
		})
	}
	return cmp.Or(group.Wait(), cmp.Or(errs...))
}

// Shares cuts the numbers below n into a range for each core, or into fewer if they would be shorter than least.
func Shares(n, least int, do func(lo, hi int) error) error {
	shares := max(min(n/least, runtime.GOMAXPROCS(0)), 1)
	length := arith.CeilDiv(n, shares)
	return Each(shares, func(i int) error { return do(min(i*length, n), min((i+1)*length, n)) })
}
