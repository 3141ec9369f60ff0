package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

// stdout is standard output. It keeps its first failure, with which the command then ends.
var stdout = new(stickyStdout)

type stickyStdout struct{ err error }

func (o *stickyStdout) Write(text []byte) (n int, _ error) {
	if o.err == nil {
		n, o.err = os.Stdout.Write(text)
	}
	return n, o.err
}

// printf writes part of a report to standard output.
func printf(format string, args ...any) { fmt.Fprintf(stdout, format, args...) }

// printJSON writes value to standard output, as all that a command prints there under --json.
func printJSON(value any) error {
	encoder := json.NewEncoder(stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// notice writes a line to standard error.
func notice(format string, args ...any) { fmt.Fprintf(os.Stderr, "stencilc: "+format+"\n", args...) }

// printError writes err, or each of those joined in it, to standard error,
// led by its source position or else by the program's name.
func printError(err error) {
	if several, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(several.Unwrap()...).Error() == err.Error() {
		for _, one := range several.Unwrap() {
			printError(one)
		}
		return
	}
	text := strings.TrimRight(err.Error(), "\n")
	if regexp.MustCompile(`^.*?:\d+:\d+: `).MatchString(text) {
		fmt.Fprintln(os.Stderr, text)
		return
	}
	notice("%s", text)
}
