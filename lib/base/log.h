/* Facts for the operator. The program decides where they go; any thread may log. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef enum {
    WEIR_LOG_INFO,
    WEIR_LOG_WARNING,
    WEIR_LOG_ERROR
} weir_log_level;

/* Until a handler is set, nothing is logged. It gets users' text as it came, and escapes it. */
void weir_on_log(void (*handler)(weir_log_level level, const char *message));

void weir_log(weir_log_level level, const char *format, ...) WEIR_PRINTF(2);

/* Drops what this thread logs, while it goes again over work that was logged the first time. */
void weir_log_mute(bool muted);

/* Whether the nth repeat of a fault is worth a line: the first ten, then the 20th, 40th... */
static inline bool weir_log_due(uint64_t nth)
{
    uint64_t tens = nth / 10;
    return nth <= 10 || (nth % 10 == 0 && (tens & (tens - 1)) == 0);
}
