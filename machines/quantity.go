package machines

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// Quantities, which files spell as a number, an optional prefix and a unit: 2.7 GHz, 64 B, 83.27 GB/s.
type (
	// Hertz is cycles per second.
	Hertz float64
	// Bytes is a size.
	Bytes int64
	// Bandwidth is bytes per second.
	Bandwidth float64
	// BytesPerCycle is the width of a link.
	BytesPerCycle float64
	// Seconds is a time.
	Seconds float64
)

type prefix struct {
	name  string
	scale float64
}

var (
	decimal = []prefix{{"n", 1e-9}, {"u", 1e-6}, {"m", 1e-3}, {"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}}
	binary  = []prefix{{"Ki", 1 << 10}, {"Mi", 1 << 20}, {"Gi", 1 << 30}, {"Ti", 1 << 40}}
	// respelled are prefixes that are read but never written.
	respelled = []prefix{{"µ", 1e-6}, {"μ", 1e-6}, {"K", 1e3}}
)

// maxQuantity is far above any real figure, and keeps a size within an int64.
const maxQuantity = 1e18

// parseQuantity reads text as a multiple of unit. A bare number is in that unit.
func parseQuantity(text, unit string) (float64, error) {
	number := strings.TrimSpace(text)
	scale := 1.0
	if rest, ok := strings.CutSuffix(number, unit); ok {
		number = rest
		for _, prefixes := range [][]prefix{binary, decimal, respelled} {
			for _, p := range prefixes {
				if rest, ok := strings.CutSuffix(number, p.name); ok && p.name != "" && scale == 1 {
					number, scale = rest, p.scale
				}
			}
		}
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if value *= scale; err != nil || !(value >= 0 && value <= maxQuantity) {
		return 0, fmt.Errorf("%.40q is not a quantity in %s; write a number, an optional prefix and the unit, as in 2.5 G%[2]s", text, unit)
	}
	return value, nil
}

// formatQuantity keeps five significant digits, which is more than any measurement has.
func formatQuantity(value float64, unit string) string {
	best := prefix{"", 1}
	for i, p := range decimal {
		if value >= p.scale || i == 0 && value > 0 {
			best = p
		}
	}
	return fmt.Sprintf("%.5g %s%s", value/best.scale, best.name, unit)
}

func decodeQuantity[T ~float64](n *yaml.Node, unit string, into *T) error {
	value, err := parseQuantity(n.Value, unit)
	if err != nil {
		return faultAt(n, "%v", err)
	}
	*into = T(value)
	return nil
}

func (q Hertz) String() string         { return formatQuantity(float64(q), "Hz") }
func (q Bandwidth) String() string     { return formatQuantity(float64(q), "B/s") }
func (q BytesPerCycle) String() string { return fmt.Sprintf("%.5g B/cy", float64(q)) }
func (q Seconds) String() string       { return formatQuantity(float64(q), "s") }

// String is exact: it uses the largest binary prefix that divides q.
func (q Bytes) String() string {
	best := prefix{"", 1}
	for _, p := range binary {
		if q > 0 && q%Bytes(p.scale) == 0 {
			best = p
		}
	}
	return fmt.Sprintf("%d %sB", q/Bytes(best.scale), best.name)
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (q *Hertz) UnmarshalYAML(n *yaml.Node) error { return decodeQuantity(n, "Hz", q) }

// UnmarshalYAML implements [yaml.Unmarshaler].
func (q *Bandwidth) UnmarshalYAML(n *yaml.Node) error { return decodeQuantity(n, "B/s", q) }

// UnmarshalYAML implements [yaml.Unmarshaler].
func (q *BytesPerCycle) UnmarshalYAML(n *yaml.Node) error { return decodeQuantity(n, "B/cy", q) }

// UnmarshalYAML implements [yaml.Unmarshaler].
func (q *Seconds) UnmarshalYAML(n *yaml.Node) error { return decodeQuantity(n, "s", q) }

// UnmarshalYAML implements [yaml.Unmarshaler].
func (q *Bytes) UnmarshalYAML(n *yaml.Node) error {
	var size float64
	err := decodeQuantity(n, "B", &size)
	*q = Bytes(math.Round(size))
	return err
}

// MarshalYAML implements [yaml.Marshaler].
func (q Hertz) MarshalYAML() (any, error) { return q.String(), nil }

// MarshalYAML implements [yaml.Marshaler].
func (q Bandwidth) MarshalYAML() (any, error) { return q.String(), nil }

// MarshalYAML implements [yaml.Marshaler].
func (q BytesPerCycle) MarshalYAML() (any, error) { return q.String(), nil }

// MarshalYAML implements [yaml.Marshaler].
func (q Seconds) MarshalYAML() (any, error) { return q.String(), nil }

// MarshalYAML implements [yaml.Marshaler].
func (q Bytes) MarshalYAML() (any, error) { return q.String(), nil }
