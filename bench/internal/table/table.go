// Package table prints the benchmarks' results as the Markdown of the docs, a row as soon as it is measured.
package table

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Header starts a table.
func Header(names ...string) {
	fmt.Println()
	Row(names...)
	Row(slices.Repeat([]string{"---"}, len(names))...)
}

// Row prints a line of a table.
func Row(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

// Duration spells a time to three digits.
func Duration(seconds float64) string {
	switch {
	case seconds < 999.5*time.Microsecond.Seconds():
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case seconds < 999.5*time.Millisecond.Seconds():
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

// Fixed spells a number with so many decimals.
func Fixed(x float64, decimals int) string { return fmt.Sprintf("%.*f", decimals, x) }

// Ratio spells a over b.
func Ratio(a, b float64) string { return Fixed(a/b, 2) }

// Shape spells the extents of a grid.
func Shape(extents []int64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(extents), "[]"), " ", "×")
}
