package main

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/internal/atomicfile"
)

func init() { register("fmt", "Format programs.", &fmtCmd{}) }

type fmtCmd struct {
	Files []string `arg:"" name:"file" help:".stencil files."`
	Write bool     `short:"w" help:"Rewrite the files, in place of printing them."`
	List  bool     `short:"l" help:"List the files whose format would change, in place of printing them."`
	idleTargetFlags
}

type formatted struct {
	File    string `json:"file"`
	Changed bool   `json:"changed"`
	Text    string `json:"text"`
}

func (c *fmtCmd) Run() error {
	files := []formatted{}
	var failures []error
	for _, path := range c.Files {
		file, err := c.format(path)
		switch {
		case err != nil:
		case c.JSON:
			files = append(files, file)
		case c.List && file.Changed:
			_, err = fmt.Fprintln(stdout, path)
		case !c.List && !c.Write:
			_, err = fmt.Fprint(stdout, file.Text)
		}
		failures = append(failures, err)
	}
	if c.JSON {
		failures = append(failures, printJSON(map[string]any{"files": files}))
	}
	return errors.Join(failures...)
}

func (c *fmtCmd) format(path string) (formatted, error) {
	if isCKernel(path) {
		return formatted{}, fmt.Errorf("%s is a C kernel, and fmt formats only .stencil programs", path)
	}
	source, err := dsl.ReadFile(path)
	if err != nil {
		return formatted{}, err
	}
	text, err := dsl.Format(path, source)
	if err != nil {
		return formatted{}, err
	}
	file := formatted{path, !bytes.Equal(text, source), string(text)}
	if c.Write && file.Changed {
		err = atomicfile.WriteFile(path, text)
	}
	return file, err
}
