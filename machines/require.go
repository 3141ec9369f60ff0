package machines

import (
	"fmt"
	"reflect"
	"strings"
)

// MissingError reports a value that was needed and that a machine file does not give.
type MissingError struct {
	Source string
	// Key is the path to the value, such as "memory hierarchy.L2.cache per group.sets".
	Key string
	// Unfilled is set if the file has INFORMATION_REQUIRED in the value's place.
	Unfilled bool
}

func (e *MissingError) Error() string {
	if e.Unfilled {
		return fmt.Sprintf("%s: %q is needed, but is still marked %s; fill it in", e.Source, e.Key, placeholder)
	}
	return fmt.Sprintf("%s: %q is needed, but has no value; add it, or make a file with `stencilc machine probe`", e.Source, e.Key)
}

// Require returns a [MissingError] for the first of values that is zero. Each is the address of a field of m,
// at any depth, as in m.Require(&m.Clock, &level.Cache.Sets).
func (m *Machine) Require(values ...any) error {
	for _, v := range values {
		if field := reflect.ValueOf(v).Elem(); field.IsZero() {
			return m.missing(keyOf(reflect.ValueOf(m), field))
		}
	}
	return nil
}

// Filled is [Machine.Require] for values that have a default, such as a penalty or a policy:
// they may be left out, but not marked INFORMATION_REQUIRED.
func (m *Machine) Filled(values ...any) error {
	if len(m.unfilled) == 0 {
		return nil
	}
	for _, v := range values {
		if err := m.missing(keyOf(reflect.ValueOf(m), reflect.ValueOf(v).Elem())); err.Unfilled {
			return err
		}
	}
	return nil
}

func (m *Machine) missing(key string) *MissingError {
	for _, marked := range m.unfilled {
		if marked == key || strings.HasPrefix(key, marked+".") {
			return &MissingError{m.Source, marked, true}
		}
	}
	return &MissingError{m.Source, key, false}
}

// keyOf returns the path from v to the field target, or the name of target's type if v does not hold it.
func keyOf(v, target reflect.Value) string {
	if path, ok := pathTo(v, target); ok {
		return strings.TrimPrefix(path, ".")
	}
	return target.Type().String()
}

func pathTo(v, target reflect.Value) (string, bool) {
	if v.CanAddr() && v.Type() == target.Type() && v.Addr().Pointer() == target.Addr().Pointer() {
		return "", true
	}
	switch v.Kind() {
	case reflect.Pointer:
		return pathTo(v.Elem(), target)
	case reflect.Struct:
		for i := range v.NumField() {
			if path, ok := pathTo(v.Field(i), target); ok {
				if key := fieldKey(v.Type().Field(i)); key != "" {
					path = "." + key + path
				}
				return path, true
			}
		}
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[[]*Level]() {
			for _, level := range v.Interface().([]*Level) {
				if path, ok := pathTo(reflect.ValueOf(level), target); ok {
					return "." + level.Name + path, true
				}
			}
		}
	}
	return "", false
}

// fieldKey is a field's key in a file, or "" if it has none of its own.
func fieldKey(f reflect.StructField) string {
	key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
	return key
}
