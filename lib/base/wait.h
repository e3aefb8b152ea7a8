/* Waiting on a condition for a limited time. */
#pragma once

#include "base/time.h"

#include <pthread.h>
#include <time.h>

/* The deadline is by weir_steady_clock. Returns false once it has passed. */
static inline bool weir_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock,
                                   weir_time deadline)
{
    struct timespec when = {deadline / WEIR_SECOND, deadline % WEIR_SECOND * 1000};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &when) == 0;
}
