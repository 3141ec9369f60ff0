//go:build !linux

package host

func adviseHuge([]byte) {}

func capacity() int64 { return 0 }
