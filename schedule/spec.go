package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/stencilc/stencilc/internal/suggest"
	"github.com/stencilc/stencilc/schedule/lower"
)

// Default is the schedule that leaves every choice to the model.
const Default = "default"

// maxSetting bounds the numbers in a schedule, so that products of two of them cannot overflow.
const maxSetting = 1 << 30

// parse reads spec into the fields of choices, which are pointers to structs with key tags.
func parse(spec string, choices ...any) error {
	fields := map[string]reflect.Value{}
	for _, c := range choices {
		for field, value := range reflect.ValueOf(c).Elem().Fields() {
			fields[field.Tag.Get("key")] = value
		}
	}
	for setting := range strings.SplitSeq(strings.ToLower(spec), ",") {
		key, text, _ := strings.Cut(setting, "=")
		key, text = strings.TrimSpace(key), strings.TrimSpace(text)
		if text == "" && (key == "" || key == Default) {
			continue
		}
		field, ok := fields[key]
		if !ok {
			known := slices.Sorted(maps.Keys(fields))
			return fmt.Errorf("schedule: this target has no setting %q%s", key, cmp.Or(suggest.Hint(key, known), "; it has "+strings.Join(known, ", ")))
		}
		if want := set(field.Addr().Interface(), text); want != "" {
			return fmt.Errorf("schedule: %s takes %s, not %q", key, want, text)
		}
	}
	return nil
}

// set reads text into a field. If it cannot, it says what the field takes.
func set(field any, text string) (want string) {
	numbers, numeric := numbers(text)
	switch field := field.(type) {
	case *bool:
		if *field = true; text != "" {
			return "no value"
		}
	case *lower.Switch:
		i := slices.Index([]string{"auto", "on", "off"}, text)
		if n := slices.Index([]string{"1", "0"}, text); n >= 0 {
			i = n + 1
		}
		if *field = lower.Switch(i); i < 0 {
			return "on, off or auto"
		}
	case *int:
		if !numeric || len(numbers) != 1 {
			return "a whole number"
		}
		*field = numbers[0]
	case *[]int:
		if *field = numbers; !numeric {
			return "whole numbers joined by x, such as 8x16x512"
		}
	}
	return ""
}

func numbers(text string) ([]int, bool) {
	var all []int
	for part := range strings.SplitSeq(text, "x") {
		n, err := strconv.Atoi(part)
		if err != nil || n < 0 || int64(n) > maxSetting {
			return nil, false
		}
		all = append(all, n)
	}
	return all, true
}

// format writes the fields of choices that are set, in the form that parse reads.
func format(choices ...any) string {
	var settings []string
	for _, c := range choices {
		for field, value := range reflect.ValueOf(c).Fields() {
			if value.IsZero() {
				continue
			}
			setting := field.Tag.Get("key")
			if value.Kind() != reflect.Bool {
				setting += "=" + strings.ReplaceAll(strings.Trim(fmt.Sprint(value), "[]"), " ", "x")
			}
			settings = append(settings, setting)
		}
	}
	if len(settings) == 0 {
		return Default
	}
	return strings.Join(settings, ",")
}
