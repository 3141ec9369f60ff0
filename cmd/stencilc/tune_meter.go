package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/stencilc/stencilc/tune"
)

// meter shows the progress of a search on standard error: as a bar on a terminal, and elsewhere as a line for
// each improvement. A failure gets a line in either case.
type meter struct {
	bar      *progressbar.ProgressBar
	terminal bool
	// terse leaves out the improvements.
	terse bool
}

func newMeter() *meter { return &meter{terminal: term.IsTerminal(int(os.Stderr.Fd()))} }

func (m *meter) show(p tune.Progress) {
	const steps = 1000
	last, best := p.Trials[len(p.Trials)-1], tune.Best(p.Trials)
	switch {
	case last.Status != tune.OK:
		cause, _, _ := strings.Cut(last.Message, "\n")
		m.say("trial %d, %s, failed (%s): %.200s", len(p.Trials), last.Schedule, last.Status, cause)
	case last.Schedule == best.Schedule && !m.terminal && !m.terse:
		m.say("trial %d: %s with %s", len(p.Trials), duration(last.Seconds()), last.Schedule)
	}
	if !m.terminal {
		return
	}
	if m.bar == nil {
		m.bar = progressbar.NewOptions(steps+1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20))
	}
	m.bar.Describe(fmt.Sprintf("%s, trial %d, best %s (%.2fx)", p.Shape, len(p.Trials), duration(best.Seconds()), p.Trials[0].Seconds()/best.Seconds()))
	_ = m.bar.Set(int(p.Share * steps))
}

func (m *meter) say(format string, args ...any) {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	notice(format, args...)
}

// clear removes the bar, so that the next search has its own.
func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	m.bar = nil
}
