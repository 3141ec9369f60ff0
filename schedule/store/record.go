package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc/schedule/forest"
)

// Version is that of the format of a record.
const Version = 1

// reach is how many doublings a shape may be from what was tuned, and still take its schedule.
const reach = 1

// outgrowth is how many times larger a shape may be than any that a chooser has seen.
const outgrowth = 8

// Record is all that tuning has found for one kernel at one site.
type Record struct {
	Version int `json:"version"`
	Key
	Axes []Axis `json:"axes"`
	// Entries are in the order in which they were tuned.
	Entries []Entry  `json:"entries,omitempty"`
	Chooser *Chooser `json:"chooser,omitempty"`
}

// Entry is the best schedule for one shape. That may be the default.
type Entry struct {
	Shape          Shape   `json:"shape"`
	Schedule       string  `json:"schedule"`
	Seconds        float64 `json:"seconds"`
	DefaultSeconds float64 `json:"default_seconds"`
}

// Chooser picks one of some schedules, its profiles, for a shape that it may never have seen.
type Chooser struct {
	Profiles []string `json:"profiles"`
	// Least and Most bound the shapes that it has learnt from, and Volume is their greatest [Shape.Volume].
	Least  Shape          `json:"least"`
	Most   Shape          `json:"most"`
	Volume float64        `json:"volume"`
	Forest *forest.Forest `json:"forest"`
}

// Parse reads a record, and checks that using it is safe.
func Parse(text []byte) (*Record, error) {
	var r Record
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, err
	}
	if r.Version != Version {
		return nil, fmt.Errorf("its format has version %d, and this stencilc reads version %d", r.Version, Version)
	}
	misfit := func(s Shape) bool { return len(s) != len(r.Axes) }
	if slices.ContainsFunc(r.Entries, func(e Entry) bool { return misfit(e.Shape) }) {
		return nil, errors.New("an entry's shape does not fit the axes")
	}
	if c := r.Chooser; c != nil && (misfit(c.Least) || misfit(c.Most) || !c.Forest.Fits(len(r.Axes), len(c.Profiles))) {
		return nil, errors.New("its chooser is damaged")
	}
	return &r, nil
}

// Marshal returns the text that [Parse] reads.
func (r *Record) Marshal() ([]byte, error) {
	text, err := json.Marshal(r)
	return append(text, '\n'), err
}

// Put adds e, in place of any entry for its shape.
func (r *Record) Put(e Entry) {
	r.Entries = append(slices.DeleteFunc(r.Entries, func(old Entry) bool { return slices.Equal(old.Shape, e.Shape) }), e)
}

// Choose returns the schedule for a shape: that of its own entry, else the chooser's, else that of the
// nearest entry. It is empty if nothing is within reach.
func (r *Record) Choose(shape Shape) string {
	if len(shape) != len(r.Axes) {
		return ""
	}
	schedule, least := "", float64(reach)
	for _, e := range r.Entries {
		if slices.Equal(e.Shape, shape) {
			return e.Schedule
		}
		if d := Distance(r.Axes, e.Shape, shape); d <= least {
			schedule, least = e.Schedule, d
		}
	}
	if c := r.Chooser; c != nil && least > 0 && c.covers(r.Axes, shape) {
		return c.Profiles[c.Forest.Choose(shape)]
	}
	return schedule
}

// Latest returns the schedule that was tuned last, or else the chooser's for the greatest sizes that it knows.
func (r *Record) Latest() string {
	if len(r.Entries) > 0 {
		return r.Entries[len(r.Entries)-1].Schedule
	}
	if c := r.Chooser; c != nil {
		return c.Profiles[c.Forest.Choose(c.Most)]
	}
	return ""
}

// covers reports whether shape is within reach of what c has learnt along every axis. An axis that varied
// may go further up, as long as the volume stays within bounds.
func (c *Chooser) covers(axes []Axis, shape Shape) bool {
	for i, axis := range axes {
		beyond := shape[i] > c.Most[i] && c.Most[i] > c.Least[i]
		if !beyond && axis.doublings(shape[i], min(max(shape[i], c.Least[i]), c.Most[i])) > reach {
			return false
		}
	}
	return shape.Volume(axes) <= outgrowth*c.Volume
}
