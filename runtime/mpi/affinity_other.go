//go:build !linux

package mpi

import "math/big"

// affinity has the same bit for every process, since none is bound to its cores here.
func affinity() *big.Int { return big.NewInt(1) }
