package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Harness describes a main function that times a kernel.
type Harness struct {
	// Values holds each scalar and size, unless the program's command line gives another.
	Values map[*ir.Var]ir.Value
	// Updates is the number of points that one call sweeps with those values, or 0 if that depends on data.
	Updates float64
	// Threads is the most CPU threads, or 0 to leave that to OpenMP.
	Threads int
	// LIKWID puts that tool's markers around each timed call.
	LIKWID bool
}

func (p *publisher) harness(params []api.Param, check *printer, call string) {
	kernel := check.plan.Kernel.Name
	name, end := p.names.Global("bench_"+kernel), p.names.Open()
	p.open("static int %s(sc_context *ctx, char **sc_words)", name)
	args, settings, fields := []string{"ctx"}, []string{}, []string{}
	for _, param := range params {
		if v := param.Var; param.Field == nil {
			args = append(args, p.names.Declare(v))
			p.line("%s %s;", PublicType(v.Type), p.names.Name(v))
			settings = append(settings, fmt.Sprintf("{%s, %s, %s, &%s}",
				quote(v.Name), quote(settingText(v.Type, p.Harness.Values[v])), numberKind(v.Type), p.names.Name(v)))
		} else {
			args = append(args, p.asField(param.Field, fmt.Sprintf("sc_fields[%d].cells", len(args)-1-len(settings))))
		}
	}
	p.initializer("sc_setting sc_settings[]", append(settings, "{NULL, NULL, 0, 0, NULL}"))
	p.line("bool sc_changed = sc_read_settings(%s, sc_settings, sc_words);", quote(kernel))
	p.checkSizes(check)
	for _, param := range params {
		if f := param.Field; f != nil {
			fields = append(fields, fmt.Sprintf("{%s, %s, %t, NULL, NULL}", p.bytes(check, f), numberKind(f.Elem), param.Written && param.Read))
		}
	}
	p.initializer("sc_field sc_fields[]", append(fields, "{0, 0, 0, false, NULL, NULL}"))
	p.line("static sc_timer sc_clock;")
	p.open("while (sc_next_run(ctx, &sc_clock, sc_fields))")
	p.line("sc_clock.status = %s(%s);", call, commas(args...))
	p.close()
	p.line("return sc_print_time(&sc_clock, sc_changed ? 0 : %s);", p.real(ir.F64, p.Harness.Updates))
	p.closeFunction()
	end()

	p.open("int main(int argc, char **argv)")
	p.line("sc_context *ctx = &sc_own.context;")
	if p.Harness.Threads > 0 && p.target == loop.C {
		p.line("ctx->threads = %d;", p.Harness.Threads)
	}
	p.line("int status = sc_finish(&sc_own, sc_faults, sc_open(ctx) ? %s(ctx, argv + (argc > 0)) : SC_DEVICE_ERROR);", name)
	p.raw(`if (status != SC_OK) fprintf(stderr, "%s\n", sc_own.message);`)
	p.line("sc_close(ctx);")
	p.line("return status != SC_OK;")
	p.closeFunction()
}

// initializer prints an array's definition, with an element to a line.
func (p *publisher) initializer(declaration string, elements []string) {
	p.open("%s =", declaration)
	for _, element := range elements {
		p.raw(element + ",")
	}
	p.depth--
	p.raw("};")
}

// numberKind describes t to the harness: a letter as in NumPy, and the size of the type or of its parts.
func numberKind(t ir.Type) string { return fmt.Sprintf("'%c', %d", t.String()[0], t.Part().Size()) }

func settingText(t ir.Type, v ir.Value) string {
	if t.IsComplex() {
		return fmt.Sprintf("%g%+gj", v.Re, v.Im)
	}
	return v.Format(t)
}

// Makefile returns the file that builds the harness of a program, under its name.
func (program Program) Makefile() []byte {
	var lines []string
	switch program.Plans[0][0].Target {
	case loop.CUDA:
		lines = []string{"NVCC ?= nvcc", "NVCCFLAGS ?= -O2 -arch=native", "", "NAME: NAME.cu NAME.h", "\t$(NVCC) $(NVCCFLAGS) -o $@ NAME.cu"}
	case loop.OpenCL:
		lines = cRule("-O2", "OPENCL ?= $(if $(filter Darwin,$(shell uname)),-framework OpenCL,-lOpenCL)", "$(OPENCL)")
	default:
		lines = cRule("-O2 $(NATIVE) -ffp-contract=fast -fno-math-errno",
			"NATIVE ?= $(if $(filter x86_64 amd64,$(shell uname -m)),-march=native,-mcpu=native)\nOPENMP ?= -fopenmp", "$(OPENMP)")
		if program.Harness.LIKWID {
			lines = slices.Insert(lines, 0, "# Count with: likwid-perfctr -C 0-3 -g MEM -m ./NAME", "LIKWID ?= -DLIKWID_PERFMON -llikwid")
			lines[len(lines)-1] += " $(LIKWID)"
		}
	}
	lines = append(lines, "", "run: NAME", "\t./NAME $(ARGS)", "", "clean:", "\trm -f NAME", "", ".PHONY: run clean", "")
	binary := program.Name
	if binary == "run" || binary == "clean" || strings.EqualFold(binary, "makefile") {
		binary += "_bench"
	}
	text := strings.NewReplacer("NAME.", program.Name+".", "NAME", binary).Replace(strings.Join(lines, "\n"))
	return []byte("#" + strings.TrimPrefix(generatedMark, "//") + text)
}

func cRule(flags, variables, libraries string) []string {
	return []string{variables, "CFLAGS ?= " + flags, "", "NAME: NAME.c NAME.h", "\t$(CC) $(CFLAGS) -o $@ NAME.c $(LDFLAGS) -lm " + libraries}
}
