// Threads on the CPU.

//: sc_team
// What each thread of a parallel region is told.
typedef struct {
    const void *shared;
    int64_t thread, threads;
} sc_team;

//: omp_get_thread_num omp_get_max_threads
#ifdef _OPENMP
#include <omp.h>
#endif

//: sc_default_threads
SC_INLINE int64_t sc_default_threads(void) {
#ifdef _OPENMP
    return omp_get_max_threads();
#else
    return 1;
#endif
}

//: sc_parallel
// Runs body on at most that many threads.
SC_INLINE void sc_parallel(int64_t threads, void (*body)(sc_team), const void *shared) {
    if (threads > 1) {
#ifdef _OPENMP
#pragma omp parallel num_threads((int)threads)
        body((sc_team){shared, omp_get_thread_num(), omp_get_num_threads()});
        return;
#endif
    }
    body((sc_team){shared, 0, 1});
}

//: sc_rendezvous
SC_INLINE void sc_rendezvous(sc_team team) {
    if (team.threads > 1) {
#ifdef _OPENMP
#pragma omp barrier
#endif
    }
}

//: sc_claim
SC_INLINE int64_t sc_claim(int64_t *counter) { return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED); }

//: sc_publish
SC_INLINE void sc_publish(int64_t *counter, int64_t n) { __atomic_store_n(counter, n, __ATOMIC_RELEASE); }

//: sc_pause
SC_INLINE void sc_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

//: sc_await
// Spins for some microseconds, and then offers the core to others, such as the thread that it waits for.
SC_INLINE void sc_await(const int64_t *counter, int64_t n) {
    for (int64_t spins = 0; __atomic_load_n(counter, __ATOMIC_ACQUIRE) < n; spins++) {
        if (spins < 500) {
            sc_pause();
        } else {
            sched_yield();
        }
    }
}

//: sc_restore_tiny
SC_INLINE void sc_restore_tiny(int64_t mode) {
#if defined(__x86_64__)
    uint32_t control = (uint32_t)mode;
    __asm__ volatile("ldmxcsr %0" : : "m"(control) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
#else
    (void)mode;
#endif
}

//: sc_flush_tiny
// Makes this thread round subnormal results to zero if on holds, and returns the mode before.
SC_INLINE int64_t sc_flush_tiny(bool on) {
#if defined(__x86_64__)
    uint32_t mode, flush = 1 << 15;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
#elif defined(__aarch64__)
    int64_t mode, flush = 1 << 24;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
#else
    int64_t mode = 0, flush = 0;
#endif
    if (on) sc_restore_tiny(mode | flush);
    return mode;
}
