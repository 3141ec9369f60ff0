package cfamily

import (
	"fmt"
	"strings"

	"github.com/stencilc/stencilc/ir/loop"
)

// Processor is a family of CPUs for which a [Program] holds a plan. It picks the best one when it runs.
type Processor struct {
	name string
	loop.Hardware
	// features is what the compiler may use beyond its own target.
	features string
}

// Processors lists the families, narrowest first. The first is any CPU at all.
var Processors = []Processor{
	{"baseline", loop.Hardware{VectorBytes: 16, VectorRegisters: 16}, ""},
	{"avx2", loop.Hardware{VectorBytes: 32, VectorRegisters: 16}, "avx2,fma,bmi2"},
	{"avx512", loop.Hardware{VectorBytes: 64, VectorRegisters: 32}, "avx2,fma,bmi2,avx512f,avx512vl,avx512dq,avx512bw"},
}

func (processor Processor) guard() string {
	return fmt.Sprintf("#if SC_BUILDS(%d)", processor.VectorBytes)
}

// variants prints the plans for each processor.
func (p *publisher) variants() {
	for n, processor := range Processors {
		part, suffix := p.part(p.dialect), "_"+processor.name
		for i, plans := range p.Plans {
			variant := part.printer(plans[n])
			variant.suffix = suffix
			variant.functions(loop.Worker, loop.Host)
			p.entries[i] = append(p.entries[i], variant)
		}
		p.raw(processor.guard() + " // " + processor.name)
		text := "\n" + part.withOwnHelpers(suffix)
		if processor.features != "" {
			text = redefined("SC_TARGET", fmt.Sprintf("SC_FEATURES(%q)", processor.features), text)
			text = redefined("SC_X86", fmt.Sprint(processor.VectorBytes), text)
		}
		p.raw(text + "#endif // " + processor.name + "\n")
		p.needed = append(p.needed, part.needed...)
	}
}

// redefined returns text, in which alone a macro has another value.
func redefined(macro, value, text string) string {
	return fmt.Sprintf("#pragma push_macro(%q)\n#undef %[1]s\n#define %[1]s %s\n%s#pragma pop_macro(%[1]q)\n", macro, value, text)
}

// withOwnHelpers returns the text after a copy of each helper that depends on the processor, with suffix
// added to its name.
func (f *file) withOwnHelpers(suffix string) string {
	own, text := map[string]bool{}, ""
	for _, h := range f.helpers() {
		if _, s := splitShape(h.name); s.lanes > 0 && (strings.Contains(h.text, "SC_VECTOR") || strings.Contains(h.text, "SC_PIECE")) {
			own[h.name] = true
			text += h.text + "\n"
		}
	}
	return identifier.ReplaceAllStringFunc(text+f.text.String(), func(name string) string {
		if own[name] {
			return name + suffix
		}
		return name
	})
}
