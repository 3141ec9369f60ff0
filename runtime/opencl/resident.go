package opencl

import (
	"fmt"
	"regexp"

	"github.com/stencilc/stencilc/runtime/driver"
)

// entry matches the head of a kernel in PTX, which is what NVIDIA's driver gives as a program's binary.
var entry = regexp.MustCompile(`\.entry (\w+)\([^)]*\)\s*\.reqntid [0-9, ]+\n`)

// residentsOf returns how many work-groups should fit on a compute unit, for the kernels that are worth a second build to say so.
func residentsOf(kernels []driver.Kernel) map[string]int {
	residents := map[string]int{}
	for _, k := range kernels {
		if k.Func.Greedy {
			residents[k.Name] = k.Func.Resident
		}
	}
	return residents
}

// withResidents returns PTX that holds kernels to those numbers, which OpenCL C has no way to. It returns nil if
// the code is no PTX, or has none of the kernels.
func withResidents(ptx []byte, residents map[string]int) []byte {
	told := entry.ReplaceAllFunc(ptx, func(head []byte) []byte {
		if n := residents[string(entry.FindSubmatch(head)[1])]; n > 0 {
			return fmt.Appendf(nil, "%s.minnctapersm %d\n", head, n)
		}
		return head
	})
	if len(told) == len(ptx) {
		return nil
	}
	return told
}
