package runtime

import (
	"testing"

	"github.com/stencilc/stencilc/ir"
)

// FuzzScalar checks that a value that is read from the command line reads the same once it has been printed.
func FuzzScalar(f *testing.F) {
	for i, seed := range []string{"true", "255", "-0x10", "1e3", "4_000", "18446744073709551615", "-inf", "1/3", "1+2j", "(1e-3-2i)"} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		elem := ir.Bool + ir.Type(kind)%(ir.C128-ir.Bool+1)
		value, err := parseValue(elem, text)
		if err != nil {
			return
		}
		printed := value.Format(elem)
		if again, err := parseValue(elem, printed); err != nil || again.Format(elem) != printed {
			t.Errorf("%s %q prints as %s, which gives %v, %v", elem, text, printed, again, err)
		}
	})
}
