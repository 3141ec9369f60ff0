package tune

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/schedule/store"
	"github.com/stencilc/stencilc/tune/search"
)

// Export is trials as a table, with a column for each parameter.
type Export struct {
	Columns []string
	// Values holds a row for each of Trials.
	Values [][]string
	Trials []Trial
}

// ExportTrials gives each setting of the trials' schedules a column, and each number of a list one of its
// own. What a schedule leaves to the model is 0 for a number, and auto for a word.
func ExportTrials(trials []Trial) *Export {
	var columns Columns
	for _, t := range trials {
		columns = columns.with(t.Schedule)
	}
	e := &Export{Columns: columns.names(), Trials: trials}
	for _, t := range trials {
		row := columns.values(t.Schedule)
		for i, c := range columns {
			if row[i] == "" && c.Words != nil {
				row[i] = "auto"
			}
			row[i] = cmp.Or(row[i], "0")
		}
		e.Values = append(e.Values, row)
	}
	return e
}

// ExportStore has a row for each entry of some records.
func ExportStore(records []*store.Record) *Export {
	e := &Export{Columns: []string{"kernel", "precision", "target", "device", "threads", "compiler", "shape", "schedule", "default_ms"}}
	for _, r := range records {
		for _, entry := range r.Entries {
			e.Values = append(e.Values, []string{
				r.Kernel, r.Precision, r.Target, r.Device, strconv.Itoa(r.Threads), r.Compiler,
				entry.Shape.Spell(r.Axes), entry.Schedule, milliseconds(entry.DefaultSeconds),
			})
			e.Trials = append(e.Trials, Trial{Schedule: entry.Schedule, Status: OK, Runs: []float64{entry.Seconds}})
		}
	}
	return e
}

// Replay searches a recorded space as a kernel's is searched.
func Replay(r *search.Recording, spent func(trials int) bool, seed uint64) *Export {
	e := &Export{Columns: r.Names}
	for point, outcome := range r.Replay(seed) {
		trial, row := Trial{Schedule: r.Spell(point), Status: Status(outcome.Status)}, make([]string, len(r.Names))
		if trial.Status == OK {
			trial.Runs = []float64{outcome.Seconds}
		}
		for i := range row {
			row[i] = r.Words[i][point[i]]
		}
		if e.Trials, e.Values = append(e.Trials, trial), append(e.Values, row); spent(len(e.Trials)) {
			break
		}
	}
	return e
}

func milliseconds(seconds float64) string { return strconv.FormatFloat(seconds*1000, 'g', 7, 64) }

// CSV writes the table in the form that [search.ReadRecording] reads.
func (e *Export) CSV() ([]byte, error) {
	rows := [][]string{append(slices.Clip(e.Columns), search.TimeColumn, search.StatusColumn)}
	for i, t := range e.Trials {
		time := ""
		if t.Status == OK {
			time = milliseconds(t.Seconds())
		}
		rows = append(rows, append(slices.Clip(e.Values[i]), time, string(t.Status)))
	}
	return writeCSV(rows)
}

// writeCSV keeps a spreadsheet from taking text for a formula.
func writeCSV(rows [][]string) ([]byte, error) {
	for _, row := range rows {
		for i, cell := range row {
			if _, err := strconv.ParseFloat(cell, 64); err != nil && strings.IndexAny(cell, "=+-@\t\r") == 0 {
				row[i] = "'" + cell
			}
		}
	}
	var b bytes.Buffer
	err := csv.NewWriter(&b).WriteAll(rows)
	return b.Bytes(), err
}

// T4 writes the table in the results format that autotuners exchange.
func (e *Export) T4() ([]byte, error) {
	type object = map[string]any
	results := []object{}
	for i, t := range e.Trials {
		configuration, runs := object{}, []float64{}
		for at, value := range e.Values[i] {
			if configuration[e.Columns[at]] = value; json.Unmarshal([]byte(value), new(float64)) == nil {
				configuration[e.Columns[at]] = json.RawMessage(value)
			}
		}
		for _, seconds := range t.Runs {
			runs = append(runs, seconds*1000)
		}
		result := object{
			"configuration": configuration, "objectives": []string{"time"}, "correctness": 0, "invalidity": t.Status,
			"times": object{"compilation_time": t.CompileSeconds * 1000, "runtimes": runs},
		}
		if t.Status == OK {
			result["correctness"], result["invalidity"] = 1, "correct"
			result["measurements"] = []object{{"name": "time", "value": t.Seconds() * 1000, "unit": "ms"}}
		} else if !slices.Contains([]Status{NoCompile, TimedOut, WrongCells, "constraints"}, t.Status) {
			result["invalidity"] = Crashed
		}
		results = append(results, result)
	}
	text, err := json.MarshalIndent(object{"schema_version": "1.0.0", "metadata": object{"timeunit": "milliseconds"}, "results": results}, "", " ")
	return append(text, '\n'), err
}
