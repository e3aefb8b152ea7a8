#include "io_file/io_file.h"

#include "base/log.h"
#include "base/memory.h"
#include "engine/progress.h"
#include "io_file/tail.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define SAMPLE_SIZE 4096 /* a file is known by this much of its start and of its end */

typedef struct {
    weir_sink sink;
    int descriptor;
    bool standard;
    bool regular;
    bool tracked;
    bool listed; /* its folder has been synced */
    char *path;
    const weir_format *to_mend; /* what it holds, until the first write; or NULL */
    const weir_shape *shape;
    char opening[SAMPLE_SIZE];
} file_sink;

static bool fail(const char *name, weir_error *error)
{
    bool reader_left = errno == EPIPE && strcmp(name, "stdout") == 0;
    return weir_fail(error, reader_left ? WEIR_PIPE_CLOSED : WEIR_IO_FAILED, "cannot write %s: %s",
                     name, strerror(errno));
}

void weir_file_sink_mends(weir_sink *sink, weir_formats formats, const weir_shape *shape)
{
    file_sink *self = (file_sink *)sink;
    if (sink->opening.size == 0)
        return;
    const char *key = shape->fields.items[shape->key_slot].name;
    const weir_format *held =
        weir_format_named(formats, weir_sniff_format(sink->opening, true, key));
    self->to_mend = held && !held->has_lines ? held : NULL;
    self->shape = shape;
}

static bool mend(file_sink *self, weir_error *error)
{
    size_t torn = weir_file_torn_tail(self->path, self->to_mend, self->shape);
    self->to_mend = NULL;
    if (torn == 0)
        return true;
    weir_log(WEIR_LOG_WARNING, "%s ends in half a record; going on in place of those %zu bytes",
             self->sink.name, torn);
    off_t whole = lseek(self->descriptor, -(off_t)torn, SEEK_END);
    return (whole >= 0 && ftruncate(self->descriptor, whole) == 0) || fail(self->sink.name, error);
}

static bool write_all(weir_sink *sink, weir_text bytes, weir_error *error)
{
    file_sink *self = (file_sink *)sink;
    if (self->to_mend && !mend(self, error))
        return false;
    while (bytes.size) {
        ssize_t size = write(self->descriptor, bytes.data, bytes.size);
        if (size >= 0)
            bytes = (weir_text){bytes.data + size, bytes.size - (size_t)size};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = self->descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return fail(sink->name, error);
    }
    return true;
}

/* A new file survives a crash only if its folder's entry does. */
static bool sync_folder(const char *path)
{
    char *copy = weir_strdup(path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    if (folder < 0)
        return errno == EACCES;
    bool fine = fsync(folder) == 0;
    close(folder);
    return fine;
}

static bool sync_file(weir_sink *sink, weir_error *error)
{
    file_sink *self = (file_sink *)sink;
    if (self->regular && fdatasync(self->descriptor) != 0)
        return fail(sink->name, error);
    if (self->path && !self->listed && !sync_folder(self->path))
        return fail(sink->name, error);
    self->listed = true;
    return true;
}

/* 0 if it cannot be read. */
static json_int_t hash_of(int descriptor, off_t length)
{
    char sample[2 * SAMPLE_SIZE];
    ssize_t size = length < SAMPLE_SIZE ? length : SAMPLE_SIZE;
    if (pread(descriptor, sample, (size_t)size, 0) != size ||
        pread(descriptor, sample + size, (size_t)size, length - size) != size)
        return 0;
    return (json_int_t)(XXH3_64bits(sample, 2 * (size_t)size) >> 1 | 1);
}

static json_t *position_of(weir_sink *sink)
{
    const file_sink *self = (file_sink *)sink;
    if (!self->tracked || !self->path)
        return NULL;
    off_t length = lseek(self->descriptor, 0, SEEK_END);
    json_t *position = json_pack("{s:I, s:I}", "length", (json_int_t)length, "hash",
                                 hash_of(self->descriptor, length));
    return weir_progress_named(position, sink->name, self->path);
}

static bool close_sink(weir_sink *sink, weir_error *error)
{
    file_sink *self = (file_sink *)sink;
    bool fine = self->standard || close(self->descriptor) == 0 || fail(sink->name, error);
    free(self->path);
    free(self);
    return fine;
}

bool weir_file_is_special(const char *name)
{
    struct stat status;
    return stat(name, &status) == 0 && !S_ISREG(status.st_mode);
}

static int open_file(const char *name, weir_file_mode mode)
{
    int flags = mode == WEIR_FILE_TRACK && !weir_file_is_special(name) ? O_RDWR : O_WRONLY;
    flags |= mode == WEIR_FILE_REPLACE ? O_TRUNC : O_APPEND;
    return open(name, flags | O_CREAT | O_CLOEXEC, 0666);
}

/* Opened anew, such a file would be emptied, and written from two places at once. */
int weir_file_standard(const char *name)
{
    static const char *const names[] = {"-", "/dev/stdout", "/dev/fd/1", "/dev/stderr",
                                        "/dev/fd/2"};
    for (size_t i = 0; i < WEIR_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return i < 3 ? STDOUT_FILENO : STDERR_FILENO;
    return -1;
}

/* A file that may be written and not read is taken on trust. */
static void look_back(file_sink *self, off_t length)
{
    int descriptor = open(self->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    char last = 0;
    ssize_t size = read(descriptor, self->opening, sizeof self->opening);
    self->sink.opening = (weir_text){self->opening, size > 0 ? (size_t)size : 0};
    self->sink.ragged =
        pread(descriptor, &last, 1, length - 1) == 1 && last != '\n' && last != '\r';
    close(descriptor);
}

weir_sink *weir_file_sink(const char *name, weir_file_mode mode, weir_error *error)
{
    static const weir_sink_calls calls = {
        .write = write_all, .sync = sync_file, .position = position_of, .close = close_sink};
    int given = weir_file_standard(name);
    bool standard = given >= 0;
    int descriptor = standard ? given : open_file(name, mode);
    name = given == STDOUT_FILENO ? "stdout" : name;
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        fail(name, error);
        return NULL;
    }
    file_sink *self = weir_alloc(1, sizeof *self);
    self->descriptor = descriptor;
    self->standard = standard;
    self->regular = S_ISREG(status.st_mode);
    self->tracked = mode == WEIR_FILE_TRACK;
    self->path = self->regular && !standard ? weir_try(realpath(name, NULL)) : NULL;
    self->sink = (weir_sink){.calls = &calls,
                             .name = name,
                             .limit = SIZE_MAX,
                             .begun = mode != WEIR_FILE_REPLACE && status.st_size > 0};
    if (self->sink.begun && self->path)
        look_back(self, status.st_size);
    return &self->sink;
}

bool weir_file_is_writable(const char *name, const char *folder, weir_error *error)
{
    struct stat status;
    if (weir_file_standard(name) >= 0)
        return true;
    if (stat(name, &status) == 0) {
        errno = EISDIR;
        return (!S_ISDIR(status.st_mode) && access(name, W_OK) == 0) || fail(name, error);
    }
    if (errno != ENOENT)
        return fail(name, error);
    char *copy = weir_strdup(name);
    const char *parent = dirname(copy);
    bool fine =
        (folder && (strcmp(parent, folder) == 0 || weir_file_overlaps(parent, folder, true))) ||
        access(parent, W_OK | X_OK) == 0 || fail(name, error);
    free(copy);
    return fine;
}

/* Going on from a position */

const json_t *weir_file_position_in(const json_t *positions, const char *name)
{
    char *path = weir_try(realpath(name, NULL));
    const json_t *found = weir_progress_find(positions, name, path ? path : name);
    free(path);
    return found;
}

int64_t weir_file_size(const char *name)
{
    struct stat status;
    return stat(name, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

static off_t length_at(const json_t *position)
{
    return (off_t)json_integer_value(json_object_get(position, "length"));
}

bool weir_file_holds(const char *name, const json_t *position, bool exactly)
{
    if (exactly && weir_file_size(name) != length_at(position))
        return false;
    if (length_at(position) == 0)
        return true;
    int descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    json_int_t hash = hash_of(descriptor, length_at(position));
    close(descriptor);
    return hash != 0 && hash == json_integer_value(json_object_get(position, "hash"));
}

bool weir_file_rewind(const char *name, const json_t *position, weir_error *error)
{
    return weir_file_size(name) == length_at(position) ||
           truncate(name, length_at(position)) == 0 || fail(name, error);
}
