package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime/driver"
)

// commonFlags are those of every command that runs a kernel.
type commonFlags struct {
	sourceFlags
	deviceFlags
	jsonFlag
}

// sourceFlags say how a file becomes a plan.
type sourceFlags struct {
	Kernel   string   `placeholder:"NAME" help:"The kernel to use (default: the file's last)."`
	Real     string   `enum:"f32,f64" default:"f64" placeholder:"f32|f64" help:"The width of the types real and complex (default: f64)."`
	Const    []string `sep:"none" placeholder:"NAME=VALUE" help:"Override a constant of the file."`
	Wrt      []string `placeholder:"NAME" help:"Also differentiate by this parameter: each written field f gains the field df_dNAME."`
	Schedule string   `placeholder:"SPEC" help:"The schedule: plain, or one that was printed (default: the tuned one, else the model's)."`
	Dump     bool     `help:"Print the program after each stage to standard error."`
}

// deviceFlags choose where a kernel runs.
type deviceFlags struct {
	Target  driver.Target `enum:"auto,c,opencl,cuda,interp" default:"auto" placeholder:"auto|c|opencl|cuda|interp" help:"Where to run (default: CUDA, else the C compiler, else the interpreter)."`
	Device  uint16        `placeholder:"N" help:"The device's number within its target, as listed by 'devices'."`
	Threads uint16        `placeholder:"N" help:"The most CPU threads to use (default: one for each available core)."`
}

type jsonFlag struct {
	JSON bool `name:"json" help:"Print one JSON value to standard output."`
}

// idleFlags are the common flags in a command whose result cannot depend on them. It takes them so that
// a script can pass one list of flags to every command.
type idleFlags struct {
	idleSourceFlags
	Device, Threads uint16 `hidden:""`
	jsonFlag
}

// idleSourceFlags are the part of idleFlags for a command that does use a device.
type idleSourceFlags struct {
	Kernel, Real, Schedule string   `hidden:""`
	Const                  []string `hidden:""`
}

// idleTargetFlags are idleFlags for a command that has no use for --target either.
type idleTargetFlags struct {
	Target string `hidden:""`
	idleFlags
}

// valueFlags give a kernel's scalars and sizes.
type valueFlags struct {
	Set    []string    `sep:"none" placeholder:"NAME=VALUE" help:"Give a scalar parameter."`
	Size   []string    `sep:"none" placeholder:"NAME=N" help:"Give a size, or several alike as in Y,X=512."`
	Define definitions `short:"D" placeholder:"NAME VALUE" help:"Give a size or a scalar, as Kerncraft's -D does."`
}

// definitions are the arguments of -D, each a name and then a value.
type definitions []struct{ name, value string }

// Decode implements [kong.MapperValue].
func (d *definitions) Decode(ctx *kong.DecodeContext) error {
	var text string
	err := ctx.Scan.PopValueInto("name", &text)
	name, value, joined := strings.Cut(text, "=")
	if err == nil && !joined {
		err = ctx.Scan.PopValueInto("value", &value)
	}
	*d = append(*d, definitions{{name, value}}...)
	return err
}

func (f *sourceFlags) realType() ir.Type {
	if f.Real == "f32" {
		return ir.F32
	}
	return ir.F64
}

// dumper returns the function that prints a stage, or nil without --dump.
func (f *sourceFlags) dumper() func(stage, text string) {
	if !f.Dump {
		return nil
	}
	return func(stage, text string) {
		fmt.Fprintf(os.Stderr, "==== %s\n%s\n", stage, strings.TrimRight(text, "\n"))
	}
}

// assignment splits the NAME=VALUE argument of a flag.
func assignment(flag, arg string) (name, value string, err error) {
	name, value, _ = strings.Cut(arg, "=")
	if name = strings.TrimSpace(name); name == "" || value == "" {
		return "", "", usagef("--%s %s: expected NAME=VALUE", flag, arg)
	}
	return name, value, nil
}

// assignments splits the NAME=VALUE arguments of a flag that repeats.
func assignments(flag string, args []string) (map[string]string, error) {
	values := map[string]string{}
	for _, arg := range args {
		name, value, err := assignment(flag, arg)
		if err != nil {
			return nil, err
		}
		if earlier, ok := values[name]; ok && earlier != value {
			return nil, usagef("--%s gives %s twice, as %s and as %s", flag, name, earlier, value)
		}
		values[name] = value
	}
	return values, nil
}

// sizes reads --size. In Y,X=512,Z=8 a name without a value takes the next one.
func (f *valueFlags) sizes() (map[string]int64, error) {
	var single []string
	for _, arg := range f.Size {
		value := ""
		for _, part := range slices.Backward(strings.Split(arg, ",")) {
			name, own, ok := strings.Cut(part, "=")
			if ok {
				value = own
			}
			if value == "" {
				return nil, usagef("--size %s: expected NAME=N, as in X=512 or Y,X=512", arg)
			}
			single = append(single, name+"="+value)
		}
	}
	texts, err := assignments("size", single)
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for name, text := range texts {
		if sizes[name], err = strconv.ParseInt(strings.TrimSpace(text), 10, 64); err != nil || sizes[name] < 0 {
			return nil, usagef("--size %s=%s: expected a whole number from 0 to 2^63-1", name, text)
		}
	}
	return sizes, nil
}
