/*
 * ThreadSanitizer sees only POSIX threads, and crashes in one that C11's calls have made, as
 * librdkafka's are. Linked in, this gives those calls through POSIX's, whose types glibc shares.
 */
#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <threads.h>

typedef struct {
    thrd_start_t function;
    void *argument;
} errand;

static int outcome(int cause)
{
    return cause == 0 ? thrd_success : cause == ETIMEDOUT ? thrd_timedout : thrd_error;
}

static void *run(void *context)
{
    errand own = *(errand *)context;
    free(context);
    return (void *)(intptr_t)own.function(own.argument);
}

int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
    errand *own = malloc(sizeof *own);
    if (!own)
        return thrd_nomem;
    *own = (errand){func, arg};
    return outcome(pthread_create(thr, NULL, run, own));
}

int thrd_join(thrd_t thr, int *res)
{
    void *returned = NULL;
    int cause = pthread_join(thr, &returned);
    if (res)
        *res = (int)(intptr_t)returned;
    return outcome(cause);
}

int mtx_lock(mtx_t *mutex)
{
    return outcome(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return outcome(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

void mtx_destroy(mtx_t *mutex)
{
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

int cnd_wait(cnd_t *cond, mtx_t *mutex)
{
    return outcome(pthread_cond_wait((pthread_cond_t *)cond, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *time_point)
{
    return outcome(
        pthread_cond_timedwait((pthread_cond_t *)cond, (pthread_mutex_t *)mutex, time_point));
}
