/* The one style of error: a function returns false or NULL, and fills the caller's weir_error. */
#pragma once

#include <stdbool.h>

#define WEIR_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* The first four are the exit codes. */
typedef enum {
    WEIR_OK,
    WEIR_BAD_RECORD, /* a record could not be used */
    WEIR_BAD_USAGE,  /* options or config are wrong */
    WEIR_IO_FAILED,  /* a source, sink, broker or store failed */
    WEIR_PIPE_CLOSED /* the reader of a sink went away; nothing to report */
} weir_status;

typedef struct {
    weir_status status;
    char message[1020]; /* names the cause, and the fix where there is one; no final period */
} weir_error;

/* Fills `error` and returns false, so that a caller can `return weir_fail(...)`. */
bool weir_fail(weir_error *error, weir_status status, const char *format, ...) WEIR_PRINTF(3);

/* Puts "CONTEXT: " before the message, and returns false. */
bool weir_fail_in(weir_error *error, const char *format, ...) WEIR_PRINTF(2);
