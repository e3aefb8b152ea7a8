#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool weir_fail(weir_error *error, weir_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return false;
}

bool weir_fail_in(weir_error *error, const char *format, ...)
{
    const weir_error cause = *error;
    char context[sizeof cause.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return weir_fail(error, cause.status, "%s: %s", context, cause.message);
}
