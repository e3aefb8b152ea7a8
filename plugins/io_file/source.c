#include "io_file/io_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define WIDE_PIPE (1 << 20) /* lets the writer run ahead while a batch is being decided */

typedef struct {
    weir_source source;
    int descriptor; /* -1 until the first read, and after the last */
    bool standard;
    bool widened;
    char *path;
} file_source;

static bool fail(const char *name, weir_error *error)
{
    return weir_fail(error, WEIR_IO_FAILED, "cannot read %s: %s", name, strerror(errno));
}

/* Without O_NONBLOCK, a named pipe would not open until it had a writer. */
static bool take_hold(file_source *self, weir_error *error)
{
    if (self->descriptor < 0)
        self->descriptor = open(self->source.name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return self->descriptor >= 0 || fail(self->source.name, error);
}

static void let_go(file_source *self)
{
    if (self->descriptor >= 0 && !self->standard)
        close(self->descriptor);
    self->descriptor = -1;
}

static bool read_some(weir_source *source, weir_buffer *into, size_t most, bool *ended,
                      weir_error *error)
{
    file_source *self = (file_source *)source;
    if (!take_hold(self, error))
        return false;
    struct pollfd readable = {.fd = self->descriptor, .events = POLLIN};
    if (source->live && poll(&readable, 1, WEIR_PATIENCE_MS) <= 0)
        return true;

    ssize_t size = read(self->descriptor, weir_buffer_reserve(into, most), most);
    if (size < 0)
        return errno == EINTR || errno == EAGAIN || fail(source->name, error);
    into->size += (size_t)size;
    if (source->live && !self->widened && size >= PIPE_BUF) {
        self->widened = true;
        fcntl(self->descriptor, F_SETPIPE_SZ, WIDE_PIPE);
    }
    *ended = size == 0;
    if (*ended)
        let_go(self);
    return true;
}

static void close_source(weir_source *source)
{
    file_source *self = (file_source *)source;
    let_go(self);
    free(self->path);
    free(self);
}

static bool is_readable(const char *name, struct stat *status)
{
    if (strcmp(name, "-") == 0 ? fstat(STDIN_FILENO, status)
                               : stat(name, status) || access(name, R_OK))
        return false;
    errno = EISDIR;
    return !S_ISDIR(status->st_mode);
}

weir_source *weir_file_source(const char *name, weir_error *error)
{
    static const weir_source_calls calls = {.read = read_some, .close = close_source};
    bool standard = strcmp(name, "-") == 0;
    struct stat status;
    if (!is_readable(name, &status)) {
        fail(standard ? "stdin" : name, error);
        return NULL;
    }
    file_source *self = weir_alloc(1, sizeof *self);
    self->standard = standard;
    self->descriptor = standard ? STDIN_FILENO : -1;
    self->path = S_ISREG(status.st_mode) && !standard ? weir_try(realpath(name, NULL)) : NULL;
    self->source = (weir_source){.calls = &calls,
                                 .name = standard ? "stdin" : name,
                                 .path = self->path,
                                 .live = !S_ISREG(status.st_mode)};
    /* A pipe that is opened only after its writer has left would never be seen to end. */
    if (self->source.live && !take_hold(self, error)) {
        close_source(&self->source);
        return NULL;
    }
    return &self->source;
}
