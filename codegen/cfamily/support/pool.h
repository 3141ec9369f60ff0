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

//: sc_pool SC_FRESH_POOL
#include <pthread.h>

// A number for whose changes threads wait.
typedef struct {
    __attribute__((aligned(64))) uint64_t value;
    int64_t sleepers;
    pthread_cond_t wake;
} sc_signal;

// The pool is shared by all generated code that has this version of it.
#define sc_pool stencilc_pool_2
#define SC_FRESH_POOL {.lock = PTHREAD_MUTEX_INITIALIZER, .order.wake = PTHREAD_COND_INITIALIZER, \
                       .finished.wake = PTHREAD_COND_INITIALIZER, .arrived.wake = PTHREAD_COND_INITIALIZER}
#ifdef _WIN32
__attribute__((selectany))
#endif
SC_WEAK struct {
    pthread_mutex_t lock;
    int64_t busy, workers, crowded_until;
    void (*body)(sc_team);
    const void *shared;
    // order counts the jobs in its upper half, and holds the threads of the latest in its lower.
    sc_signal order, finished, arrived;
} sc_pool = SC_FRESH_POOL;

//: sc_microseconds
#include <time.h>
SC_INLINE int64_t sc_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

//: sc_linger
// Waits awake for a moment, since sweeps follow each other closely, and reports whether the value has changed.
// A yield that takes long shows a crowded machine, where a thread that sleeps gets its core back sooner.
SC_INLINE bool sc_linger(const sc_signal *signal, uint64_t seen) {
    for (int spins = 0; spins < 500; spins++, sc_pause()) {
        if (__atomic_load_n(&signal->value, __ATOMIC_ACQUIRE) != seen) return true;
    }
    int64_t start = sc_microseconds(), now = start;
    while (now < start + 1000 && now > __atomic_load_n(&sc_pool.crowded_until, __ATOMIC_RELAXED)) {
        int64_t before = now;
        sched_yield();
        if ((now = sc_microseconds()) > before + 1000) {
            __atomic_store_n(&sc_pool.crowded_until, now + 16 * (now - before < 50000 ? now - before : 50000), __ATOMIC_RELAXED);
        }
        if (__atomic_load_n(&signal->value, __ATOMIC_ACQUIRE) != seen) return true;
    }
    return false;
}

//: sc_next_value
// Waits for a value other than the one seen.
SC_INLINE uint64_t sc_next_value(sc_signal *signal, uint64_t seen) {
    if (!sc_linger(signal, seen)) {
        pthread_mutex_lock(&sc_pool.lock);
        __atomic_fetch_add(&signal->sleepers, 1, __ATOMIC_SEQ_CST);
        while (__atomic_load_n(&signal->value, __ATOMIC_SEQ_CST) == seen) pthread_cond_wait(&signal->wake, &sc_pool.lock);
        __atomic_fetch_sub(&signal->sleepers, 1, __ATOMIC_SEQ_CST);
        pthread_mutex_unlock(&sc_pool.lock);
    }
    return __atomic_load_n(&signal->value, __ATOMIC_ACQUIRE);
}

//: sc_rouse
SC_INLINE void sc_rouse(sc_signal *signal) {
    if (__atomic_load_n(&signal->sleepers, __ATOMIC_SEQ_CST) > 0) {
        pthread_mutex_lock(&sc_pool.lock); // which a sleeper holds until it can be woken
        pthread_mutex_unlock(&sc_pool.lock);
        pthread_cond_broadcast(&signal->wake);
    }
}

//: sc_arrive
// Counts this thread as one of so many, and returns the count at which all have come.
SC_INLINE uint64_t sc_arrive(sc_signal *signal, uint64_t threads) {
    uint64_t before = __atomic_fetch_add(&signal->value, 1, __ATOMIC_SEQ_CST), all = (before / threads + 1) * threads;
    if (before + 1 == all) sc_rouse(signal);
    return all;
}

//: sc_meet
SC_INLINE void sc_meet(sc_signal *signal, uint64_t threads) {
    uint64_t all = sc_arrive(signal, threads);
    for (uint64_t count = __atomic_load_n(&signal->value, __ATOMIC_ACQUIRE); count < all;) count = sc_next_value(signal, count);
}

//: sc_work
// Runs a worker. No earlier order had work for it, so it may take any for new.
SC_INLINE void *sc_work(void *number) {
    int64_t thread = (intptr_t)number;
    for (uint64_t order = 0;;) {
        order = sc_next_value(&sc_pool.order, order);
        int64_t threads = (uint32_t)order;
        if (thread >= threads) continue;
        sc_pool.body((sc_team){sc_pool.shared, thread, threads});
        sc_arrive(&sc_pool.finished, threads);
    }
    return NULL;
}

//: sc_forget_workers
SC_INLINE void sc_forget_workers(void) { sc_pool = (__typeof__(sc_pool))SC_FRESH_POOL; }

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
    sc_pool.finished.value = sc_pool.arrived.value = 0;
    __atomic_store_n(&sc_pool.order.value, ((sc_pool.order.value >> 32) + 1) << 32 | (uint64_t)threads, __ATOMIC_SEQ_CST);
    sc_rouse(&sc_pool.order);
    body((sc_team){shared, 0, threads});
    sc_meet(&sc_pool.finished, threads);
    __atomic_store_n(&sc_pool.busy, 0, __ATOMIC_RELEASE);
}

//: sc_rendezvous
SC_INLINE void sc_rendezvous(sc_team team) {
    if (team.threads > 1) sc_meet(&sc_pool.arrived, team.threads);
}
