/* Stacks the layers of options, and checks them against the command. */
#include "options.h"

#include "base/memory.h"
#include "options/layer.h"
#include "options/values.h"
#include "policy_file.h"

#include <stdlib.h>
#include <unistd.h>

void weir_options_free(weir_options *options)
{
    if (!options)
        return;
    for (size_t id = 0; id < WEIR_OPTION_COUNT; id++)
        weir_strings_free(&options->given[id].words);
    weir_strings_free(&options->operands);
    weir_strings_free(&options->arguments);
    json_decref(options->tables);
    json_decref(options->policy);
    free(options);
}

/* Without this, `weir treshold` would complain of its options, or of a missing file. */
static bool check_spelling(const weir_options *options, weir_error *error)
{
    if (options->command_named || !options->operands.count)
        return true;
    const char *first = options->operands.items[0];
    weir_guess guess = {.typed = weir_text_of(first)};
    WEIR_EACH_COMMAND (command)
        weir_guess_offer(&guess, command->name);
    if (!guess.meant || strpbrk(first, "./:") || access(first, F_OK) == 0)
        return true;
    return weir_fail(error, WEIR_BAD_USAGE, "no command or file is named %s; did you mean weir %s?",
                     first, guess.meant);
}

static bool check_command(const weir_options *options, weir_error *error)
{
    const weir_command_info *command = &weir_command_table[options->command];
    WEIR_EACH_OPTION (option)
        if (options->given[weir_option_id_of(option)].words.count &&
            !weir_command_takes(command, option))
            return weir_fail(error, WEIR_BAD_USAGE, "weir %s takes no --%s; see weir help %s",
                             command->name, option->name, command->name);
    size_t count = options->operands.count;
    if (count >= (size_t)command->least && count <= (size_t)command->most)
        return true;
    if (!command->most)
        return weir_fail(error, WEIR_BAD_USAGE, "weir %s takes only options; see weir help %s",
                         command->name, command->name);
    return weir_fail(error, WEIR_BAD_USAGE, "too %s arguments; usage: weir %s %s",
                     count < (size_t)command->least ? "few" : "many", command->name,
                     command->operands);
}

static bool stack_config(weir_options *options, weir_error *error)
{
    const char *path = weir_layer_word(options, WEIR_OPTION_config);
    if (!path)
        return true;
    weir_options *config = weir_alloc(1, sizeof *config);
    bool good = weir_layer_read_config(config, path, error);
    if (good)
        weir_layer_stack(options, config);
    weir_options_free(config);
    return good;
}

static bool read_layers(weir_options *options, weir_error *error)
{
    if (!weir_layer_read_arguments(options, options->arguments, error))
        return false;
    weir_options_resolve(options);
    if (options->help || options->version)
        return true;
    if (!check_spelling(options, error) || !check_command(options, error) ||
        !stack_config(options, error) || !weir_policy_file_stack(options, error))
        return false;
    weir_options_resolve(options);
    return true;
}

weir_options *weir_options_parse(char *const *arguments, size_t count, weir_error *error)
{
    weir_options *options = weir_alloc(1, sizeof *options);
    for (size_t i = 0; i < count; i++)
        weir_strings_add(&options->arguments, weir_text_of(arguments[i]));
    if (read_layers(options, error))
        return options;
    weir_options_free(options);
    return NULL;
}

weir_log_format weir_options_log_format(weir_strings arguments)
{
    weir_options *layer = weir_alloc(1, sizeof *layer);
    weir_error later;
    weir_layer_read_arguments(layer, arguments, &later);
    weir_options_resolve(layer);
    weir_log_format format = (weir_log_format)layer->log_format;
    weir_options_free(layer);
    return format;
}

static bool same_strings(const weir_strings *a, const weir_strings *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

static bool check_reload(const weir_options *running, const weir_options *fresh, weir_error *error)
{
    weir_buffer names = {0};
    WEIR_EACH_OPTION (option) {
        weir_option_id id = weir_option_id_of(option);
        if (!(option->traits & RELOADS) &&
            !same_strings(&running->given[id].words, &fresh->given[id].words))
            weir_buffer_printf(&names, ", --%s", option->name);
    }
    if (!same_strings(&running->operands, &fresh->operands))
        weir_buffer_printf(&names, ", the sources");
    if (running->policy && !json_equal(running->policy, fresh->policy))
        weir_buffer_printf(&names, ", the policy of --policy-file");
    bool good = !names.size || weir_fail(error, WEIR_BAD_USAGE, "only a restart can change %s",
                                         weir_buffer_string(&names) + strlen(", "));
    weir_buffer_free(&names);
    return good;
}

weir_options *weir_options_reload(const weir_options *running, weir_error *error)
{
    weir_options *fresh =
        weir_options_parse(running->arguments.items, running->arguments.count, error);
    if (!fresh || check_reload(running, fresh, error))
        return fresh;
    weir_options_free(fresh);
    return NULL;
}
