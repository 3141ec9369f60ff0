package evolve

import (
	"context"
	"embed"
	"fmt"
	"slices"

	"github.com/stencilc/stencilc"
)

//go:embed kernels
var sources embed.FS

type closer interface{ Close() }

// session owns kernels, buffers and calls on a device. It holds its first error, and does nothing after that.
type session struct {
	device       *stencilc.Device
	owned        []closer
	compilations int
	err          error
}

func (s *session) compile(file, kernel string, consts map[string]int) *stencilc.Kernel {
	if s.err != nil {
		return nil
	}
	o := stencilc.Options{Kernel: kernel, Consts: map[string]string{}}
	for name, value := range consts {
		o.Consts[name] = fmt.Sprint(value)
	}
	k, err := s.device.Compile(sources, "kernels/"+file+".stencil", o)
	s.compilations++
	s.own(k, err)
	return k
}

func (s *session) bind(k *stencilc.Kernel, args stencilc.Args) *stencilc.Call {
	if s.err != nil {
		return nil
	}
	call, err := k.Bind(args)
	s.own(call, err)
	return call
}

// once compiles a kernel and runs it.
func (s *session) once(ctx context.Context, file, kernel string, consts map[string]int, args stencilc.Args) {
	if k := s.compile(file, kernel, consts); s.err == nil {
		s.err = k.Run(ctx, args)
	}
}

// buffer returns a buffer that starts with cells, and is zero after them.
func buffer[T stencilc.Cell](s *session, cells []T, shape ...int) *stencilc.Buffer[T] {
	if s.err != nil {
		return nil
	}
	b, err := stencilc.NewBuffer[T](s.device, shape...)
	if s.own(b, err); err == nil && len(cells) > 0 {
		s.err = b.WriteAt(cells, 0)
	}
	return b
}

func (s *session) own(c closer, err error) {
	if s.err = err; err == nil {
		s.owned = append(s.owned, c)
	}
}

func (s *session) close() {
	for _, c := range slices.Backward(s.owned) {
		c.Close()
	}
	s.owned = nil
}
