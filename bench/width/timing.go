package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// median times call at least four times, and for the budget.
func (c *common) median(call func() error) (float64, error) {
	var times []float64
	for start := time.Now(); len(times) < 4 || time.Since(start) < c.Budget; {
		start := time.Now()
		if err := call(); err != nil {
			return 0, err
		}
		times = append(times, time.Since(start).Seconds())
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

func output(command *exec.Cmd) ([]byte, error) {
	text, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command.Args[0], err, text)
	}
	return text, nil
}

var secondsLine = regexp.MustCompile(`(?m)^seconds +(\S+)`)

// seconds runs a program that times itself, and returns what it reports.
func (c *common) seconds(command *exec.Cmd) (float64, error) {
	command.Env = append(os.Environ(), fmt.Sprint("OMP_NUM_THREADS=", c.Threads), fmt.Sprint("GOMAXPROCS=", c.Threads))
	text, err := output(command)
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
	command := exec.Command(c.Python, "-c", string(script), string(text))
	command.Dir = folder
	return c.seconds(command)
}
