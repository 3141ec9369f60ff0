// Package program runs the programs that the benchmarks time: the stencilc command, generated code and peers.
package program

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
)

// Flag names the stencilc command.
type Flag struct {
	Stencilc string `placeholder:"PATH" help:"The stencilc command (default: ./stencilc, built afresh)."`
}

// Build makes the command from the repository in the current folder, unless the flag gives one.
func (f *Flag) Build() error {
	if f.Stencilc != "" {
		return nil
	}
	f.Stencilc = "./stencilc"
	_, err := Output(exec.Command("go", "build", "-o", f.Stencilc, "./cmd/stencilc"))
	return err
}

// Output runs a command and returns what it prints. An error holds its complaints.
func Output(command *exec.Cmd) ([]byte, error) {
	var complaints bytes.Buffer
	command.Stderr = &complaints
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w\n%s", command, err, &complaints)
	}
	return text, nil
}

// Report runs a command, and reads the JSON that it prints.
func Report(into any, words ...string) error {
	text, err := Output(exec.Command(words[0], words[1:]...))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
