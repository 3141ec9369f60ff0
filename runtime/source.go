package runtime

import (
	"fmt"
	"slices"
	"time"

	"github.com/stencilc/stencilc/internal/snapshot"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/analysis"
	"github.com/stencilc/stencilc/runtime/driver"
	"github.com/stencilc/stencilc/runtime/internal/cache"
	"github.com/stencilc/stencilc/schedule/store"
)

// Reader gives the text of a source file.
type Reader = func(name string) ([]byte, error)

// Source is a kernel that has not been read yet.
type Source struct {
	// Name is that of its main file.
	Name string
	Read Reader
	// Check runs the front end. Its result depends only on the files that it reads, and on Settings as they print with %#v.
	Check    func(Reader) (*ir.Kernel, error)
	Settings any
}

// outline is all that it takes to run a source's kernel again. The kernel of its plan has no body.
type outline struct {
	Files                      []sourceFile
	Code                       *driver.Code
	Read, Written, Overwritten []*ir.Field
}

type sourceFile struct{ Name, Text string }

// sourceFiles remembers what it has read, since a pipe can be read only once.
type sourceFiles struct {
	Reader
	seen []sourceFile
}

func (s *sourceFiles) read(name string) ([]byte, error) {
	if i := slices.IndexFunc(s.seen, func(f sourceFile) bool { return f.Name == name }); i >= 0 {
		return []byte(s.seen[i].Text), nil
	}
	text, err := s.Reader(name)
	if err == nil {
		s.seen = append(s.seen, sourceFile{name, string(text)})
	}
	return text, err
}

func (s *sourceFiles) changed(before sourceFile) bool {
	text, err := s.read(before.Name)
	return err != nil || string(text) != before.Text
}

// CompileSource is a Brief [Device.Compile] that skips the front end too, if none of the files has changed since an
// earlier time and the kernel has not been tuned. The kernel of its plan then lacks a body.
func (d *Device) CompileSource(s Source, o CompileOptions) (*Kernel, error) {
	start, files := time.Now(), &sourceFiles{Reader: s.Read}
	text, err := files.read(s.Name)
	if err != nil {
		return nil, err
	}
	var entry cache.Entry
	if o.Brief = true; binaryIdentity() != "" && d.Info().Target != driver.Interp && o.Profiles == nil && !d.closed.Load() {
		entry = cache.For(".outline", text, binaryIdentity(), s.Name, fmt.Sprintf("%#v %#v %#v", s.Settings, o, d.ScheduleOptions(o.Schedule)))
	}
	if stored, ok := entry.Read(); ok {
		before := snapshot.Decode[outline](stored)
		if !slices.ContainsFunc(before.Files, files.changed) && (o.Schedule != "" || !store.Has(before.Code.Plan.Kernel)) {
			if program, err := d.driver.Load(before.Code); err == nil {
				effects := analysis.Effects{Read: setOf(before.Read), Written: setOf(before.Written)}
				overwritten := func() map[*ir.Field]bool { return setOf(before.Overwritten) }
				return d.newKernel(before.Code, program, effects, overwritten, start), nil
			}
		}
	}
	source, err := s.Check(files.read)
	if err != nil {
		return nil, err
	}
	k, err := d.Compile(source, o)
	if err == nil && entry.Path != "" && k.tuned == nil {
		if stored, err := snapshot.Encode(k.outline(files.seen)); err == nil {
			entry.Write(stored)
		}
	}
	return k, err
}

func (k *Kernel) outline(files []sourceFile) outline {
	code, plan, signature := *k.code, *k.Plan, *k.Plan.Kernel
	code.Plan, plan.Kernel, signature.Body = &plan, &signature, nil
	o := outline{Files: files, Code: &code}
	for _, p := range signature.Params {
		if k.Effects.Read[p.Field] {
			o.Read = append(o.Read, p.Field)
		}
		if k.Effects.Written[p.Field] {
			o.Written = append(o.Written, p.Field)
		}
		if k.overwritten()[p.Field] {
			o.Overwritten = append(o.Overwritten, p.Field)
		}
	}
	return o
}

func setOf(fields []*ir.Field) map[*ir.Field]bool {
	set := map[*ir.Field]bool{}
	for _, f := range fields {
		set[f] = true
	}
	return set
}
