package cluster

import "testing"

// FuzzWish checks that any text is refused, or asks for counts that are safe to multiply.
func FuzzWish(f *testing.F) {
	f.Add("Z=4, Y=2,depth=8,overlap=on,")
	f.Fuzz(func(t *testing.T, text string) {
		w, err := ParseWish(text)
		for name, n := range w.Parts {
			if err == nil && (n < 1 || n > MaxRanks) {
				t.Errorf("%q gives %s=%d", text, name, n)
			}
		}
	})
}
