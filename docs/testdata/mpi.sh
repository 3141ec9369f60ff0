type mpirun mpicc &>/dev/null || skip MPI
arrays 'u=random(12, 13, 14)'
