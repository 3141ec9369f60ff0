// Threads for C that Go or Python calls. OpenMP would start a pool for each calling thread, and does not
// survive a fork. Here one call at a time has the one pool, and any other runs on its own thread.

//: sc_default_threads
#ifdef _WIN32
#include <pthread.h>
SC_INLINE int64_t sc_default_threads(void) { return pthread_num_processors_np(); }
#else
#include <unistd.h>
SC_INLINE int64_t sc_default_threads(void) { return sysconf(_SC_NPROCESSORS_ONLN); }
#endif

//: sc_pool
#include <pthread.h>

// The pool is shared by all generated code that has this version of it.
#define sc_pool stencilc_pool_1
#ifdef _WIN32
__attribute__((selectany))
#endif
SC_WEAK struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    int64_t busy, workers, sleepers;
    // order counts the jobs in its upper half, and holds the threads of the latest in its lower.
    uint64_t order;
    void (*body)(sc_team);
    const void *shared;
    __attribute__((aligned(64))) int64_t finished;
    __attribute__((aligned(64))) int64_t arrived;
} sc_pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

//: sc_next_order
// Waits for an order other than the one seen: awake for a moment, since sweeps follow each other closely.
SC_INLINE uint64_t sc_next_order(uint64_t seen) {
    for (int spins = 0; spins < 2000; spins++) {
        uint64_t order = __atomic_load_n(&sc_pool.order, __ATOMIC_ACQUIRE);
        if (order != seen) return order;
        if (spins < 1000) {
            sc_pause();
        } else {
            sched_yield();
        }
    }
    pthread_mutex_lock(&sc_pool.lock);
    __atomic_fetch_add(&sc_pool.sleepers, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&sc_pool.order, __ATOMIC_SEQ_CST) == seen) pthread_cond_wait(&sc_pool.wake, &sc_pool.lock);
    __atomic_fetch_sub(&sc_pool.sleepers, 1, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&sc_pool.lock);
    return __atomic_load_n(&sc_pool.order, __ATOMIC_ACQUIRE);
}

//: sc_work
// Runs a worker. No earlier order had work for it, so it may take any for new.
SC_INLINE void *sc_work(void *number) {
    int64_t thread = (intptr_t)number;
    for (uint64_t order = 0;;) {
        order = sc_next_order(order);
        int64_t threads = (uint32_t)order;
        if (thread >= threads) continue;
        sc_pool.body((sc_team){sc_pool.shared, thread, threads});
        __atomic_fetch_add(&sc_pool.finished, 1, __ATOMIC_RELEASE);
    }
    return NULL;
}

//: sc_forget_workers
SC_INLINE void sc_forget_workers(void) {
    sc_pool = (__typeof__(sc_pool)){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
}

//: sc_hire
// Starts workers until they and the caller are that many threads, and returns how many they are.
SC_INLINE int64_t sc_hire(int64_t threads) {
    while (sc_pool.workers + 1 < threads) {
        pthread_t worker;
        if (pthread_create(&worker, NULL, sc_work, (void *)(intptr_t)(sc_pool.workers + 1)) != 0) break;
        pthread_detach(worker);
#ifndef _WIN32
        if (sc_pool.workers == 0) pthread_atfork(NULL, NULL, sc_forget_workers);
#endif
        sc_pool.workers++;
    }
    return threads <= sc_pool.workers ? threads : sc_pool.workers + 1;
}

//: sc_parallel
// Runs body on at most that many threads.
SC_INLINE void sc_parallel(int64_t threads, void (*body)(sc_team), const void *shared) {
    if (threads <= 1 || __atomic_exchange_n(&sc_pool.busy, 1, __ATOMIC_ACQUIRE)) {
        body((sc_team){shared, 0, 1});
        return;
    }
    threads = sc_hire(threads);
    sc_pool.body = body;
    sc_pool.shared = shared;
    sc_pool.finished = sc_pool.arrived = 0;
    __atomic_store_n(&sc_pool.order, ((sc_pool.order >> 32) + 1) << 32 | (uint64_t)threads, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&sc_pool.sleepers, __ATOMIC_SEQ_CST) > 0) {
        pthread_mutex_lock(&sc_pool.lock);
        pthread_cond_broadcast(&sc_pool.wake);
        pthread_mutex_unlock(&sc_pool.lock);
    }
    body((sc_team){shared, 0, threads});
    sc_await(&sc_pool.finished, threads - 1);
    __atomic_store_n(&sc_pool.busy, 0, __ATOMIC_RELEASE);
}

//: sc_rendezvous
SC_INLINE void sc_rendezvous(sc_team team) {
    if (team.threads > 1) {
        int64_t before = __atomic_fetch_add(&sc_pool.arrived, 1, __ATOMIC_ACQ_REL);
        sc_await(&sc_pool.arrived, (before / team.threads + 1) * team.threads);
    }
}
