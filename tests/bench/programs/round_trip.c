/*
 * round_trip FILE COMMAND... sends the lines of FILE to COMMAND, one at a time, and prints the
 * nanoseconds from each write to the end of the line that answers it.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void start(char **command, int *to, int *from)
{
    int input[2], output[2];
    pid_t child;
    if (pipe(input) || pipe(output) || (child = fork()) < 0)
        err(1, "start");
    if (child == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        close(input[1]);
        execvp(command[0], command);
        err(1, "%s", command[0]);
    }
    close(input[0]);
    close(output[1]);
    *to = input[1];
    *from = output[0];
}

static void read_line(int from)
{
    char answer[4096];
    ssize_t size;
    do {
        if ((size = read(from, answer, sizeof answer)) <= 0)
            errx(1, "no answer");
    } while (answer[size - 1] != '\n');
}

int main(int argc, char **argv)
{
    FILE *lines = argc > 2 ? fopen(argv[1], "r") : NULL;
    if (!lines)
        errx(2, "usage: round_trip FILE COMMAND...");
    int to, from, status;
    start(argv + 2, &to, &from);

    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, lines)) > 0;) {
        usleep(100); /* so that each line finds the command asleep, as on a slow stream */
        long long sent = now();
        if (write(to, line, (size_t)size) != size)
            err(1, "write");
        read_line(from);
        printf("%lld\n", now() - sent);
    }
    free(line);
    fclose(lines);
    close(to);
    return wait(&status) < 0 || status != 0;
}
