package opencl

import (
	"cmp"
	"strings"
	"testing"
)

func TestShortcomingsAreNamed(t *testing.T) {
	for want, c := range map[string]struct {
		version, profile, extensions string
		zero                         uintptr
	}{
		"":                       {profile: "EMBEDDED_PROFILE", extensions: "cles_khr_int64", zero: deviceDoubleFPConfig},
		"has OpenCL 1.1":         {version: "OpenCL 1.1 Mesa"},
		"is not available":       {zero: deviceAvailable},
		"has no compiler":        {zero: deviceCompilerAvailable},
		"is big-endian":          {zero: deviceEndianLittle},
		"has no 64-bit integers": {profile: "EMBEDDED_PROFILE", zero: deviceDoubleFPConfig},
	} {
		texts := map[uintptr]string{deviceVersion: cmp.Or(c.version, "OpenCL 3.0 "), deviceProfile: c.profile, deviceExtensions: c.extensions}
		got := shortcoming(func(key uintptr) string { return texts[key] }, func(key uintptr) int64 { return int64(key ^ c.zero) })
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
