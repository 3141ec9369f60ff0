package cpu

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stencilc/stencilc/runtime/internal/dl"
)

// A thread that waits for another should spin on an idle machine. On a crowded one it should sleep, or at every step
// it holds the core that the other needs. LLVM's OpenMP yields while it spins, which serves both. GCC's does not,
// and reads its settings only once, but it cuts spinning short whenever it has more threads than there are cores.
// So while the machine is crowded, we give it some that only sleep.

// mostSleepers keeps those threads few, since OpenMP ends the process if it cannot start one.
const mostSleepers = 32

// sleepersBeside is the size of the team that makes a team of so many threads outnumber the cores. Its leader does not count.
func sleepersBeside(threads int) int { return max(runtime.NumCPU()-threads, 0) + 2 }

// boundSpinning tells OpenMP how long a waiting thread may spin before it sleeps, unless the user has. Its own default is
// many milliseconds. Where too many cores are spare for sleepers, the start of the process decides once and for all.
func boundSpinning(threads int) {
	if os.Getenv("OMP_WAIT_POLICY") != "" {
		return
	}
	// GCC's library counts spins of some tens of nanoseconds, and LLVM's counts milliseconds.
	settings := map[string]string{"GOMP_SPINCOUNT": "50000", "KMP_BLOCKTIME": "1"}
	if start := accountOf("/proc/self/schedstat"); threads > 1 && sleepersBeside(threads) > mostSleepers && start.waiting > start.running+2*time.Millisecond {
		settings["GOMP_SPINCOUNT"] = "200"
	}
	for name, value := range settings {
		if os.Getenv(name) == "" {
			_ = os.Setenv(name, value) // the name is valid
		}
	}
}

// account is how long a thread has run, and how long it has waited for a core.
type account struct{ running, waiting time.Duration }

// accountOf reads one of Linux's schedstat files. A thread that has ended gives zeros.
func accountOf(path string) (a account) {
	text, _ := os.ReadFile(path)
	_, _ = fmt.Sscan(string(text), &a.running, &a.waiting)
	return a
}

// waitsForCores gives the account of each thread of this process.
func waitsForCores() map[string]account {
	waits := map[string]account{}
	tasks, _ := os.ReadDir("/proc/self/task")
	for _, task := range tasks {
		waits[task.Name()] = accountOf(filepath.Join("/proc/self/task", task.Name(), "schedstat"))
	}
	return waits
}

// longestWait is the most that any one thread has waited between two looks, up to three times as long as it ran.
// Go's own threads hardly run, and wait behind a team that spins on every core even if the machine is otherwise idle.
func longestWait(before, after map[string]account) (longest time.Duration) {
	for thread, now := range after {
		longest = max(longest, min(now.waiting-before[thread].waiting, 3*(now.running-before[thread].running)))
	}
	return longest
}

// gomp is GCC's OpenMP library.
type gomp struct {
	Parallel dl.Func `c:"GOMP_parallel"`
	Dismiss  dl.Func `c:"omp_pause_resource_all"`
	Harmless dl.Func `c:"omp_get_thread_num"`
}

// gompOf finds it among what a library has brought in. LLVM's has the same functions, and more.
func gompOf(library dl.Library) (omp gomp, ok bool) {
	_, err := library.Func("kmp_set_blocktime")
	ok = runtime.GOOS == "linux" && err != nil && library.Resolve(&omp) == nil
	return omp, ok
}

// hireSleepers starts a team with nothing to do. It belongs to the calling thread, to which the goroutine must be locked.
func (omp gomp) hireSleepers(team int) (dismiss func()) {
	const softly = 1
	omp.Parallel.Call(omp.Harmless.Address, 0, uintptr(team), 0)
	return func() { omp.Dismiss.Call(softly) }
}

// lookout watches for crowding while calls run on several threads. No call wakes it, since a thread that
// stirs just as a team starts can drive two of its members onto one core.
type lookout struct {
	// begun and ended count those calls, and threads is the size of the latest one's team.
	begun, ended, threads atomic.Int64
	start                 sync.Once
}

var crowding lookout

// The shortest and longest times between looks. A glance outlasts the few milliseconds for which new threads wait even on an
// idle machine.
const glance, stare = 50 * time.Millisecond, 400 * time.Millisecond

// adopt starts the watch, if library is the first to bring in GCC's OpenMP, which is never unloaded.
func (l *lookout) adopt(library dl.Library) {
	if omp, ok := gompOf(library); ok {
		l.start.Do(func() {
			waits := waitsForCores()
			time.AfterFunc(glance, func() { l.watch(omp, waits) })
		})
	}
}

func (l *lookout) enter(threads int) {
	l.threads.Store(int64(threads))
	l.begun.Add(1)
}

func (l *lookout) leave() { l.ended.Add(1) }

// watch looks less often the longer the machine stays idle.
func (l *lookout) watch(omp gomp, waits map[string]account) {
	runtime.LockOSThread()
	var ended int64
	// look gives the longest wait since the last look, if there have been calls.
	look := func() time.Duration {
		before, called := waits, l.begun.Load() > ended
		if waits, ended = nil, l.ended.Load(); called {
			waits = waitsForCores()
		}
		if before == nil {
			return 0
		}
		return longestWait(before, waits)
	}
	for interval := glance; ; time.Sleep(interval) {
		sleepers := sleepersBeside(int(l.threads.Load()))
		if sleepers > mostSleepers || look() < interval/4 {
			interval = min(2*interval, stare)
			continue
		}
		dismiss := omp.hireSleepers(sleepers)
		// Waking counts as waiting, and may itself look like a crowd, so spinning gets a try now and then.
		for range 60 {
			if time.Sleep(glance); look() < glance/10 {
				break
			}
		}
		dismiss()
		interval = glance
	}
}
