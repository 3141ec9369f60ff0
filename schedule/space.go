package schedule

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/pass"
)

// knob says which values of a key are worth trying. A key that makes no difference to a kernel does no harm
// here, since a tuner finds that out by lowering.
type knob struct {
	key string
	// words are the values of a key that takes no number.
	words []string
	// outer and last are for a key with a number for each axis. For any other, only last is set.
	outer, last *ladder
	// length is that of a list, if it is not the number of axes.
	length int
	// firm, if set, says when every schedule gives the key, with the model's value where it is not varied.
	// That spares the compiler a search of its own, and the plan its kernels for other sizes.
	firm func(*work) bool
	// seldom says that other values seldom gain much. For a list that holds for its last number.
	seldom bool
	// limit, if set, is the greatest number that makes sense along an axis.
	limit func(w *work, axis, axes int) int
}

// ladder is the numbers to try: those from least to most among 1, 2, 3, 4, 6, 8, 12 and so on.
type ladder struct {
	least, most int
	// usual stands for the model's number where a plan does not report that.
	usual int
	// reach, if set, is the greatest ratio to a number that the plan reports.
	reach float64
	// doubling leaves out all but the powers of two.
	doubling bool
}

var onOrOff = []string{"on", "off"}

var cpuKnobs = []knob{
	{key: "fuse", words: []string{"off"}, seldom: true},
	{key: "vector", last: &ladder{least: 32, most: 32, usual: 64}, seldom: true},
	{key: "unroll", outer: &ladder{least: 1, most: 8, usual: 1, reach: 4}, last: &ladder{least: 1, most: 4, usual: 1}, seldom: true},
	{key: "slide", words: onOrOff},
	{key: "stream", words: onOrOff},
	{key: "pad", words: onOrOff, seldom: true},
	{key: "depth", last: &ladder{least: 1, most: 128, usual: 1}, limit: (*work).steps},
	{key: "tile", outer: &ladder{least: 1, most: 1024, usual: 2048, reach: 8}, last: &ladder{least: 32, most: 1 << 16, usual: 1 << 17, reach: 8}, seldom: true, limit: (*work).extent},
	{key: "band", last: &ladder{least: 1, most: 1024, usual: 1, reach: 6}, seldom: true},
	{key: "grain", words: []string{"1", strconv.Itoa(maxSetting)}, limit: (*work).isSmall},
}

var gpuKnobs = []knob{
	{key: "fuse", words: []string{"off"}, seldom: true},
	{key: "group", last: &ladder{least: 32, most: 1024, usual: 256, doubling: true}},
	{key: "points", last: &ladder{least: 1, most: 16, usual: 2, doubling: true}},
	{key: "team", last: &ladder{least: 1, most: 256, usual: 32, doubling: true}},
	{key: "parts", last: &ladder{least: 1, most: 1024, usual: 1, doubling: true}},
	{key: "private", words: onOrOff},
	{key: "depth", last: &ladder{least: 1, most: 32, usual: 1}, limit: (*work).steps, firm: always},
	{key: "stream", words: onOrOff, firm: (*work).isBlocked},
	{key: "chunk", last: &ladder{least: 8, most: 4096, usual: 64, reach: 4}},
	{key: "threads", outer: &ladder{least: 1, most: 32, usual: 8, reach: 4}, last: &ladder{least: 8, most: 512, usual: 32, reach: 4, doubling: true}},
	{key: "cells", outer: &ladder{least: 1, most: 8, usual: 2}, last: &ladder{least: 1, most: 8, usual: 2, doubling: true}},
	{key: "unroll", last: &ladder{least: 1, most: 6, usual: 2}},
	{key: "staged", last: &ladder{least: 1, most: 6, usual: 3}},
	{key: "vector", words: onOrOff},
	{key: "stash", words: onOrOff},
	{key: "double", words: onOrOff, seldom: true},
	{key: "peel", words: onOrOff, seldom: true},
}

// The knobs of products of matrices.
var (
	cpuProductKnobs = []knob{
		{key: "registers", outer: &ladder{least: 3, most: 12}, last: &ladder{least: 1, most: 6}},
		{key: "block", outer: &ladder{least: 16, most: 1 << 14, reach: 4}, last: &ladder{least: 32, most: 1 << 13, reach: 4}},
		{key: "pack", words: onOrOff},
		{key: "split", last: &ladder{least: 1, most: 256, reach: 4, doubling: true}},
	}
	gpuProductKnobs = []knob{
		{key: "items", outer: &ladder{least: 2, most: 32, doubling: true}, last: &ladder{least: 1, most: 32, doubling: true}, firm: always},
		{key: "registers", outer: &ladder{least: 2, most: 16, doubling: true}, last: &ladder{least: 2, most: 32, reach: 4, doubling: true}, firm: always},
		{key: "slab", last: &ladder{least: 4, most: 64, doubling: true}, firm: always},
		{key: "slices", last: &ladder{least: 1, most: 32}, firm: always},
		{key: "upright", words: onOrOff, firm: always},
		{key: "width", last: &ladder{least: 1, most: 4, doubling: true}, firm: always},
		{key: "fetch", outer: &ladder{least: 1, most: 3}, last: &ladder{least: 1, most: 3}, firm: always},
		{key: "load", last: &ladder{least: 2, most: 32, usual: 8, doubling: true}},
		{key: "buffers", last: &ladder{least: 1, most: 4}, firm: always},
		{key: "direct", words: []string{"off"}},
		{key: "resident", last: &ladder{least: 1, most: 8, usual: 2}},
		{key: "split", last: &ladder{least: 1, most: 1024, reach: 4}},
	}
)

// Space is the schedules that are worth trying for one call. One is named by an option of each dimension.
type Space []Dimension

// Dimension is a setting, or one number of a setting that is a list. A list's dimensions are adjacent.
type Dimension struct {
	Key string
	// Options holds the values as they are written. That at Open is the model's, and as a rule is empty.
	Options []string
	Open    int
	// Numbers holds the options in rising order, with the model's number at Open. It is nil if they are words.
	Numbers []float64
	// Seldom says that the other options seldom gain much.
	Seldom bool
}

// NewSpace returns the space around a plan's schedule. Leaf gives the call's arguments and what the device reports.
func NewSpace(plan *loop.Plan, leaf func(*ir.Expr) (ir.Value, error)) Space {
	w, knobs, productKnobs := newWork(plan, leaf), cpuKnobs, cpuProductKnobs
	if plan.Target.IsGPU() {
		knobs, productKnobs = gpuKnobs, gpuProductKnobs
	}
	if w.multiplies() {
		if isOneSweep(plan.Kernel) { // the other keys are then for sizes that this call does not have
			knobs = nil
		}
		knobs = slices.Concat(knobs, productKnobs)
	}
	var space Space
	for _, k := range knobs {
		dimensions := k.dimensions(w)
		if reported := w.reported(k.key); k.firm != nil && k.firm(w) && len(reported) == len(dimensions) {
			for i, n := range reported {
				dimensions[i].settle(n)
			}
		}
		if len(dimensions) > 0 {
			dimensions[len(dimensions)-1].Seldom = k.seldom
		}
		space = append(space, dimensions...)
	}
	return space
}

func (k knob) dimensions(w *work) []Dimension {
	if k.limit == nil {
		k.limit = func(*work, int, int) int { return maxSetting }
	}
	if k.words != nil {
		if k.limit(w, 0, 1) == 0 {
			return nil
		}
		return []Dimension{{Key: k.key, Options: append([]string{""}, k.words...)}}
	}
	reported := w.reported(k.key)
	dimensions := make([]Dimension, 1)
	if k.outer != nil {
		dimensions = make([]Dimension, cmp.Or(len(reported), k.length, len(w.extents)))
	}
	for axis := range dimensions {
		l, model := k.outer, 0
		if axis == len(dimensions)-1 {
			l = k.last
		}
		if axis < len(reported) {
			model = reported[axis]
		}
		dimensions[axis] = l.around(k.key, model, k.limit(w, axis, len(dimensions)))
	}
	return dimensions
}

// settle makes the model's choice explicit. For a switch, that is 1 or 0.
func (d *Dimension) settle(model int) {
	switch {
	case d.Numbers == nil:
		d.Options, d.Open = onOrOff, 1-min(model, 1)
	case model > 0:
		d.Options[d.Open] = strconv.Itoa(model)
	}
}

// around returns the numbers up to limit that are worth trying beside the model's, which is 0 if it is unknown.
func (l *ladder) around(key string, model, limit int) Dimension {
	const alike = 1.15 // the ratio below which two numbers count as one
	open := float64(model)
	if model <= 0 {
		open = float64(min(l.usual, limit)) + 0.01
	}
	numbers := []float64{open}
	for n := 1; n <= l.most; n *= 2 {
		rungs := []int{n}
		if !l.doubling {
			rungs = append(rungs, n+n/2)
		}
		for _, rung := range rungs {
			x := float64(min(rung, limit))
			ratio := max(x/open, open/x)
			near := model <= 0 || ratio > alike && (l.reach == 0 || ratio <= l.reach)
			if l.least <= rung && rung <= l.most && near && !slices.Contains(numbers, x) {
				numbers = append(numbers, x)
			}
		}
	}
	slices.Sort(numbers)
	d := Dimension{Key: key, Numbers: numbers, Open: slices.Index(numbers, open), Options: make([]string, len(numbers))}
	for i, x := range numbers {
		if i != d.Open {
			d.Options[i] = strconv.Itoa(int(x))
		}
	}
	return d
}

// work is what a space needs to know of a call.
type work struct {
	plan *loop.Plan
	leaf func(*ir.Expr) (ir.Value, error)
	// extents is the box of the sweep that visits most points, and runs how often it does.
	extents []int
	runs    int
}

func newWork(plan *loop.Plan, leaf func(*ir.Expr) (ir.Value, error)) *work {
	w, most := &work{plan: plan, leaf: leaf, runs: 1}, 0.0
	for _, nest := range plan.Nests {
		runs := max(w.number(nest.Runs, maxSetting), 1)
		extents, points := []int{}, float64(runs)
		for _, r := range nest.Sweep.Ranges[:pass.Box(nest.Sweep)] {
			extents = append(extents, max(w.number(r.Count(), maxSetting), 1))
			points *= float64(extents[len(extents)-1])
		}
		if points > most {
			w.extents, w.runs, most = extents, runs, points
		}
	}
	return w
}

func (w *work) number(e *ir.Expr, otherwise int) int {
	value, err := ir.Eval(e, w.leaf)
	if err != nil {
		return otherwise
	}
	return int(min(value.Int, maxSetting))
}

// reported returns the model's numbers for a key, even if they have no effect on this call.
func (w *work) reported(key string) (numbers []int) {
	for _, choice := range w.plan.Choices {
		for _, e := range choice.Values {
			if choice.Key == key {
				numbers = append(numbers, w.number(e, 0))
			}
		}
	}
	return numbers
}

func always(*work) bool { return true }

func (w *work) isBlocked() bool { return slices.Max(append(w.reported("depth"), 1)) > 1 }

// multiplies reports whether the call computes a product of matrices in tiles.
func (w *work) multiplies() bool {
	return slices.ContainsFunc(w.plan.Choices, func(c loop.Choice) bool { return c.Key == "registers" && w.number(c.When, 0) != 0 })
}

func isOneSweep(k *ir.Kernel) bool {
	sweeps := 0
	for _, callee := range k.Reachable() {
		for s := range ir.Statements(callee.Body) {
			if _, ok := s.(*ir.Sweep); ok {
				sweeps++
			}
		}
	}
	return sweeps == 1
}

func (w *work) steps(int, int) int { return w.runs }

func (w *work) extent(axis, axes int) int {
	if i := axis + len(w.extents) - axes; i >= 0 {
		return w.extents[i]
	}
	return maxSetting
}

// isSmall is 1 if threads may cost a sweep more than they save, and else 0.
func (w *work) isSmall(int, int) int {
	points := 1.0
	for _, n := range w.extents {
		points *= float64(n)
	}
	return int(ir.Truth(points < 1<<18 && w.number(loop.Intrinsic(loop.ThreadLimit, ir.I64, 0), 1) > 1).Value.Int)
}

// Spec writes the schedule that takes the given option of each dimension.
func (s Space) Spec(options []byte) string {
	settings := make([]Setting, len(s))
	for i, d := range s {
		settings[i] = Setting{d.Key, d.Options[options[i]]}
	}
	return Join(settings)
}

// Nearest returns the options that come closest to a schedule.
func (s Space) Nearest(spec string) []byte {
	options, settings := make([]byte, len(s)), Split(spec)
	for i, d := range slices.Backward(s) {
		options[i] = byte(d.Open)
		for at, setting := range slices.Backward(settings) {
			if setting.Key == d.Key {
				options[i], settings = byte(d.nearest(setting.Value)), slices.Delete(settings, at, at+1)
				break
			}
		}
	}
	return options
}

func (d Dimension) nearest(value string) int {
	if i := slices.Index(d.Options, value); i >= 0 {
		return i
	}
	x, _ := strconv.ParseFloat(value, 64)
	best := d.Open
	for i, number := range d.Numbers {
		if x > 0 && math.Abs(math.Log(number/x)) < math.Abs(math.Log(d.Numbers[best]/x)) {
			best = i
		}
	}
	return best
}

// Setting is a key with a word, a number, or one number of its list.
type Setting struct{ Key, Value string }

// Split returns the settings of a schedule, with one for each number of a list.
func Split(spec string) (settings []Setting) {
	for setting := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(spec, " ", "")), ",") {
		key, text, _ := strings.Cut(setting, "=")
		values := []string{text}
		if _, isList := numbers(text); isList {
			values = strings.Split(text, "x")
		}
		for _, value := range values {
			if key != "" && key != Default {
				settings = append(settings, Setting{key, value})
			}
		}
	}
	return settings
}

// Join is the reverse of [Split]. It sorts the keys, and leaves out each whose values are all empty or zero.
func Join(settings []Setting) string {
	var written []string
	values := map[string][]string{}
	for _, s := range settings {
		values[s.Key] = append(values[s.Key], cmp.Or(s.Value, "0"))
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if slices.ContainsFunc(values[key], func(value string) bool { return value != "0" }) {
			written = append(written, key+"="+strings.Join(values[key], "x"))
		}
	}
	return cmp.Or(strings.Join(written, ","), Default)
}
