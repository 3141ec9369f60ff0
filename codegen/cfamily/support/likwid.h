// LIKWID's markers around the timed calls of a harness.

//: SC_MARK
#ifdef LIKWID_PERFMON
#include <likwid-marker.h>

#ifdef _OPENMP
#define SC_ON_EACH_THREAD _Pragma("omp parallel num_threads((int)ctx->threads)")
#else
#define SC_ON_EACH_THREAD
#endif
#define SC_MARK_open LIKWID_MARKER_INIT; SC_ON_EACH_THREAD { LIKWID_MARKER_REGISTER("kernel"); }
#define SC_MARK_start SC_ON_EACH_THREAD { LIKWID_MARKER_START("kernel"); }
#define SC_MARK_stop SC_ON_EACH_THREAD { LIKWID_MARKER_STOP("kernel"); }
#define SC_MARK_close LIKWID_MARKER_CLOSE;
#define SC_MARK(event) do { SC_MARK_##event } while (0)
#else
#define SC_MARK(event) (void)0
#endif
