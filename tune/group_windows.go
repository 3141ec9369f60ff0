package tune

import (
	"os"
	"syscall"
)

// ownGroup keeps Ctrl-C from a worker, whose death would count against its candidate.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) { _ = leader.Kill() }

func killOwnGroup() { os.Exit(0) }
