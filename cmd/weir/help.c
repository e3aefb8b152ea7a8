#include "help.h"

#include "commands.h"
#include "files.h"

#define WIDTH 80
#define HELP_COLUMN 28

/* Adds words to a line that has reached `column`, wraps to the same column, and ends the line. */
static void add_wrapped(weir_buffer *out, const char *words, size_t column)
{
    for (size_t at = column; *words; words += *words == ' ') {
        weir_text word = {words, strcspn(words, " ")};
        if (at > column && at + 1 + word.size > WIDTH) {
            weir_buffer_printf(out, "\n%*s", (int)column, "");
            at = column;
        }
        if (at > column) {
            weir_buffer_add_byte(out, ' ');
            at++;
        }
        weir_buffer_add(out, word);
        at += word.size;
        words += word.size;
    }
    weir_buffer_add_byte(out, '\n');
}

void weir_add_synopsis(weir_buffer *out, const weir_option_info *option)
{
    if (option->letter)
        weir_buffer_printf(out, "-%c, ", option->letter);
    weir_buffer_printf(out, "--%s", option->name);
    if (option->type != WEIR_TYPE_FLAG)
        weir_buffer_printf(out, " %s", weir_option_value_name(option));
}

void weir_add_usage(weir_buffer *out, const weir_command_info *command)
{
    weir_buffer_printf(out,
                       command == &weir_command_table[WEIR_COMMAND_run] ? "weir [%s]" : "weir %s",
                       command->name);
    if (command->groups)
        weir_buffer_printf(out, " [OPTIONS]");
    if (command->operands)
        weir_buffer_printf(out, " %s", command->operands);
}

const char *weir_option_default(const weir_option_info *option)
{
    return option->fallback ? option->fallback : option->otherwise;
}

static void add_option(weir_buffer *out, const weir_option_info *option)
{
    size_t start = out->size;
    weir_buffer_printf(out, "  ");
    weir_add_synopsis(out, option);
    if (out->size - start + 2 > HELP_COLUMN) {
        weir_buffer_add_byte(out, '\n');
        start = out->size;
    }
    weir_buffer_printf(out, "%*s", (int)(HELP_COLUMN - (out->size - start)), "");

    weir_buffer words = {0};
    weir_buffer_printf(&words, "%s", option->help);
    if (option->type == WEIR_TYPE_LIST)
        weir_buffer_printf(&words, " (repeatable)");
    if (weir_option_default(option))
        weir_buffer_printf(&words, " (default: %s)", weir_option_default(option));
    add_wrapped(out, weir_buffer_string(&words), HELP_COLUMN);
    weir_buffer_free(&words);
}

bool weir_print_help(weir_command_id id, bool overview, weir_error *error)
{
    const weir_command_info *shown = &weir_command_table[id];
    weir_buffer out = {0};
    weir_buffer_printf(&out, "Usage: ");
    weir_add_usage(&out, shown);
    weir_buffer_printf(&out, "\n\n%s.\n", shown->summary);
    if (shown->details)
        add_wrapped(&out, shown->details, 0);
    if (shown->example)
        weir_buffer_printf(&out, "\nExample:\n  %s\n", shown->example);
    if (overview) {
        weir_buffer_printf(&out, "\nCommands (weir help COMMAND shows the options of each):\n");
        WEIR_EACH_COMMAND (command)
            weir_buffer_printf(&out, "  %-11s %s\n", command->name, command->summary);
    }
    weir_group group = WEIR_GROUP_COUNT;
    WEIR_EACH_OPTION (option) {
        if (!weir_command_takes(shown, option))
            continue;
        if (option->group != group)
            weir_buffer_printf(&out, "\n%s:\n", weir_group_titles[group = option->group]);
        add_option(&out, option);
    }
    bool good = weir_print(weir_buffer_text(&out), error);
    weir_buffer_free(&out);
    return good;
}

bool weir_help_command(const weir_options *options, weir_error *error)
{
    if (!options->operands.count)
        return weir_print_help(WEIR_COMMAND_run, true, error);
    const weir_command_info *command = weir_command_named(options->operands.items[0]);
    if (!command)
        return weir_fail(error, WEIR_BAD_USAGE, "there is no command %s; weir help lists them",
                         options->operands.items[0]);
    return weir_print_help((weir_command_id)(command - weir_command_table), false, error);
}
