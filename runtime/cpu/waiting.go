package cpu

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

var assumedIdle atomic.Bool

// AssumeIdle keeps threads spinning as on an idle machine, even if this one was crowded for a moment. It is for
// measurements that are kept, and takes effect only before the first device is opened.
func AssumeIdle() { assumedIdle.Store(true) }

// boundSpinning tells OpenMP how long a waiting thread may spin before it sleeps, unless the user has.
// OpenMP reads that once, from the environment. Its own default is many milliseconds, and on a crowded machine
// a thread would spend them at every step, on the core that the thread it waits for needs.
var boundSpinning = sync.OnceFunc(func() {
	if os.Getenv("OMP_WAIT_POLICY") != "" {
		return
	}
	// GCC's library counts spins of some tens of nanoseconds, and LLVM's counts milliseconds.
	settings := map[string]string{"GOMP_SPINCOUNT": "50000", "KMP_BLOCKTIME": "1"}
	if schedstat, _ := os.ReadFile("/proc/self/schedstat"); !assumedIdle.Load() && isCrowded(string(schedstat)) {
		settings = map[string]string{"GOMP_SPINCOUNT": "200", "KMP_BLOCKTIME": "0"}
	}
	for name, value := range settings {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, value) // the name is valid
		}
	}
})

// isCrowded reports whether a thread has waited long for a core, given Linux's account of its nanoseconds.
func isCrowded(schedstat string) bool {
	var running, waiting time.Duration
	_, err := fmt.Sscan(schedstat, &running, &waiting)
	return err == nil && waiting > running+2*time.Millisecond
}
