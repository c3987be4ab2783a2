#include "trainer/pool.h"

#include <sched.h>
#include <stdbool.h>

#include "trainer/process.h"

/* A few threads use all of the memory's bandwidth, and waking one is worth it only for much. */
enum { MOST_THREADS = 8, RANGE = 1 << 17, LEAST_SHARED = 4 * RANGE };

static struct {
    GMutex lock;
    GCond has_work, is_done;
    void (*work)(size_t start, size_t length, void *data);
    void *data;
    size_t next, count;
    int busy;
    bool has_started;
} pool;

/* With the lock held. Ranges are taken one at a time, so nobody waits for a thread that has no
 * core to run on. */
static void take_ranges(void) {
    while (pool.next < pool.count) {
        size_t start = pool.next, length = MIN(RANGE, pool.count - start);
        pool.next += length;
        pool.busy++;
        g_mutex_unlock(&pool.lock);
        pool.work(start, length, pool.data);
        g_mutex_lock(&pool.lock);
        pool.busy--;
    }
}

static void *help(void *unused) {
    g_mutex_lock(&pool.lock);
    for (;;) {
        take_ranges();
        g_cond_signal(&pool.is_done);
        g_cond_wait(&pool.has_work, &pool.lock);
    }
    return NULL;
}

static gint64 count_threads(void) {
    cpu_set_t cores;
    if (g_getenv("OMP_NUM_THREADS"))
        return process_number("OMP_NUM_THREADS");
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MOST_THREADS;
}

void pool_run(size_t count, void (*work)(size_t start, size_t length, void *data), void *data) {
    if (count < LEAST_SHARED) {
        work(0, count, data);
        return;
    }
    for (gint64 left = pool.has_started ? 0 : MIN(count_threads(), MOST_THREADS); left > 1; left--)
        g_thread_unref(g_thread_new("update", help, NULL));
    pool.has_started = true;
    g_mutex_lock(&pool.lock);
    pool.work = work;
    pool.data = data;
    pool.next = 0;
    pool.count = count;
    g_cond_broadcast(&pool.has_work);
    take_ranges();
    while (pool.busy)
        g_cond_wait(&pool.is_done, &pool.lock);
    g_mutex_unlock(&pool.lock);
}
