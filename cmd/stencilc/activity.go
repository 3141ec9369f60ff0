package main

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// showActivity shows a bar on a terminal, and a line for each tenth of the work elsewhere.
func showActivity(verb string) (progress func(activity string, done float64), finish func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		tenths := -1
		return func(activity string, done float64) {
			if int(10*done) > tenths {
				tenths = int(10 * done)
				notice("%s, %d%%: %s", verb, 10*tenths, activity)
			}
		}, func() {}
	}
	// A terminal that redraws often would disturb the timings.
	bar := progressbar.NewOptions(100, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(time.Second/2),
		progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionSetWidth(20))
	return func(activity string, done float64) {
		bar.Describe(activity)
		_ = bar.Set(int(100 * done))
	}, func() { _ = bar.Clear() }
}
