#include "files.h"

#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_SIZE 65536

bool weir_read_file(const char *path, size_t limit, weir_buffer *bytes, weir_error *error)
{
    FILE *file = weir_try(fopen(path, "rbe"));
    while (file && !feof(file) && !ferror(file) && bytes->size <= limit) {
        char *end = weir_buffer_reserve(bytes, READ_SIZE);
        bytes->size += fread(end, 1, READ_SIZE, file);
    }
    bool good = (file && !ferror(file)) ||
                weir_fail(error, WEIR_BAD_USAGE, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    return good && (bytes->size <= limit ||
                    weir_fail(error, WEIR_BAD_USAGE, "%s is over %zu MiB", path, limit >> 20));
}

static bool cannot_write(const char *name, weir_error *error)
{
    return weir_fail(error, errno == EPIPE ? WEIR_PIPE_CLOSED : WEIR_IO_FAILED,
                     "cannot write to %s: %s", name, strerror(errno));
}

static bool put(FILE *file, weir_text bytes)
{
    return fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fflush(file) == 0;
}

bool weir_print(weir_text bytes, weir_error *error)
{
    return put(stdout, bytes) || cannot_write("stdout", error);
}

/* For a pipe or a device, which a rename would replace with a file. */
static bool write_through(const char *path, weir_text bytes, weir_error *error)
{
    FILE *file = fopen(path, "wbe");
    bool good = (file && put(file, bytes)) || cannot_write(path, error);
    if (file)
        fclose(file);
    return good;
}

/* `old` is the file that is there, whose permissions the new one takes, or NULL. */
static bool write_and_rename(const char *path, const struct stat *old, weir_text bytes,
                             weir_error *error)
{
    weir_buffer name = {0};
    weir_buffer_printf(&name, "%s.%d.tmp", path, (int)getpid());
    const char *draft = weir_buffer_string(&name);
    unlink(draft); /* a crash may have left one, and in a container the process id repeats */
    FILE *file = fopen(draft, "wbxe");
    bool good = (file && (!old || fchmod(fileno(file), old->st_mode & ACCESSPERMS) == 0) &&
                 put(file, bytes) && fsync(fileno(file)) == 0 && rename(draft, path) == 0) ||
                cannot_write(path, error);
    if (file) {
        fclose(file);
        if (!good)
            unlink(draft);
    }
    weir_buffer_free(&name);
    return good;
}

bool weir_replace_file(const char *path, weir_text bytes, weir_error *error)
{
    struct stat old;
    if (strcmp(path, "-") == 0)
        return weir_print(bytes, error);
    if (stat(path, &old) != 0)
        return write_and_rename(path, NULL, bytes, error);
    if (!S_ISREG(old.st_mode))
        return write_through(path, bytes, error);
    char *target = realpath(path, NULL); /* so that a link stays a link */
    bool good = target ? write_and_rename(target, &old, bytes, error) : cannot_write(path, error);
    free(target);
    return good;
}

bool weir_write_json(const char *path, const json_t *document, size_t flags, weir_error *error)
{
    char *text = weir_must(json_dumps(document, flags));
    weir_text line = {text, strlen(text) + 1};
    text[line.size - 1] = '\n';
    bool good = weir_replace_file(path, line, error);
    free(text);
    return good;
}
