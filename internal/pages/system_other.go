//go:build !linux

package pages

// AdviseHuge does nothing on this system.
func AdviseHuge([]byte) {}

func capacity() int64 { return 0 }

func usage() (resident, available int64) { return 0, 0 }

// Peak is 0 on this system, for unknown.
func Peak() int64 { return 0 }
