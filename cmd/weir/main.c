/* Options in, exit code out. */
#include "base/log.h"
#include "base/memory.h"
#include "commands.h"
#include "files.h"
#include "help.h"
#include "logger.h"

#include <fcntl.h>
#include <librdkafka/rdkafka.h>
#include <msgpack.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>
#include <yaml.h>

static bool (*const commands[WEIR_COMMAND_COUNT])(const weir_options *, weir_error *) = {
#define COMMAND(name, ...) weir_##name##_command,
#include "commands.def"
};

static bool print_version(weir_error *error)
{
    unsigned xxhash = XXH_versionNumber();
    weir_buffer out = {0};
    weir_buffer_printf(&out, "weir %s\n", WEIR_VERSION);
    weir_buffer_printf(&out, "jansson %s\n", jansson_version_str());
    weir_buffer_printf(&out, "librdkafka %s\n", rd_kafka_version_str());
    weir_buffer_printf(&out, "libyaml %s\n", yaml_get_version_string());
    weir_buffer_printf(&out, "msgpack-c %s\n", msgpack_version());
    weir_buffer_printf(&out, "SQLite %s\n", sqlite3_libversion());
    weir_buffer_printf(&out, "xxHash %u.%u.%u\n", xxhash / 10000, xxhash / 100 % 100, xxhash % 100);
    bool good = weir_print(weir_buffer_text(&out), error);
    weir_buffer_free(&out);
    return good;
}

static bool dispatch(const weir_options *options, weir_error *error)
{
    weir_logger_start((weir_log_format)options->log_format, options->quiet);
    if (options->version)
        return print_version(error);
    if (options->help)
        return weir_print_help(options->command, !options->command_named, error);
    return commands[options->command](options, error);
}

static void *allocate_for_jansson(size_t size)
{
    return weir_must(malloc(size));
}

/*
 * If a standard stream is closed, the next file opened would take its number and its writes. The
 * stand-in is open the wrong way, so that using the stream still fails.
 */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    weir_on_no_memory(weir_exit_out_of_memory);
    json_set_alloc_funcs(allocate_for_jansson, free);

    weir_error error = {0};
    weir_strings arguments = {argv + 1, argc ? (size_t)argc - 1 : 0};
    weir_logger_start(weir_options_log_format(arguments), false);
    weir_options *options = weir_options_parse(arguments.items, arguments.count, &error);
    bool done = options && dispatch(options, &error);
    weir_options_free(options);
    if (done)
        return WEIR_OK;
    if (error.status == WEIR_PIPE_CLOSED) {
        /* All is cleaned up, so now die as cat does; shells know to keep quiet about it. */
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
        return 128 + SIGPIPE;
    }
    if (error.message[0])
        weir_log(WEIR_LOG_ERROR, "%s", error.message);
    return (int)error.status;
}
