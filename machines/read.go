package machines

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Limits on a machine file. The largest of Kerncraft's has 300 kB and 25,000 values.
const (
	MaxFileBytes = 16 << 20
	maxValues    = 2_000_000 // with aliases expanded
	maxKeys      = 10_000    // of one mapping, each of which the YAML library compares with every other
	maxDepth     = 64
)

// placeholder starts each value that Kerncraft's generator leaves for a person to fill in.
const placeholder = "INFORMATION_REQUIRED"

// Parse reads a machine file. Messages call it source.
func Parse(source string, text []byte) (*Machine, error) {
	m := &Machine{Source: source}
	if err := m.decode(text); err != nil {
		return nil, located(source, err)
	}
	return m, nil
}

func (m *Machine) decode(text []byte) error {
	if len(text) > MaxFileBytes {
		return fmt.Errorf("a machine file has at most %v", Bytes(MaxFileBytes))
	}
	var document yaml.Node
	if err := yaml.Unmarshal(withoutBulk(text), &document); err != nil {
		return err
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return errors.New("this is not a machine file, which has keys such as clock and memory hierarchy")
	}
	root := document.Content[0]
	// The version comes first, since a later one may spell anything differently.
	if version := valueOf(root, "stencilc format"); version != nil && version.Decode(&m.Format) == nil && m.Format > Format {
		return faultAt(version, "this file has format %d, and this stencilc reads up to %d; update stencilc or probe again", m.Format, Format)
	}
	c := cleaner{budget: maxValues}
	if err := c.clean(root, nil); err != nil {
		return err
	}
	m.unfilled = c.unfilled
	if err := root.Decode(m); err != nil {
		return err
	}
	return m.validate()
}

// cleaner turns placeholders into nulls, noting their keys, and refuses a tree that aliases make too large.
type cleaner struct {
	budget   int
	unfilled []string
}

func (c *cleaner) clean(n *yaml.Node, path []string) error {
	if c.budget--; c.budget < 0 || len(path) > maxDepth {
		return faultAt(n, "with its aliases expanded, the file has more than %d values or %d levels of nesting", maxValues, maxDepth)
	}
	if n.Kind == yaml.MappingNode && len(n.Content) > 2*maxKeys {
		return faultAt(n, "this mapping has more than %d keys", maxKeys)
	}
	if n.Kind == yaml.AliasNode {
		return c.clean(n.Alias, append(path, ""))
	}
	if n.Kind == yaml.ScalarNode && strings.HasPrefix(n.Value, placeholder) {
		n.Tag, n.Value = "!!null", ""
		keys := strings.FieldsFunc(strings.Join(path, "\n"), func(r rune) bool { return r == '\n' })
		c.unfilled = append(c.unfilled, strings.Join(keys, "."))
	}
	for i, child := range n.Content {
		key := ""
		if n.Kind == yaml.MappingNode {
			key = n.Content[i&^1].Value
		} else if name := valueOf(child, "level"); name != nil {
			key = name.Value
		}
		if err := c.clean(child, append(path, key)); err != nil {
			return err
		}
	}
	return nil
}

// valueOf returns the value of a key, or nil if n is not a mapping that has it.
func valueOf(n *yaml.Node, key string) *yaml.Node {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}

// fault is an error at a place in the file.
type fault struct {
	line, column int
	message      string
}

func (f *fault) Error() string { return fmt.Sprintf("%d:%d: %s", f.line, f.column, f.message) }

func faultAt(n *yaml.Node, format string, args ...any) error {
	return &fault{n.Line, n.Column, fmt.Sprintf(format, args...)}
}

var (
	yamlLine     = regexp.MustCompile(`^(?:yaml: )?line (\d+): `)
	yamlMismatch = regexp.MustCompile("cannot unmarshal !!\\w+ (`.*` )?into (\\S+)")
)

// located puts the file's name before an error, and rewords the YAML library's in the same form.
func located(source string, err error) error {
	if f, ok := errors.AsType[*fault](err); ok {
		return fmt.Errorf("%s:%w", source, f)
	}
	message := err.Error()
	if mismatches, ok := errors.AsType[*yaml.TypeError](err); ok {
		message = mismatches.Errors[0]
	}
	if m := yamlMismatch.FindStringSubmatch(message); m != nil {
		message = strings.Replace(message, m[0], "the value "+m[1]+"should be "+expected(m[2]), 1)
	}
	message = strings.Replace(message, "found character that cannot start any token", "YAML allows no tab, backtick or @ at the start of a key or a value", 1)
	if m := yamlLine.FindStringSubmatch(message); m != nil {
		return fmt.Errorf("%s:%s: %s", source, m[1], message[len(m[0]):])
	}
	return fmt.Errorf("%s: %s", source, strings.TrimPrefix(message, "yaml: "))
}

// expected describes what a file must hold for a value of a Go type.
func expected(goType string) string {
	if strings.HasPrefix(goType, "[]") {
		return "a list"
	}
	scalars := map[string]string{"int": "a whole number, without quotes", "float64": "a number, without quotes", "bool": "true or false", "string": "text"}
	if description, ok := scalars[goType]; ok {
		return description
	}
	return "a set of keys and values"
}
