package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/stencilc/stencilc/bench/internal/program"
	"github.com/stencilc/stencilc/codegen/cfamily"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
)

// recipe makes a subfolder of generated code.
type recipe struct {
	// flags go to stencilc gen.
	flags string
	// main is a file that times the code, made from its template in drivers.
	main string
	// commands build it, and have NAME for the source's name.
	commands []string
}

var recipes = map[driver.Target]map[string]recipe{
	driver.C: {
		"harness": {"--target=bench", "", []string{"make"}},
		"c":       {"--target=c", "main.c", []string{"cc -O2 -march=native -fopenmp -o main main.c NAME.c -lm"}},
		"cgo":     {"--target=go --package=main", "main.go", []string{"go mod init timed", "go build -o main"}},
		"pure":    {"--target=go --package=main", "main.go", []string{"go mod init timed", "go build -tags purego -o main"}},
		"python":  {"--target=python", "", nil},
	},
	driver.CUDA: {
		"harness": {"--target=bench --harness=cuda", "", []string{"make"}},
		"c":       {"--target=cuda", "main.c", []string{"nvcc -O2 -arch=native -o main main.c NAME.cu"}},
	},
	driver.OpenCL: {
		"harness": {"--target=bench --harness=opencl", "", []string{"make"}},
		"c":       {"--target=opencl", "main.c", []string{"cc -O2 -o main main.c NAME.c -lm -lOpenCL"}},
	},
}

func (t trial) sourcePath() string { return filepath.Join(t.folder, t.file+".stencil") }

// generate adds to the trial's folder what ways need and it lacks.
func (t trial) generate(ways []way) error {
	text, err := files.ReadFile(t.path())
	if err != nil {
		return err
	}
	if err := os.MkdirAll(t.folder, 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(t.sourcePath(), text, 0o666); err != nil {
		return err
	}
	for _, way := range ways {
		folder := filepath.Join(t.folder, way.code)
		if _, err := os.Stat(folder); err == nil {
			continue
		}
		if err := t.follow(recipes[t.Target][way.code], folder); err != nil {
			return errors.Join(err, os.RemoveAll(folder))
		}
	}
	return nil
}

func (t trial) follow(r recipe, folder string) error {
	args := slices.Concat([]string{"gen", t.sourcePath(), "--kernel", t.kernel, "-o", folder}, strings.Fields(r.flags))
	if _, err := program.Output(exec.Command(t.Stencilc, args...)); err != nil {
		return err
	}
	if r.main != "" {
		if err := t.writeMain(folder, r.main); err != nil {
			return err
		}
	}
	for _, line := range r.commands {
		words := strings.Fields(strings.ReplaceAll(line, "NAME", t.file))
		command := exec.Command(words[0], words[1:]...)
		command.Dir = folder
		if _, err := program.Output(command); err != nil {
			return err
		}
	}
	return nil
}

// writeMain writes a program that times the generated function.
func (t trial) writeMain(folder, name string) error {
	type field struct{ Name, GoType, CType, Value string }
	data := struct {
		File, CFunc, GoFunc string
		Fields              []field
		Args, Sizes         []string
	}{File: t.file, CFunc: t.kernel}
	for word := range strings.SplitSeq(t.kernel, "_") {
		data.GoFunc += strings.ToUpper(word[:1]) + word[1:]
	}
	for _, p := range t.source.Params {
		if p.Field == nil {
			data.Args = append(data.Args, ir.Const(p.Scalar.Type, *p.Scalar.Default).String())
			continue
		}
		data.Fields = append(data.Fields, field{p.Name(), cellTypes[p.Field.Elem].name, cfamily.PublicType(p.Field.Elem), cellTypes[p.Field.Elem].value})
		data.Args = append(data.Args, p.Name()+"_")
	}
	for _, size := range t.source.Sizes {
		data.Sizes, data.Args = append(data.Sizes, size.Name), append(data.Args, size.Name+"_")
	}
	var text strings.Builder
	if err := template.Must(template.ParseFS(files, "drivers/"+name+".tmpl")).Execute(&text, data); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, name), []byte(text.String()), 0o666)
}
