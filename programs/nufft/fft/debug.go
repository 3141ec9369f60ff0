package fft

import (
	"fmt"
	"os"
	"strconv"
)

func debugRadices(a Axis) (r [maxStages]int) {
	fmt.Sscanf(os.Getenv(fmt.Sprint("FFT_R", a.Cells)), "%d,%d,%d,%d", &r[0], &r[1], &r[2], &r[3])
	return r
}

func debugInt(name string, n int) int {
	if v, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return v
	}
	return n
}
