package tune

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/stencilc/stencilc/internal/snapshot"
	"github.com/stencilc/stencilc/ir"
)

// crew is the worker processes. They all compile, into the cache that they share. The first also holds the
// data and does the timing, while the others are idle.
type crew struct {
	command  []string
	briefing briefing
	children []*child
	// prepared is the case whose data the first child holds.
	prepared *Case
	// built holds the compilations that have succeeded.
	built map[build]Trial
}

type child struct {
	command *exec.Cmd
	encoder *gob.Encoder
	decoder *gob.Decoder
	log     firstWords
}

// firstWords keeps the start of what is written to it, which is where a crash gives its cause.
type firstWords struct{ text []byte }

func (w *firstWords) Write(p []byte) (int, error) {
	const limit = 1000
	w.text = append(w.text, p[:min(len(p), limit-len(w.text))]...)
	return len(p), nil
}

func newCrew(k *ir.Kernel, o Options) (*crew, error) {
	encoded, err := snapshot.Encode(k)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "stencilc-tune-")
	return &crew{command: o.Worker, briefing: briefing{encoded, o.Device, scratch}, children: make([]*child, o.Jobs), built: map[build]Trial{}}, err
}

func (c *crew) start() (*child, error) {
	w := &child{command: exec.Command(c.command[0], c.command[1:]...)}
	w.command.Stderr, w.command.SysProcAttr, w.command.WaitDelay = &w.log, ownGroup(), time.Second
	w.command.Env = append(os.Environ(), "TMPDIR="+c.briefing.Scratch)
	in, errIn := w.command.StdinPipe()
	out, errOut := w.command.StdoutPipe()
	if err := errors.Join(errIn, errOut, w.command.Start()); err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	w.encoder, w.decoder = gob.NewEncoder(in), gob.NewDecoder(out)
	_ = w.encoder.Encode(c.briefing) // a worker that dies shows it at the first request
	return w, nil
}

// stop ends a child, and returns how it died.
func (c *crew) stop(i int) string {
	w := c.children[i]
	if w == nil {
		return ""
	}
	if c.children[i] = nil; i == 0 {
		c.prepared = nil
	}
	killGroup(w.command.Process)
	err := w.command.Wait()
	cause, _, _ := strings.Cut(strings.TrimSpace(string(w.log.text)), "\n")
	return strings.TrimSuffix(fmt.Sprintf("the worker died (%v): %s", err, cause), ": ")
}

func (c *crew) close() {
	var all sync.WaitGroup
	for i := range c.children {
		all.Go(func() { c.stop(i) })
	}
	all.Wait()
	os.RemoveAll(c.briefing.Scratch)
}

// ask has a child answer a request within limit, if that is set. Whatever happens to the child is in the
// reply; an error says that tuning cannot go on.
func (c *crew) ask(ctx context.Context, i int, r request, limit time.Duration) (a reply, err error) {
	if c.children[i] == nil {
		if c.children[i], err = c.start(); err != nil {
			return a, err
		}
	}
	w, patience := c.children[i], ctx
	if limit > 0 {
		var cancel func()
		patience, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	spare := context.AfterFunc(patience, func() { killGroup(w.command.Process) })
	if err = w.encoder.Encode(r); err == nil {
		err = w.decoder.Decode(&a)
	}
	killed, death := !spare(), ""
	// Code that has gone wrong may have spoilt the data or the device's context.
	if err != nil || killed || a.Status == Crashed || a.Status == WrongCells {
		death = c.stop(i)
	}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return a, ctx.Err()
	case killed:
		a.Trial = Trial{Schedule: r.Schedule, Status: TimedOut, Message: fmt.Sprint("it took more than ", limit.Round(time.Millisecond))}
	case r.Time == 0:
		a.Trial = Trial{Schedule: r.Schedule, Status: NoCompile, Message: death}
	default:
		a.Trial = Trial{Schedule: r.Schedule, Status: Crashed, Message: death}
	}
	return a, nil
}

// compile compiles those of some schedules that are new, as many at once as there are children.
func (c *crew) compile(ctx context.Context, specs []string, dials bool, limit time.Duration) ([]Trial, error) {
	trials, problems := make([]Trial, len(specs)), make([]error, len(specs))
	var due []int
	for i, spec := range specs {
		if trials[i] = c.built[build{spec, dials}]; trials[i].Status != OK {
			due = append(due, i)
		}
	}
	inParallel(len(due), len(c.children), func(n, child int) {
		a, err := c.ask(ctx, child, request{Schedule: specs[due[n]], Dials: dials}, limit)
		trials[due[n]], problems[due[n]] = a.Trial, err
	})
	for _, i := range due {
		c.built[build{specs[i], dials}] = trials[i]
	}
	return trials, errors.Join(problems...)
}

// time checks and times a schedule that has been compiled.
func (c *crew) time(ctx context.Context, data *Case, r request, limit time.Duration) (reply, error) {
	if c.prepared != data {
		a, err := c.ask(ctx, 0, request{Case: data}, 0)
		if err != nil {
			return a, err
		}
		if a.Status != OK {
			return a, errors.New(a.Message)
		}
		c.prepared = data
	}
	return c.ask(ctx, 0, r, limit)
}

// inParallel calls do for each number below n, on at most so many goroutines, whose numbers it passes too.
func inParallel(n, goroutines int, do func(i, goroutine int)) {
	next := make(chan int, n)
	for i := range n {
		next <- i
	}
	close(next)
	var all sync.WaitGroup
	for g := range min(n, goroutines) {
		all.Go(func() {
			for i := range next {
				do(i, g)
			}
		})
	}
	all.Wait()
}
