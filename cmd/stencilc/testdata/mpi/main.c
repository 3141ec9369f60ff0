// Calls the generated kernel of mpi_test.go on parts of a grid, and compares them with the kernel on one rank alone.
#include <stdio.h>
#include <stdlib.h>

#include "faulty.h"

enum { Y = 101, X = 53, STEPS = 40 };

// Runs the kernel on comm, and returns this rank's part.
static double *run(MPI_Comm comm, faulty_workspace *workspace, faulty_part *p) {
    if (faulty_parts(comm, p, 0, STEPS, Y, X)) abort();
    double *u = malloc(p->cells * sizeof *u);
    for (int y = 0; y < p->count[0]; y++) {
        for (int x = 0; x < p->count[1]; x++) {
            u[(p->offset[0] + y) * p->extent[1] + p->offset[1] + x] = ((p->first[0] + y) * 7 + p->first[1] + x) % 11;
        }
    }
    if (workspace ? faulty_with(workspace, u, 0, STEPS, Y, X) : faulty(comm, u, 0, STEPS, Y, X)) abort();
    return u;
}

static void compare(MPI_Comm comm, const double *whole) {
    faulty_workspace *workspace = faulty_workspace_new(comm, 1);
    faulty_part p;
    // A failure on one rank is a failure on all, after which the workspace still serves.
    double *u = run(comm, workspace, &p);
    if (!faulty_with(workspace, u, 7, STEPS, Y, X)) abort();
    if (comm == MPI_COMM_WORLD) puts(faulty_error(workspace));
    free(u);
    u = run(comm, workspace, &p);
    for (int y = 0; y < p.count[0]; y++) {
        for (int x = 0; x < p.count[1]; x++) {
            if (u[(p.offset[0] + y) * p.extent[1] + p.offset[1] + x] != whole[(p.first[0] + y) * X + p.first[1] + x]) abort();
        }
    }
    free(u);
    faulty_workspace_free(workspace);
}

int main(void) {
    MPI_Init(NULL, NULL);
    faulty_part p;
    double *whole = run(MPI_COMM_SELF, NULL, &p);
    compare(MPI_COMM_WORLD, whole);
    MPI_Comm column;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){4, 1}, (int[]){0, 0}, 0, &column);
    compare(column, whole);
    free(whole);
    return MPI_Finalize();
}
