package tune

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/stencilc/stencilc/schedule"
)

// journalVersion is that of a line's format.
const journalVersion = 1

// journal is the trials of one case, a line of JSON for each. Lines are only ever appended, each in one
// write, so a kill or a full disk can spoil no more than the last.
type journal struct {
	file *os.File
	// trials starts with the default's, which the others are held against. If that is lost, they are waiting for a new one.
	trials, waiting []Trial
}

type journalLine struct {
	Version int `json:"version"`
	Trial
}

// openJournal reads the trials at path, unless fresh says to discard them.
func openJournal(path string, fresh bool) (*journal, error) {
	flags := os.O_RDWR | os.O_CREATE | os.O_APPEND
	if fresh {
		flags |= os.O_TRUNC
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("making the tuning store: %w", err)
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	j := &journal{file: file}
	text, err := io.ReadAll(file)
	if err == nil && len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		_, err = file.WriteString("\n")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	for line := range bytes.Lines(text) {
		var l journalLine
		if json.Unmarshal(line, &l) == nil && l.Version == journalVersion && l.Status != "" && (l.Status != OK || len(l.Runs) > 0) {
			j.take(l.Trial)
		}
	}
	return j, nil
}

func (j *journal) has(spec string) bool {
	return slices.ContainsFunc(j.trials, func(t Trial) bool { return t.Schedule == spec })
}

// take keeps the first trial of each schedule.
func (j *journal) take(t Trial) {
	if len(j.trials) == 0 && t.Schedule != schedule.Default {
		j.waiting = append(j.waiting, t)
		return
	}
	for _, t := range append([]Trial{t}, j.waiting...) {
		if !j.has(t.Schedule) {
			j.trials = append(j.trials, t)
		}
	}
	j.waiting = nil
}

func (j *journal) add(t Trial) error {
	line, err := json.Marshal(journalLine{journalVersion, t})
	if err == nil {
		_, err = j.file.Write(append(line, '\n'))
	}
	j.take(t)
	return err
}

func (j *journal) close() { j.file.Close() }
