// Package suggest finds the name that a misspelt one was meant to be.
package suggest

import "strings"

// longest is the length beyond which names are not compared.
const longest = 64

// Hint returns "; did you mean x?" for the first of known that is closest to name, or "" if none is close.
func Hint(name string, known []string) string {
	typed := []rune(strings.ToLower(name))
	best, allowed := "", len(typed)/3
	for _, candidate := range known {
		if len(name) > longest || len(candidate) > longest || candidate == name {
			continue
		}
		if d := distance(typed, []rune(strings.ToLower(candidate))); d <= allowed {
			best, allowed = candidate, d-1
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

// distance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b.
func distance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], d[i-2][j-2]+1)
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
