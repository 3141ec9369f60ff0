package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/stencilc/stencilc/schedule"
)

// Column is a setting of a schedule as a column of a table. A list has a column for each number, in order.
type Column struct {
	Key string `json:"key"`
	// Name, if set, is what another program calls the column. Such columns come first, and every row has them.
	Name string `json:"name,omitempty"`
	// Words lists the values of a key that takes no number.
	Words []string `json:"words,omitempty"`
}

// Columns lays out schedules as rows.
type Columns []Column

// with returns the columns, and any more that it takes to hold spec.
func (cs Columns) with(spec string) Columns {
	cs = slices.Clone(cs)
	for key, values := range grouped(spec) {
		for len(cs.of(key)) < len(values) {
			cs = append(cs, Column{Key: key})
		}
		for at, value := range cs.place(key, values) {
			if _, err := strconv.Atoi(value); (err != nil || cs[at].Words != nil && value != "0") && !slices.Contains(cs[at].Words, value) {
				cs[at].Words = append(slices.Clip(cs[at].Words), value)
			}
		}
	}
	return cs
}

// grouped yields the values of each key of a schedule. A bare word such as plain has the value on.
func grouped(spec string) func(yield func(string, []string) bool) {
	return func(yield func(string, []string) bool) {
		for settings := schedule.Split(spec); len(settings) > 0; {
			key, values := settings[0].Key, []string{}
			for ; len(settings) > 0 && settings[0].Key == key; settings = settings[1:] {
				values = append(values, cmp.Or(settings[0].Value, "on"))
			}
			if !yield(key, values) {
				return
			}
		}
	}
}

func (cs Columns) of(key string) (places []int) {
	for i, c := range cs {
		if c.Key == key {
			places = append(places, i)
		}
	}
	return places
}

// place gives each of a key's values its column. Lists are aligned with their last numbers.
func (cs Columns) place(key string, values []string) map[int]string {
	placed, places := map[int]string{}, cs.of(key)
	for i, value := range values {
		placed[places[len(places)-len(values)+i]] = value
	}
	return placed
}

// values returns the row for a schedule that the columns can hold, with nothing for what it leaves open.
func (cs Columns) values(spec string) []string {
	row := make([]string, len(cs))
	for key, values := range grouped(spec) {
		for at, value := range cs.place(key, values) {
			row[at] = value
		}
	}
	return row
}

func (cs Columns) names() []string {
	names := make([]string, len(cs))
	for i, c := range cs {
		if names[i] = c.Key; len(cs.of(c.Key)) > 1 {
			names[i] += fmt.Sprint("_", slices.Index(cs.of(c.Key), i))
		}
	}
	return names
}

// required is the number of columns that every row has.
func (cs Columns) required() int {
	return len(slices.DeleteFunc(slices.Clone(cs), func(c Column) bool { return c.Name == "" }))
}

// encode returns the number that stands for a value.
func (c Column) encode(value string) string {
	if c.Words != nil {
		return strconv.Itoa(slices.Index(c.Words, value))
	}
	return cmp.Or(value, "0")
}

func (c Column) decode(x float64) (value string, ok bool) {
	switch n := int(x); {
	case float64(n) != x:
	case c.Words == nil:
		return strconv.Itoa(n), n >= 0
	case n == openWord:
		return "", true
	case 0 <= n && n < len(c.Words):
		return c.Words[n], true
	}
	return "", false
}
