package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stencilc/stencilc/codegen/internal/api"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/ir/split"
)

// MPIShim is the source of the library through which the runtime calls MPI. Its functions are in support/mpi.h.
func MPIShim() []byte {
	f := newFile(c.with("mpi.h"), nil)
	f.need("sc_mpi_shim")
	return f.source()
}

// Split is a kernel whose plans are those of one rank of an MPI job.
type Split struct {
	Source *ir.Kernel
	*split.Program
	// Steps is the value of the program's Depth, in terms of its other arguments.
	Steps *ir.Expr
	// Overlaps, if set, says whether halos travel while the interior is computed. By default they do between nodes.
	Overlaps *bool
}

// params lists the source's parameters and sizes. A field counts as written if its halo is.
func (s Split) params() []api.Param {
	params, written := api.Params(s.Source), analysis.Written(s.Kernel)
	for i, param := range params {
		params[i].Written = param.Field != nil && slices.ContainsFunc(s.Kernel.Params, func(p ir.Param) bool {
			return written[p.Field] && p.Name() == param.Field.Name
		})
	}
	return params
}

// ranksPublisher prints the public functions of a program whose kernels are split.
type ranksPublisher struct {
	*publisher
	// part is a type, and parts holds each kernel's function that fills it in.
	part  string
	parts []string
}

func (p *publisher) forRanks() *ranksPublisher {
	r := &ranksPublisher{publisher: p, part: p.names.Claim(strings.TrimSuffix(p.Workspace, "workspace") + "part")}
	for _, name := range p.Run {
		r.parts = append(r.parts, p.names.Claim(strings.TrimSuffix(name, "_")+"_parts"))
	}
	return r
}

func (p *ranksPublisher) newHead() string {
	return head(p.Workspace+" *", p.New, "MPI_Comm comm", "int threads")
}

// head returns that of a public function for kernel i, with a first parameter of its own. Its fields are of the
// type fields, if that is given. It also returns the names of the parameters.
func (p *ranksPublisher) head(i int, name, firstType, first, fields string) (text string, names []string) {
	params := p.Splits[i].params()
	declared, names := p.parameters(params, false)
	for n, param := range params {
		if param.Field != nil && fields != "" {
			declared[n] = declaration(fields, names[n])
		}
	}
	first = p.local(first)
	return head("int", name, slices.Insert(declared, 0, declaration(firstType, first))...), slices.Insert(names, 0, first)
}

func (p *ranksPublisher) header() []byte {
	axes := 1
	for _, s := range p.Splits {
		for _, param := range s.params() {
			if param.Field != nil {
				axes = max(axes, len(param.Field.Axes))
			}
		}
	}
	var w writer
	w.comment("A rank's part of a field is a row-major array of extent[0] by extent[1] and so on, or cells in all.\n" +
		"Along each axis the rank owns count cells of the field from first, and keeps them from offset.\n" +
		"The rest is its halo, which needs no values. Where several ranks own a cell, they must give it the same value.")
	w.line("typedef struct { int64_t cells, first[%d], count[%[1]d], offset[%[1]d], extent[%[1]d]; } %s;\n", axes, p.part)
	w.comment("A workspace keeps a copy of a communicator, second buffers and local fields from one call to the next.\n" +
		"All ranks make it, use it and free it together, each from the thread that started MPI.")
	w.line("typedef struct %s %[1]s;\n", p.Workspace)
	w.comment("Returns a workspace, or NULL on all ranks if one has no memory.\n" + workspaceOptions[loop.C].doc +
		"\nThey use one unless MPI was started with MPI_THREAD_FUNNELED or more.")
	w.line("%s;", p.newHead())
	w.line("%s;\n", p.freeHead())
	w.comment("Says why the latest call with workspace failed, or for NULL this thread's latest call without one.")
	w.line("%s;\n", p.errorHead())
	for i := range p.Splits {
		p.prototypes(&w, i)
	}
	return p.headerAround("#include <mpi.h>\n", w)
}

func (p *ranksPublisher) prototypes(w *writer, i int) {
	s := p.Splits[i]
	declare := func(doc, name, firstType, first, fields string) {
		defer p.names.Open()()
		text, _ := p.head(i, name, firstType, first, fields)
		w.comment(doc)
		w.line("%s;\n", text)
	}
	var cuts []string
	for _, c := range s.Cuts {
		cuts = append(cuts, c.Name)
	}
	declare(fmt.Sprintf("Gives this rank's part of each field of %s, and returns 0 on success. It involves no other rank.\n"+
		"The grid is cut along (%s): as comm is, if that is Cartesian with as many dimensions, and else by MPI_Dims_create.",
		s.Source.Name, strings.Join(cuts, ", ")), p.parts[i], "MPI_Comm", "comm", p.part+" *")
	doc := fmt.Sprintf("Runs the kernel %s on all the ranks of comm, each with its parts of the fields and the same scalars and\n"+
		"sizes. It returns 0 on success. If it fails on any rank it fails on all, with the same message.", s.Source.Name)
	if s.Source.Doc != "" {
		doc = s.Source.Doc + "\n\n" + doc
	}
	shapes := api.Describe(api.Params(s.Source), func(v *ir.Var) string { return safeName(v.Name) })
	declare(strings.Join(slices.Insert(shapes, 0, doc), "\n  "), p.Run[i], "MPI_Comm", "comm", "")
	declare("The same, with a workspace.", p.With[i], p.Workspace+" *", "workspace", "")
}

func (p *ranksPublisher) publicFunctions() {
	checks, localChecks := make([]*printer, len(p.Splits)), make([]*printer, len(p.Splits))
	for i, s := range p.Splits {
		checks[i], localChecks[i] = p.printer(api.Checks(s.Source)), p.printer(api.Checks(s.Kernel))
		checks[i].functions(loop.Host)
		localChecks[i].functions(loop.Host)
	}
	p.faultMessages()
	p.line("struct %s { sc_ranks ranks; };\n", p.Workspace)
	p.comment("Why the latest call that was given no workspace failed.")
	p.line("static __thread sc_state sc_own;\n")
	p.openPublic(p.newHead())
	p.line("return (%s *)sc_ranks_new(comm, threads);", p.Workspace)
	p.closeFunction()
	p.openPublic(p.freeHead())
	p.line("if (workspace) sc_ranks_free(&workspace->ranks);")
	p.closeFunction()
	p.openPublic(p.errorHead())
	p.line("return workspace ? workspace->ranks.state.message : sc_own.message;")
	p.closeFunction()
	for i, s := range p.Splits {
		p.partsFunction(i, checks[i])
		p.runWith(i, p.placer(i, checks[i], p.dispatcher(i, api.Params(s.Kernel), localChecks[i])))
		p.run(i)
	}
}

// place defines the arguments that say which part is the rank's.
func (p *ranksPublisher) place(s Split, exprs *printer, comm string) {
	parts, part := p.local("parts"), p.local("part")
	p.line("int %s[%d] = {0}, %s[%[2]d] = {0};", parts, len(s.Cuts)+1, part)
	p.line("sc_ranks_grid(%s, %d, %s, %s);", comm, len(s.Cuts), parts, part)
	define := func(v *ir.Var, value string) {
		p.line("int64_t %s __attribute__((unused)) = %s;", p.names.Declare(v), value)
	}
	for i, c := range s.Cuts {
		define(c.Parts, fmt.Sprintf("%s[%d]", parts, i))
		define(c.Part, fmt.Sprintf("%s[%d]", part, i))
	}
	define(s.Depth, exprs.expr(s.Steps).text)
}

func (p *ranksPublisher) partsFunction(i int, check *printer) {
	defer p.names.Open()()
	defer p.closeFunction()
	s := p.Splits[i]
	text, names := p.head(i, p.parts[i], "MPI_Comm", "comm", p.part+" *")
	p.openPublic(text)
	p.line("sc_context *ctx = &sc_own.context;")
	p.line("sc_begin(ctx);")
	p.line("SC_TRY(sc_finish(&sc_own, sc_faults, %s));", p.checkCall(check))
	p.place(s, check, names[0])
	for n, param := range s.params() {
		if param.Field == nil {
			p.line("(void)%s;", names[n+1])
			continue
		}
		p.line("*%s = (%s){.cells = 1};", names[n+1], p.part)
		shares, _ := s.Shares(param.Field)
		for axis, share := range shares {
			p.line("%s->first[%d] = %s;", names[n+1], axis, check.expr(share.First))
			p.line("%s->count[%d] = %s;", names[n+1], axis, check.expr(share.Count))
			p.line("%s->offset[%d] = %s;", names[n+1], axis, check.expr(share.Offset))
			p.line("%s->cells *= %[1]s->extent[%d] = %s;", names[n+1], axis, check.expr(share.Extent))
		}
	}
	p.line("return SC_OK;")
}

// placer prints the function that adds the rank's place to the source's arguments, and passes them on to call.
func (p *ranksPublisher) placer(i int, check *printer, call string) string {
	s, name := p.Splits[i], p.names.Global("place_"+p.Splits[i].Source.Name)
	defer p.names.Open()()
	defer p.closeFunction()
	params, args := s.params(), []string{"ctx"}
	for n, arg := range p.openInternal(name, params, false, check) {
		switch t := params[n].Var.Type; {
		case !t.IsComplex():
			args = append(args, arg)
		case params[n].Field != nil:
			args = append(args, fmt.Sprintf("(%s *)%s", p.types[t.Part()], arg))
		default:
			args = append(args, fmt.Sprintf("((%s *)&%s)[0]", p.types[t.Part()], arg), fmt.Sprintf("((%s *)&%s)[1]", p.types[t.Part()], arg))
		}
	}
	p.place(s, check, "((sc_ranks *)ctx)->mpi.comm")
	overlap := "((sc_ranks *)ctx)->spans_nodes"
	if s.Overlaps != nil {
		overlap = fmt.Sprint(*s.Overlaps)
	}
	args = append(args, p.names.Name(s.Depth), overlap)
	for _, c := range s.Cuts {
		args = append(args, p.names.Name(c.Parts), p.names.Name(c.Part), check.expr(c.Holds()).text)
	}
	p.line("return %s(%s);", call, commas(args...))
	return name
}

func (p *ranksPublisher) runWith(i int, call string) {
	defer p.names.Open()()
	text, names := p.head(i, p.With[i], p.Workspace+" *", "workspace", "")
	p.openPublic(text)
	p.line("return sc_ranks_agree(&%s->ranks, %s);", names[0], p.guarded(names[0]+"->ranks.state", call, names[1:]))
	p.closeFunction()
}

func (p *ranksPublisher) run(i int) {
	defer p.names.Open()()
	text, names := p.head(i, p.Run[i], "MPI_Comm", "comm", "")
	workspace, status := p.local("workspace"), p.local("status")
	p.openPublic(text)
	p.line("%s *%s = %s(%s, 0);", p.Workspace, workspace, p.New, names[0])
	p.line("if (!%s) return sc_finish(&sc_own, sc_faults, SC_OUT_OF_MEMORY);", workspace)
	p.line("int %s = %s(%s);", status, p.With[i], commas(slices.Replace(names, 0, 1, workspace)...))
	p.line("strcpy(sc_own.message, %s(%s));", p.Error, workspace)
	p.line("%s(%s);", p.Free, workspace)
	p.line("return %s;", status)
	p.closeFunction()
}
