package mpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/stencilc/stencilc/internal/atomicfile"
	"github.com/stencilc/stencilc/internal/npy"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/runtime"
)

// shares returns this rank's part of a field of the source, and whether it is the first rank to have that part.
func (p *Part) shares(f *ir.Field) (shares []npy.Share, first bool) {
	all, first := p.rank.Shares(f)
	for _, s := range all {
		shares = append(shares, npy.Share(s))
	}
	return shares, first
}

// Read returns this rank's part of the array for a field of the source. It involves no other rank.
func (p *Part) Read(f *ir.Field, file *npy.File) (*runtime.Buffer, error) {
	shares, _ := p.shares(f)
	var extents []int64
	for _, s := range shares {
		extents = append(extents, s.Extent)
	}
	if f.Elem.IsComplex() {
		extents = append(extents, 2)
	}
	buffer, err := p.device.NewBuffer(f.Elem.Part(), extents)
	if err == nil {
		err = buffer.Fill(func(cells []byte) error { return file.ReadPart(f.Elem, shares, cells) })
	}
	if err != nil {
		return nil, fmt.Errorf("field %s: %w", f.Name, err)
	}
	return buffer, nil
}

// Output is a field of the source, and the .npy file that it goes to.
type Output struct {
	Field *ir.Field
	Path  string
}

// Check finds what would stop Save, so that it can be known before a long run.
func (p *Part) Check(ctx context.Context, outputs []Output) error {
	return p.write(ctx, outputs, func(Output, *os.File) error { return nil }, func(*atomicfile.File) error { return nil })
}

// Save writes the fields of a call. Each rank writes its own cells into a temporary file, and the first rank puts
// the files in place once all have finished with all of them.
func (p *Part) Save(ctx context.Context, outputs []Output, call *runtime.Call) error {
	return p.write(ctx, outputs, func(o Output, file *os.File) error {
		shares, first := p.shares(o.Field)
		if !first {
			return nil
		}
		return call.Buffer(o.Field.Name).View(func(cells []byte) error {
			return npy.WritePart(file, o.Field.Elem, p.Layout.Extents[o.Field], shares, cells)
		})
	}, (*atomicfile.File).Commit)
}

// write has every rank fill a temporary file for each output, and then has the first rank finish them.
func (p *Part) write(ctx context.Context, outputs []Output, fill func(Output, *os.File) error, finish func(*atomicfile.File) error) error {
	var files []*atomicfile.File
	for _, o := range outputs {
		var own []byte // not a string, since JSON would change a name that is not UTF-8
		if p.world.Rank == 0 {
			file, name, err := p.create(o)
			if err != nil {
				return err
			}
			defer file.Discard()
			files, own = append(files, file), []byte(name)
		}
		names, err := Gather(p.world, own)
		if err != nil {
			return err
		}
		name := string(names[0])
		// If a rank dies, the launcher stops the others, and any of those removes the file.
		defer context.AfterFunc(ctx, func() { os.Remove(name) })()
		if err := p.world.Sync(cmp.Or(p.join(o, name, fill), ctx.Err())); err != nil {
			return err
		}
	}
	for _, file := range files {
		if err := finish(file); err != nil {
			return err
		}
	}
	return nil
}

// create starts the temporary file of o, with its header.
func (p *Part) create(o Output) (file *atomicfile.File, name string, err error) {
	if file, err = atomicfile.Create(o.Path); err != nil {
		return nil, "", err
	}
	if name, err = file.Share(); err == nil {
		err = npy.Write(file, o.Field.Elem, p.Layout.Extents[o.Field], nil)
	}
	if err != nil {
		file.Discard()
	}
	return file, name, err
}

// join opens the temporary file of o, and has fill write into it.
func (p *Part) join(o Output, name string, fill func(Output, *os.File) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("cannot write %s: rank %d does not see the file that rank 0 has made; write to a folder that all the ranks share", o.Path, p.world.Rank)
	}
	if err == nil {
		err = cmp.Or(fill(o, file), file.Close()) // on a network's file system, closing is what shows a full disk
	}
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", o.Path, pathError.Err)
	}
	return err
}
