package cfl

import (
	"slices"
	"strings"
	"testing"
)

var goodHeaders = map[string]string{
	"as BART writes it":  "# Dimensions\n3 16 4 1 1 1 1 1 1 1 1 1 1 1 1 1 \n# Command\ntraj -r -x 16 -y 4 t \n# Creator\nBART v0.8.00\n",
	"short":              "# Dimensions\n3 16 4",
	"from Windows":       "\ufeff# Dimensions\r\n3 16 4\r\n",
	"UTF-16":             "\xff\xfe" + strings.Join(strings.Split("# Dimensions\n3 16 4\n", ""), "\x00") + "\x00",
	"typed":              "\n#dimensions \n\n 3\t16  4 \n\n",
	"after another part": "# Command\nones 1 7\n# Dimensions\n3 16 4\n",
	"with many ones":     "# Dimensions\n3 16 4" + strings.Repeat(" 1", 30),
}

var badHeaders = map[string]string{
	"":                                          "not a BART header",
	"3 16 4\n":                                  "not a BART header",
	"# Dimensions\n# Command\n3\n":              "not a BART header",
	"# Dimensions\n3\n# Dimensions\n4\n":        "more than one",
	"# Dimensions\n3,16\n":                      `dimension 0 is "3,16"`,
	"# Dimensions\n3 0\n":                       `dimension 1 is "0"`,
	"# Dimensions\n3 -2\n":                      `dimension 1 is "-2"`,
	"# Dimensions\n4294967296 4294967296\n":     "too large",
	"# Dimensions\n" + strings.Repeat("2 ", 17): "at most 16 axes",
}

func TestHeaders(t *testing.T) {
	for name, text := range goodHeaders {
		if shape, err := readHeader(strings.NewReader(text)); err != nil || !slices.Equal(shape, []int64{3, 16, 4}) {
			t.Errorf("%s: got %v, %v", name, shape, err)
		}
	}
	refuses := func(text, want string) {
		if _, err := readHeader(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range badHeaders {
		refuses(text, want)
	}
	refuses("# Dimensions\n1"+strings.Repeat(" ", maxHeaderBytes), "limit")
}

// FuzzHeader checks that a shape that is accepted can be allocated without overflow, and is written as it was read.
func FuzzHeader(f *testing.F) {
	for _, text := range goodHeaders {
		f.Add(text)
	}
	for text := range badHeaders {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		shape, err := readHeader(strings.NewReader(text))
		if err != nil {
			return
		}
		bytes := 8.0
		for _, n := range shape {
			bytes *= float64(n)
		}
		again, err := readHeader(strings.NewReader(formatHeader(shape)))
		if bytes < 8 || bytes > 1<<63 || err != nil || !slices.Equal(shape, again) {
			t.Errorf("%v of %g bytes comes back as %v, %v", shape, bytes, again, err)
		}
	})
}
