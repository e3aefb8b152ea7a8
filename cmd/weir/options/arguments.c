/*
 * The command line. Unlike getopt_long, this keeps no global state, takes no abbreviations, which a
 * new option would break, and never shows a value that it does not know to be free of secrets.
 */
#include "options/layer.h"

typedef struct {
    weir_options *layer;
    weir_strings arguments;
    size_t next;
    weir_error *error;
} reader;

static weir_text name_in(const char *argument)
{
    return (weir_text){argument, strcspn(argument, "= ")};
}

/* A value may start with a dash, as -5 and -bonus do, but is never itself an option. */
static bool is_option(const char *argument)
{
    if (argument[0] != '-')
        return false;
    if (argument[1] == '-')
        return weir_option_named(name_in(argument + 2));
    const weir_option_info *option = weir_option_lettered(argument[1]);
    return option && (!argument[2] || option->traits & SECRET);
}

/* `attached` is what followed the name in the same argument, or NULL. */
static bool take(reader *in, const weir_option_info *option, const char *attached)
{
    const char *word = attached;
    if (!word && option->type == WEIR_TYPE_FLAG)
        word = "true";
    if (!word && in->next < in->arguments.count && !is_option(in->arguments.items[in->next]))
        word = in->arguments.items[in->next++];
    if (!word)
        return weir_fail(in->error, WEIR_BAD_USAGE, "--%s needs a value: %s", option->name,
                         weir_option_value_name(option));
    if (weir_layer_give(in->layer, option, word, in->error))
        return true;
    if (option->letter)
        return weir_fail_in(in->error, "--%s (-%c)", option->name, option->letter);
    return weir_fail_in(in->error, "--%s", option->name);
}

static bool refuse_unknown(reader *in, weir_text name)
{
    weir_guess guess = {.typed = name};
    WEIR_EACH_OPTION (option)
        if (weir_command_takes(&weir_command_table[in->layer->command], option))
            weir_guess_offer(&guess, option->name);
    if (guess.meant)
        return weir_fail(in->error, WEIR_BAD_USAGE, "unknown option --%.*s; did you mean --%s?",
                         WEIR_TEXT_ARGS(name), guess.meant);
    return weir_fail(in->error, WEIR_BAD_USAGE, "unknown option --%.*s; see weir help %s",
                     WEIR_TEXT_ARGS(name), weir_command_table[in->layer->command].name);
}

static bool read_long(reader *in, const char *argument)
{
    weir_text name = name_in(argument);
    const weir_option_info *option = weir_option_named(name);
    if (!option)
        return refuse_unknown(in, name);
    if (argument[name.size] == ' ')
        return weir_fail(
            in->error, WEIR_BAD_USAGE,
            "--%s and its value must be two arguments, or be joined by =", option->name);
    return take(in, option, argument[name.size] ? argument + name.size + 1 : NULL);
}

static bool read_letters(reader *in, const char *letters)
{
    /* Or else -output would write to a file named "utput". */
    const weir_option_info *meant = weir_option_named(name_in(letters));
    if (meant)
        return weir_fail(in->error, WEIR_BAD_USAGE, "unknown option -%s; did you mean --%s?",
                         meant->name, meant->name);
    for (; *letters; letters++) {
        const weir_option_info *option = weir_option_lettered(*letters);
        if (!option)
            return weir_fail(in->error, WEIR_BAD_USAGE, "unknown option -%c; see weir help %s",
                             *letters, weir_command_table[in->layer->command].name);
        if (option->type != WEIR_TYPE_FLAG)
            return take(in, option, letters[1] ? letters + 1 : NULL);
        if (!take(in, option, NULL))
            return false;
    }
    return true;
}

/* The first operand may name the command. */
static void read_operand(weir_options *layer, const char *argument)
{
    const weir_command_info *command = weir_command_named(argument);
    if (command && !layer->command_named && !layer->operands.count) {
        layer->command = (weir_command_id)(command - weir_command_table);
        layer->command_named = true;
    } else {
        weir_strings_add(&layer->operands, weir_text_of(argument));
    }
}

bool weir_layer_read_arguments(weir_options *layer, weir_strings arguments, weir_error *error)
{
    reader in = {.layer = layer, .arguments = arguments, .error = error};
    layer->command = WEIR_COMMAND_run;
    while (in.next < arguments.count) {
        const char *argument = arguments.items[in.next++];
        if (strcmp(argument, "--") == 0)
            break;
        if (argument[0] != '-' || !argument[1])
            read_operand(layer, argument);
        else if (argument[1] == '-' ? !read_long(&in, argument + 2)
                                    : !read_letters(&in, argument + 1))
            return false;
    }
    while (in.next < arguments.count)
        weir_strings_add(&layer->operands, weir_text_of(arguments.items[in.next++]));
    return true;
}
