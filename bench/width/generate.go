package main

import (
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

// output is a subfolder of generated code.
type output struct {
	folder string
	// flags go to stencilc gen.
	flags string
	// main is a file that times the code, made from its template in drivers.
	main string
	// commands build it, and have NAME for the source's name.
	commands []string
}

var outputs = map[driver.Target][]output{
	driver.C: {
		{"harness", "--target=bench", "", []string{"make"}},
		{"c", "--target=c", "main.c", []string{"cc -O2 -march=native -fopenmp -o main main.c NAME.c -lm"}},
		{"go", "--target=go --package=main", "main.go", []string{"go mod init generated", "go build -o cgo", "go build -tags purego -o pure"}},
		{"python", "--target=python", "", nil},
	},
	driver.CUDA: {
		{"harness", "--target=bench --harness=cuda", "", []string{"make"}},
		{"c", "--target=cuda", "main.c", []string{"nvcc -O2 -arch=native -o main main.c NAME.cu"}},
	},
	driver.OpenCL: {
		{"harness", "--target=bench --harness=opencl", "", []string{"make"}},
		{"c", "--target=opencl", "main.c", []string{"cc -O2 -o main main.c NAME.c -lm -lOpenCL"}},
	},
}

func (t trial) sourcePath() string { return filepath.Join(t.folder, t.file+".stencil") }

// generate fills the trial's folder, unless it exists.
func (t trial) generate() (err error) {
	if _, err := os.Stat(t.folder); err == nil {
		return nil
	}
	defer func() {
		if err != nil {
			os.RemoveAll(t.folder)
		}
	}()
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
	for _, o := range outputs[t.Target] {
		if err := t.build(o, filepath.Join(t.folder, o.folder)); err != nil {
			return err
		}
	}
	return nil
}

func (t trial) build(o output, folder string) error {
	args := slices.Concat([]string{"gen", t.sourcePath(), "--kernel", t.kernel, "-o", folder}, strings.Fields(o.flags))
	if _, err := program.Output(exec.Command(t.Stencilc, args...)); err != nil {
		return err
	}
	if o.main != "" {
		if err := t.writeMain(folder, o.main); err != nil {
			return err
		}
	}
	for _, line := range o.commands {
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
	type field struct{ Name, GoType, CType string }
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
		data.Fields = append(data.Fields, field{p.Name(), cellTypes[p.Field.Elem].name, cfamily.PublicType(p.Field.Elem)})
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
