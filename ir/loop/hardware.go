package loop

// Hardware is what shapes the code of a plan. A runtime fills it in from what its device reports.
type Hardware struct {
	// VectorBytes is the width of a CPU's vector registers, and VectorRegisters their number.
	VectorBytes, VectorRegisters int

	// ComputeUnits is a GPU's number of multiprocessors.
	ComputeUnits int
	// GroupThreads is the most threads in a work-group, and SharedBytes the most memory that they may share.
	GroupThreads, SharedBytes int
	// Warp is the number of threads that run in step and can exchange registers, or 0 if none can.
	Warp int
	// Registers is the number of 32-bit registers in a compute unit, or 0 if that is unknown.
	Registers int
	// CacheBytes is the size of a GPU's last cache.
	CacheBytes int64
	// Processor says that an OpenCL device is a CPU, which runs the threads of a work-group in turn.
	Processor bool
	// LacksF64 says that an OpenCL device has no double precision.
	LacksF64 bool
	// Capability is ten times the compute capability of an NVIDIA GPU, such as 90, and 0 for any other.
	Capability int
}
