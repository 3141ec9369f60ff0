package tune

import (
	"fmt"
	"strconv"

	"github.com/stencilc/stencilc/model/present"
)

// speeds returns the speed of each trial as a share of the best, and 0 for a failure.
func speeds(trials []Trial) []present.Attempt {
	attempts, best := make([]present.Attempt, len(trials)), Best(trials).Seconds()
	for i, t := range trials {
		if attempts[i].Name = t.Schedule; t.Status == OK {
			attempts[i].Share = best / t.Seconds()
		}
	}
	return attempts
}

// HTML shows how a search converged, under a heading and pairs of a name and a value.
func (e *Export) HTML(heading string, facts [][]string) ([]byte, error) {
	rows := [][]string{{"trial", "schedule", "ms", "status"}}
	for i, t := range e.Trials {
		time := ""
		if t.Status == OK {
			time = milliseconds(t.Seconds())
		}
		rows = append(rows, []string{strconv.Itoa(i + 1), t.Schedule, time, fmt.Sprintf("%s %.200s", t.Status, t.Message)})
	}
	return present.Tuning{Heading: heading, Facts: facts, Searches: [][]present.Attempt{speeds(e.Trials)}, Table: rows}.HTML()
}

// HTML shows how the searches of a dataset converged, and which of a table's profiles wins where.
func (t *Table) HTML(d *Dataset, heading string, facts [][]string) ([]byte, error) {
	report := present.Tuning{Heading: heading, Facts: facts, Profiles: t.Profiles, Table: [][]string{{"shape", "winner"}}}
	for _, sample := range d.Samples {
		report.Searches = append(report.Searches, speeds(sample.Trials))
	}
	for _, axis := range t.Axes {
		report.Axes = append(report.Axes, axis.Name)
	}
	for i := range t.Profiles {
		report.Table[0] = append(report.Table[0], fmt.Sprint("GFLOP/s of ", i+1))
	}
	for i, shape := range t.Shapes {
		report.Wins = append(report.Wins, present.Win{Shape: shape, Name: shape.Spell(t.Axes), Profile: t.Winner(i)})
		row := []string{shape.Spell(t.Axes), strconv.Itoa(t.Winner(i) + 1)}
		for _, speed := range t.GFLOPS[i] {
			row = append(row, strconv.FormatFloat(speed, 'f', 1, 64))
		}
		report.Table = append(report.Table, row)
	}
	return report.HTML()
}
