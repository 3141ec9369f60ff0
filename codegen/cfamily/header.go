package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// workspaceOptions says, for each target, what a new workspace is given.
var workspaceOptions = map[loop.Target]struct{ param, doc string }{
	loop.C: {"int threads", "Calls use at most that many threads, or for 0 the usual number."},
	loop.CUDA: {"struct CUstream_st *stream", "Calls run on that cudaStream_t, which may be NULL, and on the device " +
		"that is current,\nwhich must always be the same."},
	loop.OpenCL: {"cl_command_queue queue", "Calls run on that in-order queue. For NULL, the workspace makes one on\n" +
		"the first GPU, or else on the first device."},
}

func (p *publisher) newHead() string {
	return head(p.Workspace+" *", p.New, workspaceOptions[p.target].param)
}

func (p *publisher) freeHead() string { return head("void", p.Free, p.Workspace+" *workspace") }

func (p *publisher) errorHead() string {
	return head("const char *", p.Error, "const "+p.Workspace+" *workspace")
}

// header returns the declarations of the public functions, for C and C++.
func (p *publisher) header() []byte {
	var body writer
	body.comment("A workspace keeps second buffers and local fields from one call to the next, which saves the time\n" +
		"to allocate them. It serves one call at a time.")
	body.line("typedef struct %s %[1]s;\n", p.Workspace)
	body.comment("Returns a workspace, or NULL if there is no memory.\n" + workspaceOptions[p.target].doc)
	body.line("%s;", p.newHead())
	body.line("%s;\n", p.freeHead())
	body.comment("Says why the latest call with workspace failed, or for NULL this thread's latest call without one.")
	body.line("%s;\n", p.errorHead())
	for i, plans := range p.Plans {
		p.prototypes(&body, i, plans[0].Kernel)
	}
	return p.headerAround("", body)
}

// headerAround returns a header with the declarations in body, which need the given include lines.
func (p *publisher) headerAround(includes string, body writer) []byte {
	var h writer
	guard := "STENCILC_" + p.Workspace + "_H"
	h.raw(generatedMark + "#ifndef " + guard + "\n#define " + guard + "\n")
	h.raw(includes + "#include <stdbool.h>\n#include <stdint.h>\n")
	if text, ok := p.definition("sc_header_includes"); ok {
		h.raw(text)
	}
	if text, _ := p.definition("sc_header_complex"); strings.Contains(body.text.String(), "stencilc_c") {
		h.raw(text)
	}
	h.raw("#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n" + body.text.String() + "#ifdef __cplusplus\n}\n#endif\n\n#endif")
	return h.text.Bytes()
}

func (p *publisher) prototypes(w *writer, i int, k *ir.Kernel) {
	params := api.Params(k)
	end := p.names.Open()
	declared, _ := p.parameters(params, false)
	doc := fmt.Sprintf("Runs the kernel %s, and returns 0 on success. Fields are row-major, and one that is written\n"+
		"must not overlap another.", k.Name)
	if k.Doc != "" {
		doc = k.Doc + "\n\n" + doc
	}
	w.comment(strings.Join(slices.Insert(api.Describe(params, p.names.Name), 0, doc), "\n  "))
	w.line("%s;\n", head("int", p.Run[i], declared...))
	end()

	defer p.names.Open()()
	declared, _ = p.parameters(params, true)
	if p.target.IsGPU() {
		w.comment("The same, with a workspace, on fields that are in the device's memory. It returns when the work is done.")
	} else {
		w.comment("The same, with a workspace.")
	}
	w.line("%s;\n", head("int", p.With[i], slices.Insert(declared, 0, p.Workspace+" *"+p.local("workspace"))...))
}
