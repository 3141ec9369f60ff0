//go:build !linux

package cpu

func threadID() (id int, known bool) { return 0, false }
