package mca

import (
	"slices"
	"strings"

	"github.com/stencilc/stencilc/model"
)

// marker is the comment that the hot loop carries into the assembly.
const marker = "stencilc hot loop"

// loopAround returns the instructions on the shortest path from the marker back to itself. That is the
// usual pass of the loop: the ends of a row, and faults, take longer ones.
func loopAround(assembly string) (string, error) {
	var code []string
	var marks []int
	labels := map[string]int{}
	for line := range strings.Lines(assembly) {
		line = strings.TrimSpace(line)
		first, _, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		switch {
		case strings.Contains(line, marker):
			marks = append(marks, len(code))
		case strings.HasSuffix(first, ":"):
			labels[strings.TrimSuffix(first, ":")] = len(code)
		case line != "" && !strings.ContainsAny(line[:1], ".#/;"):
			code = append(code, line)
		}
	}
	var best []string
	for _, start := range marks { // a compiler may have copied the loop
		if path := shortestCycle(code, labels, start); path != nil && (best == nil || len(path) < len(best)) {
			best = path
		}
	}
	if best == nil {
		return "", model.ErrNoLoop
	}
	return strings.Join(best, "\n") + "\n", nil
}

// shortestCycle searches breadth first from the instruction at start, and returns nil if no path leads back.
func shortestCycle(code []string, labels map[string]int, start int) []string {
	before := map[int]int{}
	for queue := []int{start}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if at >= len(code) {
			continue
		}
		for _, next := range successors(code[at], at, labels) {
			if next == start {
				path := []string{code[at]}
				for ; at != start; at = before[at] {
					path = append(path, code[before[at]])
				}
				slices.Reverse(path)
				return path
			}
			if _, seen := before[next]; !seen {
				before[next], queue = at, append(queue, next)
			}
		}
	}
	return nil
}

// successors lists where x86 or Arm code may go on after the instruction at a place.
func successors(instruction string, at int, labels map[string]int) []int {
	instruction, _, _ = strings.Cut(strings.ReplaceAll(instruction, "//", "# "), "# ")
	words := strings.Fields(instruction)
	var next []int
	if !slices.Contains([]string{"jmp", "jmpq", "b", "br", "ret", "retq", "ud2"}, words[0]) {
		next = append(next, at+1)
	}
	if target, ok := labels[words[len(words)-1]]; ok && !slices.Contains([]string{"call", "callq", "bl"}, words[0]) {
		next = append(next, target)
	}
	return next
}
