package fft

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stencilc/stencilc"
)

// program is a kernel with its constants.
type program struct {
	file, kernel string
	consts       map[string]string
}

func (p program) key() string { return fmt.Sprint(p) }

// pass is a kernel with its constant arguments, and the shapes under which it takes the caller's buffers.
// One that takes the image also takes the number of the first coil.
type pass struct {
	program
	args                 stencilc.Args
	image, grid, weights []int
	// directed says that the kernel asks which of the two transforms it is part of.
	directed bool
}

// step is passes that keep their order in the adjoint, which takes the steps backwards.
type step []pass

func (s step) towards(adjoint bool) []pass {
	passes := slices.Clone(s)
	for i, p := range passes {
		if p.directed {
			passes[i] = p.with("adjoint", adjoint)
		}
	}
	return passes
}

func (p pass) with(name string, arg any) pass {
	p.args = maps.Clone(p.args)
	p.args[name] = arg
	return p
}

// operands are the caller's buffers.
type operands[T Complex] struct{ image, grid, weights *stencilc.Buffer[T] }

// routine is a list of passes, with its calls for the buffers that it was given last.
type routine[T Complex] struct {
	passes []pass
	bound  operands[T]
	calls  []*stencilc.Call
	views  []*stencilc.Buffer[T]
}

func (t *Transform[T]) run(ctx context.Context, r *routine[T], o operands[T], first int) error {
	if first < 0 || first >= t.coils {
		return fmt.Errorf("there is no coil %d among %d", first, t.coils)
	}
	if r.calls == nil || r.bound != o {
		if err := r.bind(t.kernels, o); err != nil {
			r.unbind()
			return err
		}
	}
	return stencilc.Queue(ctx, func(ctx context.Context) error { return r.run(ctx, first) })
}

func (r *routine[T]) run(ctx context.Context, first int) error {
	for i, call := range r.calls {
		if r.passes[i].image != nil {
			if err := call.Set("first", first); err != nil {
				return err
			}
		}
		if err := call.Run(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *routine[T]) bind(kernels map[string]*stencilc.Kernel, o operands[T]) error {
	r.unbind()
	for _, p := range r.passes {
		args := maps.Clone(p.args)
		for _, f := range []struct {
			name   string
			buffer *stencilc.Buffer[T]
			shape  []int
		}{{"image", o.image, p.image}, {"grid", o.grid, p.grid}, {"weights", o.weights, p.weights}} {
			if f.shape == nil {
				continue
			}
			if f.buffer == nil {
				return fmt.Errorf("there is no buffer for the %s", f.name)
			}
			view, err := f.buffer.Reshape(f.shape...)
			if err != nil {
				return fmt.Errorf("%s: %w", f.name, err)
			}
			args[f.name], r.views = view, append(r.views, view)
		}
		call, err := kernels[p.key()].Bind(args)
		if err != nil {
			return err
		}
		r.calls = append(r.calls, call)
	}
	r.bound = o
	return nil
}

func (r *routine[T]) unbind() {
	for _, call := range r.calls {
		call.Close()
	}
	for _, view := range r.views {
		view.Close()
	}
	r.calls, r.views = nil, nil
}
