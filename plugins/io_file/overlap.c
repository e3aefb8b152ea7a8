#include "io_file/io_file.h"

#include "base/memory.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool look_up(const char *name, int standard, struct stat *status)
{
    return (strcmp(name, "-") == 0 ? fstat(standard, status) : stat(name, status)) == 0;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Two files that are not there yet are one if they would have one name in one folder. */
static bool would_be_same(const char *a, const char *b)
{
    char *copies[] = {weir_strdup(a), weir_strdup(b), weir_strdup(a), weir_strdup(b)};
    struct stat folders[2];
    bool same = strcmp(basename(copies[0]), basename(copies[1])) == 0 &&
                stat(dirname(copies[2]), &folders[0]) == 0 &&
                stat(dirname(copies[3]), &folders[1]) == 0 && is_same(&folders[0], &folders[1]);
    for (size_t i = 0; i < WEIR_COUNT(copies); i++)
        free(copies[i]);
    return same;
}

bool weir_file_overlaps(const char *sink, const char *other, bool other_is_sink)
{
    struct stat a;
    struct stat b;
    bool has_a = look_up(sink, STDOUT_FILENO, &a);
    bool has_b = look_up(other, other_is_sink ? STDOUT_FILENO : STDIN_FILENO, &b);
    if (!has_a && !has_b)
        return would_be_same(sink, other);
    return has_a && has_b && S_ISREG(a.st_mode) && is_same(&a, &b);
}
