package schedule_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule"
)

var avx512 = loop.Hardware{VectorBytes: 64, VectorRegisters: 32}

func BenchmarkLower(b *testing.B) {
	paths, _ := filepath.Glob("../examples/*.stencil")
	for _, path := range paths {
		program, err := dsl.Compile(path, os.ReadFile, dsl.Options{})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(strings.TrimSuffix(filepath.Base(path), ".stencil"), func(b *testing.B) {
			for b.Loop() {
				if _, err := schedule.Lower(program.Kernels[len(program.Kernels)-1], schedule.Options{Hardware: avx512}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
