package machines

import (
	"math"
	"testing"
)

var quantities = []struct {
	text, unit string
	want       float64 // negative if the text is wrong
}{
	{"2.7 GHz", "Hz", 2.7e9}, {"2700MHz", "Hz", 2.7e9}, {"64", "B", 64}, {"8.00 B", "B", 8},
	{"32.00 kB", "B", 32e3}, {"32 KiB", "B", 32768}, {"83.27 GB/s", "B/s", 83.27e9}, {"1e3 MB/s", "B/s", 1e9},
	{"32 B/cy", "B/cy", 32}, {"2.5 us", "s", 2.5e-6}, {"2.5 µs", "s", 2.5e-6}, {"3 ms", "s", 3e-3}, {"0 s", "s", 0},
	{"", "B", -1}, {"GHz", "Hz", -1}, {"2.7 G", "Hz", -1}, {"2.7 GB", "B/s", -1}, {"2 kMB", "B", -1},
	{"-1 B", "B", -1}, {"nan B", "B", -1}, {"inf", "B", -1}, {"1e30 B", "B", -1}, {"1,5 GHz", "Hz", -1},
}

func TestParseQuantity(t *testing.T) {
	for _, q := range quantities {
		got, err := parseQuantity(q.text, q.unit)
		if (err != nil) != (q.want < 0) || err == nil && math.Abs(got-q.want) > 1e-12*q.want {
			t.Errorf("%q in %s is %v, %v; want %v", q.text, q.unit, got, err, q.want)
		}
	}
}

func FuzzQuantity(f *testing.F) {
	for _, q := range quantities {
		f.Add(q.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, unit := range []string{"Hz", "B", "B/s", "s"} {
			value, err := parseQuantity(text, unit)
			if err != nil || value < 1e-300 {
				continue
			}
			written := formatQuantity(value, unit)
			if back, err := parseQuantity(written, unit); err != nil || math.Abs(back-value) > 1e-4*value {
				t.Errorf("%q is written as %q, which reads as %v, %v", text, written, back, err)
			}
		}
	})
}
