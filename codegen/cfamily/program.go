package cfamily

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// Program is the kernels of a file, to be printed as source that builds without stencilc.
type Program struct {
	// Name is the stem of the files' names. It needs no quoting.
	Name string
	// Plans holds the plans of each kernel: one for a GPU, or one for each of [Processors].
	Plans [][]*loop.Plan
	// Hosted is set for C that another language calls. It runs on a pool of threads that the whole process
	// shares, in place of OpenMP, and its public names start with Hosted and may be defined more than once.
	Hosted string
	// Harness, if set, adds a main function that times the last kernel.
	Harness *Harness
	// Splits, if set, holds each kernel as it is split over MPI ranks. Its plans are then those of one rank.
	Splits []Split
}

// Sources is a printed [Program].
type Sources struct {
	Header, Source []byte
	// Device is the text of the OpenCL kernels, of which Source holds a copy.
	Device []byte
	Names
}

// Names holds the public names of a program.
type Names struct {
	// Workspace is a type, and the others are functions.
	Workspace, New, Free, Error string
	// Run and With hold each kernel's function, without and with a workspace.
	Run, With []string
}

// publisher prints a Program.
type publisher struct {
	*file
	Program
	Names
	target loop.Target
	// entries holds, for each kernel, the printer of each of its plans.
	entries [][]*printer
	// kernelNames lists the OpenCL kernels, which host code knows by their place.
	kernelNames []string
	// preface comes before the helpers: it holds the kernels of a GPU.
	preface string
}

// Print returns the program's files.
func (program Program) Print() Sources {
	p := &publisher{Program: program, target: program.Plans[0][0].Target, entries: make([][]*printer, len(program.Plans))}
	switch {
	case p.target.IsGPU():
		p.file = newFile(c.with(p.target.String()+"_host.h", "gpu_host.h"), nil)
	case p.Splits != nil:
		p.file = newFile(c.with("mpi.h"), nil)
	case p.Hosted != "":
		p.file = newFile(c.with("pool.h"), nil)
	case p.Harness != nil && p.Harness.LIKWID:
		p.file = newFile(c.with("likwid.h"), nil)
	default:
		p.file = newFile(c, nil)
	}
	p.claimNames()
	header, publicFunctions := p.header, p.publicFunctions
	if p.Splits != nil {
		ranks := p.forRanks()
		header, publicFunctions = ranks.header, ranks.publicFunctions
	}
	sources := Sources{Header: header(), Names: p.Names}
	if p.target.IsGPU() {
		sources.Device = p.gpuFunctions()
	} else {
		p.variants()
	}
	publicFunctions()
	start, rest := p.complete()
	sources.Source = []byte(generatedMark + start + "#include \"" + p.Name + ".h\"\n\n" + p.preface + rest)
	return sources
}

func (p *publisher) claimNames() {
	for _, plans := range p.Plans {
		p.Run = append(p.Run, p.names.Claim(p.Hosted+publicName(plans[0].Kernel.Name, p.target)))
	}
	derive := func(stem, ending string) string {
		return p.names.Claim(strings.TrimSuffix(stem, "_") + ending)
	}
	for _, name := range p.Run {
		p.With = append(p.With, derive(name, "_with"))
	}
	stem := p.Hosted + safeName(p.Name)
	p.Workspace, p.Error = derive(stem, "_workspace"), derive(stem, "_error")
	p.New, p.Free = derive(p.Workspace, "_new"), derive(p.Workspace, "_free")
}

// gpuFunctions prints the Device functions and then the Host functions. It returns the text of OpenCL's.
func (p *publisher) gpuFunctions() []byte {
	d := *gpuDialect(p.target)
	d.kernel = strings.Replace(d.kernel, `extern "C"`, "static", 1)
	device := p.part(&d)
	device.generated = map[string]string{}
	for i, plans := range p.Plans {
		host := p.printer(plans[0])
		host.launched = device.printer(plans[0]).kernels()
		host.functions(loop.Host)
		p.entries[i] = []*printer{host}
		for _, k := range host.launched {
			p.kernelNames = append(p.kernelNames, k.Name)
		}
	}
	_, text := device.complete()
	if p.target == loop.CUDA {
		p.embedCUDA(text)
		return nil
	}
	p.embedOpenCL(text)
	return device.source()
}

// embedCUDA puts the kernels in a namespace, since their helpers have the names of the host's.
func (p *publisher) embedCUDA(text string) {
	text = "namespace sc_device {\n\n" + text + "\n} // namespace sc_device\n"
	for _, macro := range regexp.MustCompile(`(?m)^#define (\w+)`).FindAllStringSubmatch(text, -1) {
		text += "#undef " + macro[1] + "\n"
	}
	p.preface = text + "\n"
}

func (p *publisher) embedOpenCL(text string) {
	var source writer
	source.comment("The text of " + p.Name + ".cl, and the kernels in it.")
	source.raw("static const char *sc_source[] = {")
	for line := range strings.Lines(text) {
		source.raw(indent + quote(line) + ",")
	}
	source.raw("};")
	slices.Sort(p.kernelNames)
	var names []string
	for _, name := range p.kernelNames {
		names = append(names, quote(name))
	}
	source.line("enum { %s };", commas(append(p.kernelNames, "SC_KERNELS")...))
	source.line("static const char *const sc_kernel_names[] = {%s};", commas(append(names, "NULL")...))
	p.preface = source.text.String() + "\n"
}

// parameters declares those of a public function, and returns the declarations and the names.
// Fields are in the host's memory unless onDevice is set.
func (p *publisher) parameters(params []api.Param, onDevice bool) (declared, names []string) {
	for _, param := range params {
		typeName := PublicType(param.Var.Type)
		switch {
		case param.Field == nil:
		case onDevice && p.target == loop.OpenCL:
			typeName = "cl_mem"
		case param.Written:
			typeName += " *"
		default:
			typeName = "const " + typeName + " *"
		}
		name := p.names.Declare(param.Var)
		declared, names = append(declared, declaration(typeName, name)), append(names, name)
	}
	return declared, names
}

// PublicType is the name of t in a program's header.
func PublicType(t ir.Type) string {
	if t.IsComplex() {
		return "stencilc_" + t.String()
	}
	return standardTypes[t]
}

// local declares a variable of our own after the user's, which keep their names.
func (p *publisher) local(name string) string { return p.names.Declare(&ir.Var{Name: name}) }

func head(result, name string, params ...string) string {
	if len(params) == 0 {
		params = []string{"void"}
	}
	return fmt.Sprintf("%s(%s)", declaration(result, name), commas(params...))
}
