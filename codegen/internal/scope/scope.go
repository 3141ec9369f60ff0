// Package scope gives the things in generated code names that cannot collide.
package scope

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/stencilc/stencilc/ir"
)

// Scope holds the names that are visible at a point of a file. No name shadows another.
type Scope struct {
	safe  func(string) string
	taken map[string]bool
	vars  map[*ir.Var]string
	// latest holds the number of the latest name like each, from which the search for the next starts.
	latest map[string]int
	// locals lists the open blocks' declarations, latest last.
	locals []local
}

type local struct {
	v              *ir.Var
	name, previous string
	latest         int
}

// New returns an empty scope. safe maps any name to one that the language allows and does not reserve.
func New(safe func(string) string) *Scope {
	return &Scope{safe: safe, taken: map[string]bool{}, vars: map[*ir.Var]string{}, latest: map[string]int{}}
}

// Global takes a name like want for the rest of the file.
func (s *Scope) Global(want string) string {
	name, n := s.safe(want), max(s.latest[want], 1)
	for s.taken[name] {
		n++
		name = s.safe(want + "_" + strconv.Itoa(n))
	}
	s.taken[name], s.latest[want] = true, n
	return name
}

// Claim takes name itself for the rest of the file, or else one like it.
func (s *Scope) Claim(name string) string {
	if s.taken[name] {
		return s.Global(name)
	}
	s.taken[name] = true
	return name
}

// Declare names v until the end of the block.
func (s *Scope) Declare(v *ir.Var) string {
	latest := s.latest[v.Name]
	name := s.Global(v.Name)
	s.locals = append(s.locals, local{v, name, s.vars[v], latest})
	s.vars[v] = name
	return name
}

// Name is the name of a declared variable.
func (s *Scope) Name(v *ir.Var) string {
	if s.vars[v] == "" {
		panic("internal error: variable " + v.Name + " is used outside its scope")
	}
	return s.vars[v]
}

// Open starts a block, and returns the function that ends it.
func (s *Scope) Open() (end func()) {
	outer := len(s.locals)
	return func() {
		for i := len(s.locals) - 1; i >= outer; i-- {
			l := s.locals[i]
			delete(s.taken, l.name)
			s.vars[l.v], s.latest[l.v.Name] = l.previous, l.latest
		}
		s.locals = s.locals[:outer]
	}
}

// Word returns name with an underscore for each character that is no letter or digit.
func Word(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}
