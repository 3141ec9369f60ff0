package gpu

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// mostArguments holds how many arguments of 8 bytes every device of a target has room for.
var mostArguments = map[loop.Target]int{loop.OpenCL: 128, loop.CUDA: 512}

// FitArguments has each kernel of plan that takes more arguments than a device may allow read its scalars from
// memory instead, where small kernels have put them. The passes can make any number of scalars.
func FitArguments(plan *loop.Plan) error {
	most := mostArguments[plan.Target]
	for _, f := range slices.Clone(plan.Funcs) {
		if f.Kind != loop.Device || arguments(f) <= most {
			continue
		}
		posted := postScalars(f, most)
		// The OpenCL runtime knows its own device's limit, which may be higher.
		if n := arguments(f); n > most && plan.Target == loop.CUDA {
			return fmt.Errorf("one statement of kernel %s uses %d fields, but CUDA allows only %d; "+
				"join fields along an axis, or split the statement", plan.Kernel.Name, n, most)
		}
		for _, host := range plan.Funcs {
			posted.relaunch(&host.Body)
		}
		plan.Funcs = append(slices.Clone(posted.writers), plan.Funcs...)
	}
	return nil
}

// arguments counts the parameters of f, with the fault word and the tables that a printer may add to them.
func arguments(f *loop.Func) int {
	tables := map[*ir.Table]bool{nil: true}
	for e := range loop.Exprs(f.Body) {
		tables[e.Table] = true
	}
	return len(f.Params) + len(tables)
}

// post is how a kernel gets its scalars: through a box for each type, which writers fill.
type post struct {
	kernel *loop.Func
	// params are those that the kernel's launches have arguments for.
	params  []*ir.Var
	boxes   []*loop.Alloc
	writers []*loop.Func
}

// postScalars changes f to read its scalars from boxes. No writer has more than most arguments.
func postScalars(f *loop.Func, most int) *post {
	p, scalars := &post{kernel: f, params: f.Params}, map[ir.Type][]*ir.Var{}
	f.Params = nil
	for _, v := range p.params {
		if v.Role == ir.Pointer {
			f.Params = append(f.Params, v)
		} else {
			scalars[v.Type] = append(scalars[v.Type], v)
		}
	}
	var reads []loop.Stmt
	for _, t := range slices.Sorted(maps.Keys(scalars)) {
		box := &ir.Var{Name: "scalars", Type: t, Role: ir.Pointer}
		f.Params, p.boxes = append(f.Params, box), append(p.boxes, &loop.Alloc{Var: box, Extents: []*ir.Expr{ir.Int(len(scalars[t]))}})
		place := 0
		for some := range slices.Chunk(scalars[t], most-1) {
			writer := &loop.Func{
				Name: "post", Doc: "Stores scalars for " + f.Name + ".", Kind: loop.Device,
				Params: append([]*ir.Var{box}, some...), Group: [3]int{1, 1, 1},
			}
			for _, v := range some {
				writer.Body = append(writer.Body, &loop.Store{Pointer: box.Ref(), Offset: ir.Int(place), Value: v.Ref()})
				reads = append(reads, &loop.Define{Var: v, Value: loop.At(box.Ref(), ir.Int(place))})
				place++
			}
			p.writers = append(p.writers, writer)
		}
	}
	f.Body = append(reads, f.Body...)
	return p
}

// relaunch puts the writers ahead of each launch of the kernel in a block.
func (p *post) relaunch(block *[]loop.Stmt) {
	var all []loop.Stmt
	for _, s := range *block {
		for _, nested := range loop.Blocks(s) {
			p.relaunch(nested)
		}
		old, ok := s.(*loop.Launch)
		if !ok || old.Func != p.kernel {
			all = append(all, s)
			continue
		}
		for _, box := range p.boxes {
			all = append(all, box)
		}
		for _, writer := range p.writers {
			all = append(all, p.launch(writer, [3]*ir.Expr{ir.Int(1), ir.Int(1), ir.Int(1)}, old.Args))
		}
		all = append(all, p.launch(p.kernel, old.Groups, old.Args))
		for range p.boxes {
			all = append(all, &loop.Release{})
		}
	}
	*block = all
}

// launch returns a launch of f with those of the kernel's former arguments that it takes.
func (p *post) launch(f *loop.Func, groups [3]*ir.Expr, former []*ir.Expr) *loop.Launch {
	l := &loop.Launch{Func: f, Groups: groups}
	for _, v := range f.Params {
		if i := slices.Index(p.params, v); i >= 0 {
			l.Args = append(l.Args, former[i])
		} else {
			l.Args = append(l.Args, v.Ref())
		}
	}
	return l
}
