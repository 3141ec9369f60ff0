package cfamily

import (
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/stencilc/stencilc/ir"
)

// The support files hold the helpers that printed code calls. A file is a list of sections, each under a
// line that starts with "//:" and lists the names that the section defines:
//
//	//: sc_div_$t | i32 i64
//
// A name that ends in $t is defined for each shape that is listed after the bar. There an x stands for any
// number of lanes, and "narrow" asks for vectors of less than 16 bytes. A name may be followed by
// ":first:second", which are $1 and $2 in the section's text. [dialect.expand] lists the other placeholders.
// A section named "." starts every source.
//
//go:embed support
var supportFiles embed.FS

// section is the definition of one helper.
type section struct {
	text   string
	extra  []string
	shapes []string
}

// sections maps each support file, and each name in it, to the sections that define the name.
var sections = sync.OnceValue(func() map[string]map[string][]section {
	all := map[string]map[string][]section{}
	entries, _ := supportFiles.ReadDir("support") // embedded, so reading cannot fail
	for _, entry := range entries {
		data, _ := supportFiles.ReadFile("support/" + entry.Name())
		byName := map[string][]section{}
		for _, part := range strings.Split(strings.ReplaceAll("\n"+string(data), "\r", ""), "\n//:")[1:] {
			head, text, _ := strings.Cut(part, "\n")
			names, shapes, _ := strings.Cut(head, "|")
			for _, name := range strings.Fields(names) {
				parts := strings.Split(name, ":")
				byName[parts[0]] = append(byName[parts[0]], section{strings.TrimSpace(text) + "\n", parts[1:], strings.Fields(shapes)})
			}
		}
		all[entry.Name()] = byName
	}
	return all
})

var shapeSuffix = regexp.MustCompile(`^(|\w+_)(bool|[fiu]\d+)(?:x(\d+))?$`)

// splitShape splits a name such as sc_min_f64x8 into sc_min_$t and its shape.
func splitShape(name string) (string, shape) {
	if m := shapeSuffix.FindStringSubmatch(name); m != nil {
		for t := ir.Bool; t <= ir.U16; t++ {
			if t.String() == m[2] {
				lanes, _ := strconv.Atoi(m[3]) // none is zero
				return m[1] + "$t", shape{t, lanes}
			}
		}
	}
	return name, shape{}
}

func (s section) covers(sh shape) bool {
	want := sh.elem.String()
	if sh.lanes > 0 {
		want += "x"
	}
	return len(s.shapes) == 0 || slices.Contains(s.shapes, want) && (sh.bytes() < 16 || !slices.Contains(s.shapes, "narrow"))
}

// definition returns the text that defines name, if it is a helper.
func (d *dialect) definition(name string) (string, bool) {
	key, sh := splitShape(name)
	for _, file := range d.support {
		for _, s := range sections()[file][key] {
			if s.covers(sh) {
				return d.expand(s, name, sh), true
			}
		}
	}
	return "", false
}

func (d *dialect) expand(s section, name string, sh shape) string {
	single, arrangement := "", "2d"
	if sh.elem.Size() == 4 {
		single, arrangement = d.single, "4s"
	}
	pairs := []string{
		"$name", name, "$TABLE", d.table,
		"$OUT_OF_MEMORY", ErrOutOfMemory.Error(),
		"$T", d.typeName(sh), "$t", sh.String(), // the type, in the dialect and in names
		"$E", d.types[sh.elem], "$e", sh.elem.String(), // the type of a lane
		"$M", d.typeName(sh.mask()), "$U", d.typeName(sh.unsigned()), // integers as wide
		"$I64", d.types[ir.I64], "$W64", d.types[ir.U64],
		"$LANES", strconv.Itoa(sh.lanes), "$BYTES", strconv.Itoa(sh.bytes()), "$BITS", strconv.Itoa(8 * sh.elem.Size()),
		"$XS", commas(slices.Repeat([]string{"x"}, sh.lanes)...), "$IOTA", commas(eachLane(sh.lanes, strconv.Itoa)...),
		"$f", single, // ends the name of a function on reals
		"$p", "p" + arrangement[1:], "$A", arrangement, // end x86's and Arm's instructions
		"$i", map[bool]string{true: "s", false: "u"}[sh.elem.IsSigned()] + map[int]string{1: "b", 2: "w", 4: "d", 8: "q"}[sh.elem.Size()], // and x86's on integers
	}
	for i, text := range s.extra {
		pairs = append(pairs, fmt.Sprint("$", i+1), text)
	}
	return strings.NewReplacer(pairs...).Replace(s.text)
}
