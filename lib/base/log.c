#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

static void (*log_handler)(weir_log_level, const char *);
static _Thread_local bool is_muted;

void weir_on_log(void (*handler)(weir_log_level level, const char *message))
{
    log_handler = handler;
}

void weir_log_mute(bool muted)
{
    is_muted = muted;
}

void weir_log(weir_log_level level, const char *format, ...)
{
    if (!log_handler || is_muted)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_handler(level, message);
}
