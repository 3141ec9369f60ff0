package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// rangePattern matches a whole value that has two dots in it, such as 64..4096.
var rangePattern = regexp.MustCompile(`([^=,]*?)\.\.([^=,]*)`)

func (f *valueFlags) hasRange() bool {
	return strings.Contains(fmt.Sprint(f.Size, f.Set, f.Define), "..")
}

// along returns the flags with each range at one of so many steps, which lead from its first end to its last in equal ratios.
func (f *valueFlags) along(step, steps int) (*valueFlags, error) {
	var wrong error
	pick := func(text string) string {
		return rangePattern.ReplaceAllStringFunc(text, func(match string) string {
			ends := rangePattern.FindStringSubmatch(match)
			first, last := wholeNumber(ends[1]), wholeNumber(ends[2])
			if first < 1 || last < first || last > 1<<53 {
				wrong = usagef("%s: a range must rise, from one whole number of 1 or more to another of at most 2^53, as 64..4096 does", match)
			}
			return strconv.FormatInt(int64(math.Round(first*math.Pow(last/first, float64(step)/float64(steps-1)))), 10)
		})
	}
	picked := &valueFlags{slices.Clone(f.Set), slices.Clone(f.Size), slices.Clone(f.Define)}
	for _, args := range [][]string{picked.Set, picked.Size} {
		for i := range args {
			args[i] = pick(args[i])
		}
	}
	for i, d := range picked.Define {
		picked.Define[i].value = pick(d.value)
	}
	return picked, wrong
}

// wholeNumber reads one such as 4096 or 1e6. It is 0 for any other text.
func wholeNumber(text string) float64 {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || x != math.Trunc(x) || strings.HasPrefix(text, ".") {
		return 0
	}
	return x
}
