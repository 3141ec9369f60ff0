// Package mca asks llvm-mca for a second opinion on the in-core time of a sweep. It compiles the plan
// to assembly for the machine that is modelled, cuts out the sweep's hot loop, and reads the pressure on each port.
package mca

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/machines"
	"github.com/stencilc/stencilc/model"
	"github.com/stencilc/stencilc/model/workload"
)

// tool is llvm-mca's name in a machine file.
const tool = "LLVM-MCA"

// Analyser runs llvm-mca on the sweeps of one plan.
type Analyser struct {
	machine  *machines.Machine
	plan     *loop.Plan
	print    func(*loop.Plan) []byte
	compiler []string
	mca      string
	// results holds the cycles for one pass of each hot loop that has been analysed.
	results map[*loop.Nest]model.InCore
}

// New finds the programs that an analysis needs. printC spells a plan in C.
func New(m *machines.Machine, plan *loop.Plan, printC func(*loop.Plan) []byte) (*Analyser, error) {
	if m.GPU != nil {
		return nil, errors.New("llvm-mca knows no GPU")
	}
	host := machines.EstimateCPU()
	if strings.Contains(modelFlags(m), "=native") && (m.ModelName != host.ModelName || m.ModelType != host.ModelType) {
		return nil, fmt.Errorf("%s describes another processor than this one, and does not name it for llvm-mca; give it an \"in-core model\" such as {%s: -mcpu=znver3}", m.Source, tool)
	}
	a := &Analyser{machine: m, plan: plan, print: printC, results: map[*loop.Nest]model.InCore{}}
	var err error
	if a.mca, err = exec.LookPath("llvm-mca"); err != nil {
		return nil, fmt.Errorf("%w; it comes with LLVM (apt install llvm)", err)
	}
	// GCC is what the runtime most often uses, but only Clang compiles for any instruction set.
	candidates := [][]string{{"gcc"}, {"clang"}}
	if m.ISA != "" && m.ISA != host.ISA {
		candidates = [][]string{{"clang", "--target=" + a.architecture() + "-linux-gnu"}}
	}
	for _, command := range candidates {
		if _, err = exec.LookPath(command[0]); err == nil {
			a.compiler = slices.Concat(command, a.compilerFlags(command[0]))
			return a, nil
		}
	}
	return nil, fmt.Errorf("%w; llvm-mca needs a C compiler for %s", err, m.ISA)
}

// modelFlags are those that choose llvm-mca's model of m.
func modelFlags(m *machines.Machine) string { return cmp.Or(m.Analysers.Flags(tool), "-mcpu=native") }

func (a *Analyser) architecture() string {
	if a.machine.ISA == "aarch64" {
		return "aarch64"
	}
	return "x86_64"
}

// compilerFlags are the runtime's, for the modelled processor.
func (a *Analyser) compilerFlags(compiler string) []string {
	m := a.machine
	flags := processorFlags(m.Compilers.Flags(compiler))
	if len(flags) == 0 {
		flags = processorFlags(m.Analysers.Flags(tool))
		if len(flags) > 0 && a.architecture() == "x86_64" {
			flags = []string{strings.Replace(flags[0], "-mcpu=", "-march=", 1)}
		}
		flags = slices.DeleteFunc(flags, func(f string) bool { return f == "-march=aarch64" })
	}
	return append(flags, "-O2", "-ffp-contract=fast", "-fno-math-errno", "-S", "-o", "-", "-x", "c", "-")
}

// processorFlags keeps the flags that name a processor. A machine file may come from anyone, and
// others could make a compiler load a plugin or write a file.
func processorFlags(flags string) []string {
	return slices.DeleteFunc(strings.Fields(flags), func(flag string) bool {
		return !slices.ContainsFunc([]string{"-march=", "-mcpu=", "-mtune=", "-mavx", "-mfma"}, func(prefix string) bool {
			return strings.HasPrefix(flag, prefix)
		})
	})
}

// InCore is the time of one iteration of s. Its NonOverlapping is negative if the machine file does
// not say which ports belong to it.
func (a *Analyser) InCore(ctx context.Context, s *workload.Sweep) (model.InCore, error) {
	innermost, iterations := innermostLoop(s)
	if innermost == nil {
		return model.InCore{}, model.ErrNoLoop
	}
	result, known := a.results[s.Code.Nest]
	if !known {
		body, err := a.assemble(ctx, innermost)
		if err == nil {
			result, err = a.analyse(ctx, body)
		}
		if err != nil {
			return result, fmt.Errorf("%s: %w", s.Pos, err)
		}
		a.results[s.Code.Nest] = result
	}
	result.Overlapping /= iterations
	result.NonOverlapping /= iterations
	return result, nil
}

// innermostLoop returns the loop that s spends its time in, if it has one, and the iterations in one pass of it.
// Where the hot loop holds those of a reduction, it is the first of them.
func innermostLoop(s *workload.Sweep) (innermost *loop.For, iterations float64) {
	innermost, iterations = s.Code.HotLoop(), float64(s.Code.Points)
	for stmt := range loop.Statements(s.Code.Hot) {
		if f, ok := stmt.(*loop.For); ok && innermost != nil && slices.Contains(innermost.Body, stmt) {
			if innermost, iterations = f, float64(s.Code.Points); f.Step != nil {
				iterations *= float64(max(f.Step.Value.Int, 1))
			}
		}
	}
	return innermost, iterations
}

// assemble returns the instructions of one pass of a loop of the plan.
func (a *Analyser) assemble(ctx context.Context, innermost *loop.For) (string, error) {
	body := innermost.Body
	innermost.Body = append([]loop.Stmt{&loop.Comment{Text: marker}}, body...)
	source := a.print(a.plan)
	innermost.Body = body
	source = bytes.Replace(source, []byte("// "+marker+"\n"), []byte(`__asm__ volatile("/* `+marker+` */");`+"\n"), 1)
	assembly, err := run(ctx, source, a.compiler...)
	if err != nil {
		return "", err
	}
	return loopAround(string(assembly))
}

// output is the part of llvm-mca's JSON that is used.
type output struct {
	CodeRegions []struct {
		Instructions         []string
		SummaryView          struct{ TotalCycles, Iterations float64 }
		ResourcePressureView struct {
			ResourcePressureInfo []struct {
				InstructionIndex, ResourceIndex int
				ResourceUsage                   float64
			}
		}
	}
	TargetInfo struct {
		CPUName   string
		Resources []string
	}
}

func (a *Analyser) analyse(ctx context.Context, body string) (model.InCore, error) {
	flags := processorFlags(modelFlags(a.machine))
	text, err := run(ctx, []byte(body), slices.Concat([]string{a.mca, "-json", "-instruction-info=0", "-mtriple=" + a.architecture()}, flags)...)
	if err != nil {
		return model.InCore{}, err
	}
	var out output
	if err := json.Unmarshal(text, &out); err != nil || len(out.CodeRegions) == 0 {
		return model.InCore{}, fmt.Errorf("cannot read what llvm-mca printed; version 13 or later is needed: %w", cmp.Or(err, errors.ErrUnsupported))
	}
	region, loadPorts := out.CodeRegions[0], a.machine.NonOverlapping.Ports[tool]
	result := model.InCore{NonOverlapping: -1}
	busiest := ""
	for _, p := range region.ResourcePressureView.ResourcePressureInfo {
		if p.InstructionIndex < len(region.Instructions) || p.ResourceIndex >= len(out.TargetInfo.Resources) {
			continue // the sums come after the instructions
		}
		port, _, _ := strings.Cut(out.TargetInfo.Resources[p.ResourceIndex], ".")
		if slices.Contains(loadPorts, port) {
			result.NonOverlapping = max(result.NonOverlapping, p.ResourceUsage)
		} else if p.ResourceUsage > result.Overlapping {
			result.Overlapping, busiest = p.ResourceUsage, "port "+port
		}
	}
	// The simulation includes filling the pipeline once, so a few percent over the busiest port mean nothing.
	if all := region.SummaryView.TotalCycles / region.SummaryView.Iterations; all > 1.1*max(result.Overlapping, result.NonOverlapping) {
		result.Overlapping, busiest = all, "issue and latency"
	}
	result.Busiest = model.Unit(fmt.Sprintf("%s in llvm-mca's model of %s", busiest, out.TargetInfo.CPUName))
	return result, nil
}

func run(ctx context.Context, input []byte, command ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%.1000s", strings.Join(command, " "), err, complaints.String())
	}
	return out, nil
}
