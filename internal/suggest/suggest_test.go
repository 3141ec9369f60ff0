package suggest

import "testing"

func TestHint(t *testing.T) {
	known := []string{"steps", "alpha", "N", "x", "température"}
	for typed, want := range map[string]string{
		"setps":       "; did you mean steps?",
		"alpa":        "; did you mean alpha?",
		"n":           "; did you mean N?",
		"temperature": "; did you mean température?",
		"y":           "",
		"omega":       "",
	} {
		if got := Hint(typed, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", typed, got, want)
		}
	}
}
