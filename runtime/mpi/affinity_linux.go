package mpi

import (
	"math/big"
	"unsafe"

	"golang.org/x/sys/unix"
)

// affinity has a bit for each core that this process may use.
func affinity() *big.Int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return big.NewInt(1)
	}
	cores := new(big.Int)
	for core := range 8 * int(unsafe.Sizeof(set)) {
		if set.IsSet(core) {
			cores.SetBit(cores, core, 1)
		}
	}
	return cores
}
