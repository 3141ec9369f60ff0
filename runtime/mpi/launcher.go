package mpi

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/stencilc/stencilc/runtime/driver"
)

// launcher is what started this process, as its environment tells before MPI does.
type launcher struct {
	rank, size int
	// suffix ends the name of the launcher's own mpicc where Debian installs several MPIs side by side.
	suffix string
}

func findLauncher() launcher {
	for _, known := range []struct{ rank, size, suffix string }{
		{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", ".openmpi"},
		{"PMI_RANK", "PMI_SIZE", ".mpich"},
		{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""},
	} {
		rank, _ := strconv.Atoi(os.Getenv(known.rank))
		if size, err := strconv.Atoi(os.Getenv(known.size)); err == nil {
			return launcher{rank, size, known.suffix}
		}
	}
	return launcher{}
}

// Launched is the number of ranks that a launcher has started with this process, or 0.
func Launched() int { return findLauncher().size }

// IsFollower reports whether a launcher has started this process as any rank but the first.
func IsFollower() bool { return findLauncher().rank > 0 }

// Abort has the launcher end the other ranks, when this one gives up before MPI has started. Open MPI's does so at any
// failure, but MPICH's must be told, on the descriptor that it passes down for that.
func Abort(status int) {
	if descriptor, err := strconv.Atoi(os.Getenv("PMI_FD")); err == nil {
		time.Sleep(100 * time.Millisecond) // for the launcher to pass on what this rank has printed
		fmt.Fprintf(os.NewFile(uintptr(descriptor), "launcher"), "cmd=abort exitcode=%d\n", status)
	}
}

// compiler returns the path of the best wrapper. A suffixed one counts only beside the plain one, since an MPI that the
// user has put ahead on the PATH is the one that they mean.
func (l launcher) compiler() (string, error) {
	missing := &driver.MissingError{
		Target: "mpi", Cause: "mpicc is not on the PATH",
		Remedy: "install Open MPI or MPICH with its headers (apt install openmpi-bin libopenmpi-dev), or name its compiler in $MPICC",
	}
	name := cmp.Or(os.Getenv("MPICC"), "mpicc")
	path, err := exec.LookPath(name)
	if name != "mpicc" {
		missing.Cause = fmt.Sprintf("$MPICC is %q, which is not a program", name)
	} else if own, err := exec.LookPath(cmp.Or(path, name) + l.suffix); err == nil {
		return own, nil
	}
	if err != nil {
		return "", missing
	}
	return path, nil
}
