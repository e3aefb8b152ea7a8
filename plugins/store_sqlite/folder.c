#include "store_sqlite/folder.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A weir that was just killed holds the lock until its memory is freed. */
#define LOCK_TRIES 100
#define LOCK_PAUSE_US 10000

static int open_folder(const char *folder)
{
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int weir_folder_make(const char *folder)
{
    char *path = weir_strdup(folder);
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(path, 0777); /* a parent that is still missing shows below */
        *slash = '/';
    }
    free(path);
    return mkdir(folder, 0750) == 0 || errno == EEXIST ? 0 : errno;
}

static bool refuse(const char *folder, int cause, weir_error *error)
{
    return weir_fail(error, WEIR_IO_FAILED, "cannot use %s as the state folder: %s", folder,
                     strerror(cause));
}

bool weir_folder_is_usable(const char *folder, weir_error *error)
{
    char *copy = weir_strdup(folder);
    char *nearest = copy;
    struct stat status = {0};
    while (stat(nearest, &status) != 0 && errno == ENOENT && strcmp(nearest, ".") != 0)
        nearest = dirname(nearest);
    if (status.st_mode)
        errno = ENOTDIR;
    bool usable = (S_ISDIR(status.st_mode) && access(nearest, W_OK | X_OK) == 0) ||
                  refuse(folder, errno, error);
    free(copy);
    return usable;
}

int weir_folder_claim(const char *folder, weir_error *error)
{
    int cause = weir_folder_make(folder);
    int lock = open_folder(folder);
    if (lock < 0) {
        refuse(folder, cause ? cause : errno, error);
        return -1;
    }
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (flock(lock, LOCK_EX | LOCK_NB) == 0)
            return lock;
        if ((cause = errno) != EWOULDBLOCK)
            break;
        usleep(LOCK_PAUSE_US);
    }
    close(lock);
    if (cause == EWOULDBLOCK)
        weir_fail(error, WEIR_IO_FAILED,
                  "the state folder %s is in use by another weir: give each its own --state",
                  folder);
    else
        weir_fail(error, WEIR_IO_FAILED, "cannot lock %s: %s", folder, strerror(cause));
    return -1;
}

bool weir_folder_is_claimed(const char *folder)
{
    int lock = open_folder(folder);
    if (lock < 0)
        return false;
    bool claimed = flock(lock, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    close(lock);
    return claimed;
}
