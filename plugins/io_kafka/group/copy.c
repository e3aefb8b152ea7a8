#include "io_kafka/group/copy.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

#define NAME "group.checkpoint"
#define DRAFT NAME ".new"
#define LARGEST_LETTER ((uint32_t)8 << 20)

static void open_file(weir_copy *copy, int folder, const char *folder_name, bool writing)
{
    *copy = (weir_copy){.folder = folder, .folder_name = folder_name};
    int fd = writing ? openat(folder, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                     : openat(folder, NAME, O_RDONLY | O_CLOEXEC);
    copy->file = fd < 0 ? NULL : fdopen(fd, writing ? "w" : "r");
    copy->cause = copy->file ? 0 : errno;
}

void weir_copy_create(weir_copy *copy, int folder, const char *folder_name)
{
    open_file(copy, folder, folder_name, true);
}

void weir_copy_write(weir_copy *copy, weir_text letter)
{
    uint32_t size = htole32((uint32_t)letter.size);
    if (copy->file && !copy->cause &&
        (fwrite(&size, sizeof size, 1, copy->file) != 1 ||
         fwrite(letter.data, letter.size, 1, copy->file) != 1))
        copy->cause = errno;
}

bool weir_copy_keep(weir_copy *copy, weir_error *error)
{
    if (!copy->cause && (fflush(copy->file) != 0 || fsync(fileno(copy->file)) != 0 ||
                         renameat(copy->folder, DRAFT, copy->folder, NAME) != 0))
        copy->cause = errno;
    if (!copy->cause)
        return true;
    unlinkat(copy->folder, DRAFT, 0);
    return weir_fail(error, WEIR_IO_FAILED, "cannot write %s/" NAME ": %s", copy->folder_name,
                     strerror(copy->cause));
}

static bool read_bytes(weir_copy *copy, void *into, size_t size, weir_error *error)
{
    return fread(into, size, 1, copy->file) == 1 ||
           weir_fail(error, WEIR_IO_FAILED, "%s",
                     ferror(copy->file) ? strerror(errno) : "it is damaged: it ends too soon");
}

bool weir_copy_read(weir_copy *copy, weir_error *error)
{
    json_decref(copy->letter.head);
    copy->letter.head = NULL;
    uint32_t size = 0;
    bool ok = read_bytes(copy, &size, sizeof size, error);
    size = le32toh(size);
    if (ok && size > LARGEST_LETTER)
        ok = weir_fail(error, WEIR_IO_FAILED, "it is damaged, or is not weir's");
    return (ok && read_bytes(copy, weir_buffer_reserve(&copy->bytes, size), size, error) &&
            weir_letter_open((weir_text){copy->bytes.data, size}, &copy->letter, error)) ||
           weir_fail_in(error, "cannot use %s/" NAME, copy->folder_name);
}

bool weir_copy_open(weir_copy *copy, int folder, const char *folder_name, weir_error *error)
{
    open_file(copy, folder, folder_name, false);
    if (copy->file)
        return weir_copy_read(copy, error);
    return copy->cause == ENOENT || weir_fail(error, WEIR_IO_FAILED, "cannot read %s/" NAME ": %s",
                                              folder_name, strerror(copy->cause));
}

void weir_copy_close(weir_copy *copy)
{
    if (copy->file)
        fclose(copy->file);
    json_decref(copy->letter.head);
    weir_buffer_free(&copy->bytes);
}
