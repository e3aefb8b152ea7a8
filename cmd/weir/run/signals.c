#include "run/run.h"

#include <signal.h>
#include <unistd.h>

#define DRAIN_SECONDS 20

static atomic_bool stop;
static atomic_bool reload;

static void give_up(int number)
{
    static const char message[] = "weir: could not drain in time; is an output blocked?\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(WEIR_IO_FAILED);
}

static void drain(int number)
{
    (void)number;
    stop = true;
    alarm(DRAIN_SECONDS);
}

static void ask_to_reload(int number)
{
    (void)number;
    reload = true;
}

/* With no config to read, a hangup on a terminal means what it says. */
atomic_bool *weir_catch_hangups(const weir_options *options)
{
    struct sigaction each = {.sa_handler = ask_to_reload, .sa_flags = SA_RESTART};
    if (options->config || !isatty(STDERR_FILENO))
        sigaction(SIGHUP, &each, NULL);
    return &reload;
}

const atomic_bool *weir_stop_flag(void)
{
    return &stop;
}

const atomic_bool *weir_catch_signals(void)
{
    /* The handler is for the first signal alone: a second ends weir at once. */
    struct sigaction once = {.sa_handler = drain, .sa_flags = (int)SA_RESETHAND};
    struct sigaction late = {.sa_handler = give_up};
    sigaction(SIGTERM, &once, NULL);
    sigaction(SIGINT, &once, NULL);
    sigaction(SIGALRM, &late, NULL);
    return &stop;
}
