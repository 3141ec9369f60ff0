// The OpenMP calls that plans make, on POSIX threads, whose ordering ThreadSanitizer understands.
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

static __thread int thread, threads = 1;
static pthread_barrier_t barrier;

typedef struct {
    void (*body)(void *);
    void *data;
    int thread, threads;
} member;

static void *work(void *argument) {
    member *m = argument;
    thread = m->thread;
    threads = m->threads;
    m->body(m->data);
    return 0;
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned count, unsigned flags) {
    (void)flags;
    pthread_t ids[count];
    member members[count];
    pthread_barrier_init(&barrier, 0, count);
    for (unsigned i = 0; i < count; i++) {
        members[i] = (member){body, data, i, count};
        pthread_create(&ids[i], 0, work, &members[i]);
    }
    for (unsigned i = 0; i < count; i++) pthread_join(ids[i], 0);
    pthread_barrier_destroy(&barrier);
}

void GOMP_barrier(void) { pthread_barrier_wait(&barrier); }
int omp_get_thread_num(void) { return thread; }
int omp_get_num_threads(void) { return threads; }

// Stands in for the claim of a task, and dawdles so that another thread gets the next one even on one core.
int64_t slow_claim(int64_t *counter, int64_t n, int order) {
    int64_t task = __atomic_add_fetch(counter, n, __ATOMIC_RELAXED) - n;
    (void)order;
    usleep(task % 3 * 50);
    return task;
}
