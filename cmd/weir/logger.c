#include "logger.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/utf8.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BAR_WIDTH 24
#define BAR_PATIENCE (250 * WEIR_MILLISECOND) /* quicker work shows no bar */
#define BAR_PACE (50 * WEIR_MILLISECOND)
#define ERASE_LINE "\r\033[K"

/* Only work that logs from one thread at a time shows a bar. */
static struct {
    weir_time due;
    bool shown;
} bar;

static weir_log_format log_format;
static weir_log_level least_level;

static const char *const level_names[] = {"info", "warning", "error"};

/* C0 and C1 controls, the line and paragraph separators, and the overrides of text direction. */
static bool is_control(const unsigned char *c, size_t length)
{
    if (length == 1)
        return c[0] < 0x20 || c[0] == 0x7f;
    if (length == 2)
        return c[0] == 0xc2 && c[1] < 0xa0;
    return c[0] == 0xe2 && c[1] == 0x80 && c[2] >= 0xa8 && c[2] <= 0xae;
}

void weir_add_printable(weir_buffer *out, weir_text text)
{
    for (size_t at = 0; at < text.size;) {
        const unsigned char *c = (const unsigned char *)text.data + at;
        size_t length = weir_utf8_length((weir_text){text.data + at, text.size - at});
        if (length && !is_control(c, length)) {
            weir_buffer_add(out, (weir_text){text.data + at, length});
            at += length;
            continue;
        }
        if (*c == '\n' || *c == '\r' || *c == '\t')
            weir_buffer_printf(out, "\\%c", *c == '\n' ? 'n' : *c == '\r' ? 'r' : 't');
        else
            weir_buffer_printf(out, "\\x%02x", *c);
        at++;
    }
}

static void add_text_line(weir_buffer *line, weir_log_level level, const char *message)
{
    weir_buffer_printf(line, "weir: %s", level == WEIR_LOG_WARNING ? "warning: " : "");
    weir_add_printable(line, weir_text_of(message));
}

static void add_json_line(weir_buffer *line, weir_log_level level, const char *message)
{
    char time[WEIR_TIME_SIZE];
    weir_buffer mended = {0};
    weir_utf8_mend(weir_text_of(message), SIZE_MAX, &mended);
    json_t *fact = json_pack("{ss ss ss}", "time", weir_time_format(weir_wall_clock(), time),
                             "level", level_names[level], "message", weir_buffer_string(&mended));
    char *text = weir_must(json_dumps(fact, JSON_COMPACT | JSON_ENSURE_ASCII));
    weir_buffer_add(line, weir_text_of(text));
    free(text);
    json_decref(fact);
    weir_buffer_free(&mended);
}

static void write_line(weir_log_level level, const char *message)
{
    if (level < least_level)
        return;
    weir_buffer line = {0};
    if (bar.shown)
        weir_buffer_add(&line, WEIR_TEXT(ERASE_LINE));
    (log_format == WEIR_LOG_AS_JSON ? add_json_line : add_text_line)(&line, level, message);
    weir_buffer_add_byte(&line, '\n');
    fwrite(line.data, 1, line.size, stderr); /* one call, so that threads' lines do not mix */
    weir_buffer_free(&line);
}

void weir_logger_start(weir_log_format format, bool quiet)
{
    log_format = format;
    least_level = quiet ? WEIR_LOG_WARNING : WEIR_LOG_INFO;
    weir_on_log(write_line);
}

void weir_logger_progress(const char *task, double share)
{
    weir_time now = weir_steady_clock();
    if (!task && bar.shown)
        fputs(ERASE_LINE, stderr);
    if (!task || !bar.due) {
        bar.due = task ? now + BAR_PATIENCE : 0;
        bar.shown = false;
    }
    if (!task || now < bar.due)
        return;
    bar.due = now + BAR_PACE;
    bar.shown =
        log_format == WEIR_LOG_AS_TEXT && least_level == WEIR_LOG_INFO && isatty(STDERR_FILENO);
    if (!bar.shown)
        return;
    if (isnan(share)) {
        fprintf(stderr, ERASE_LINE "%s...", task);
        return;
    }
    char cells[BAR_WIDTH];
    for (size_t i = 0; i < BAR_WIDTH; i++)
        cells[i] = (double)i < share * BAR_WIDTH ? '#' : '-';
    fprintf(stderr, ERASE_LINE "%s [%.*s] %3.0f%%", task, BAR_WIDTH, cells, 100 * fmin(share, 1));
}

void weir_exit_out_of_memory(void)
{
    fputs(log_format == WEIR_LOG_AS_JSON ? "{\"level\":\"error\",\"message\":\"out of memory\"}\n"
                                         : "weir: out of memory\n",
          stderr);
    _exit(WEIR_IO_FAILED);
}
