package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/stencilc/stencilc/bench/internal/program"
	"github.com/stencilc/stencilc/internal/stats"
)

// median times call at least nine times, since the first few may touch new memory, and for the budget.
func (c *common) median(call func() error) (float64, error) {
	return stats.MedianTime(9, c.Budget, call)
}

var secondsLine = regexp.MustCompile(`(?m)^seconds +(\S+)`)

// seconds runs a program that times itself, and returns what it reports.
func (c *common) seconds(command *exec.Cmd) (float64, error) {
	command.Env = append(os.Environ(), fmt.Sprint("OMP_NUM_THREADS=", c.Threads), fmt.Sprint("GOMAXPROCS=", c.Threads))
	text, err := program.Output(command)
	if err != nil {
		return 0, err
	}
	match := secondsLine.FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%s reports no time:\n%s", command.Args[0], text)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

// inPython has drivers/peer.py time a job, in a folder from which it can import.
func (c *common) inPython(folder string, job map[string]any) (float64, error) {
	script, err := files.ReadFile("drivers/peer.py")
	if err != nil {
		return 0, err
	}
	job["budget"] = c.Budget.Seconds()
	text, err := json.Marshal(job)
	if err != nil {
		return 0, err
	}
	command := exec.Command(c.interpreter(), "-c", string(script), string(text))
	command.Dir = folder
	return c.seconds(command)
}

// interpreter returns the flag's Python, or else one that has NumPy.
func (c *common) interpreter() string {
	if c.Python == "" {
		if c.Python = "python3"; exec.Command(c.Python, "-c", "import numpy").Run() != nil {
			c.Python = "/usr/bin/python3"
		}
	}
	return c.Python
}
