package sas

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Interval is a range of values, with its ends.
type Interval struct{ Min, Max float64 }

// ParseInterval reads a text such as 0..100. An end that is left out is infinite.
func ParseInterval(text string) (Interval, error) {
	lo, hi, ok := strings.Cut(text, "..")
	least, errLo := strconv.ParseFloat(cmp.Or(strings.TrimSpace(lo), "-inf"), 64)
	most, errHi := strconv.ParseFloat(cmp.Or(strings.TrimSpace(hi), "inf"), 64)
	if !ok || errLo != nil || errHi != nil || !(least < most) {
		return Interval{}, fmt.Errorf("%q is not a range such as 0..100", text)
	}
	return Interval{least, most}, nil
}

func (i Interval) String() string {
	return strings.NewReplacer("+Inf", "inf", "Inf", "inf").Replace(fmt.Sprintf("%g..%g", i.Min, i.Max))
}

func (i Interval) holds(x float64) bool { return i.Min <= x && x <= i.Max }

var (
	anything    = Interval{math.Inf(-1), math.Inf(1)}
	notNegative = Interval{0, math.Inf(1)}
)
