package cfamily

// MPIShim is the source of the library through which the runtime calls MPI. Its functions are at the end of support/mpi.h.
func MPIShim() []byte {
	f := newFile(c.with("mpi.h"), nil)
	f.need("sc_mpi_shim")
	return f.source()
}
