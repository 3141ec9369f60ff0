// Package cluster chooses how a kernel is split over MPI ranks, and predicts how that scales.
//
// It prices a candidate by following the very program that a rank would run, so the halos, the repeated work and
// the messages that it counts are the real ones.
package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/ir/split"
)

// Plan is a way to split a call.
type Plan struct {
	// Cuts names the directions that are cut, in the order of the analysis.
	Cuts []string
	// Deep lets loops run several steps on one exchange.
	Deep bool
	split.Layout
}

// Program returns the program of the plan's ranks.
func (p Plan) Program(a *split.Analysis) (*split.Program, error) {
	cuts := slices.DeleteFunc(slices.Clone(a.Directions), func(d *split.Direction) bool { return !slices.Contains(p.Cuts, d.Name) })
	if len(cuts) != len(p.Cuts) {
		return nil, fmt.Errorf("internal error: kernel %s has lost one of the directions %v", a.Source.Name, p.Cuts)
	}
	return a.Split(cuts, p.Deep)
}

// The keys of a plan that are not directions.
const (
	depthKey   = "depth"
	overlapKey = "overlap"
)

// String spells the plan as [ParseWish] reads it.
func (p Plan) String() string {
	var settings []string
	for i, name := range p.Cuts {
		settings = append(settings, fmt.Sprint(name, "=", p.Parts[i]))
	}
	overlap := map[bool]string{true: "on", false: "off"}[p.Overlap]
	return strings.Join(append(settings, fmt.Sprint(depthKey, "=", p.Depth), overlapKey+"="+overlap), ",")
}

// Wish is the choices that a user has made. The model makes the others.
type Wish struct {
	// Parts gives the number of parts along some directions.
	Parts map[string]int64
	// Depth is 0 if it is open.
	Depth   int64
	Overlap *bool
}

// MaxRanks bounds the ranks that are planned for, and the numbers of a wish.
const MaxRanks = 1 << 20

// ParseWish reads settings that are joined by commas, such as Z=4,Y=2,depth=8,overlap=on.
func ParseWish(text string) (Wish, error) {
	w := Wish{Parts: map[string]int64{}}
	for setting := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(setting, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		n, err := strconv.ParseInt(value, 10, 64)
		switch {
		case key == "" && value == "":
		case key == overlapKey && (value == "on" || value == "off"):
			w.Overlap = new(value == "on")
		case key == overlapKey:
			return w, fmt.Errorf("%s takes on or off, not %q", key, value)
		case err != nil || n < 1 || n > MaxRanks:
			return w, fmt.Errorf("expected NAME=N with a number from 1 to %d, as in Z=4,Y=2,depth=8, not %q", MaxRanks, setting)
		case key == depthKey:
			w.Depth = n
		default:
			w.Parts[key] = n
		}
	}
	return w, nil
}
