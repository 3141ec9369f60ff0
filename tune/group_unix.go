//go:build unix

package tune

import (
	"os"
	"syscall"
)

// ownGroup keeps Ctrl-C from a worker, whose death would count against its candidate, and lets
// its C compiler be killed along with it.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

func killOwnGroup() {
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	os.Exit(0)
}
