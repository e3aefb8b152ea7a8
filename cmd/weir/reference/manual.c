/* docs/options.md and the man page. */
#include "base/memory.h"
#include "reference/forms.h"

static const char *const exit_codes[] = {
    [WEIR_OK] = "Done.",
    [WEIR_BAD_RECORD] = "Done, but some records could not be used.",
    [WEIR_BAD_USAGE] = "The options or the config are wrong.",
    [WEIR_IO_FAILED] = "A source, sink, broker or store failed, or memory ran out.",
};

static bool takes_group(const weir_command_info *command, weir_group group)
{
    return weir_command_takes(command, &(weir_option_info){.group = group});
}

/* "For run, threshold." */
static void add_takers(weir_buffer *out, weir_group group)
{
    const char *before = "For ";
    WEIR_EACH_COMMAND (command)
        if (takes_group(command, group)) {
            weir_buffer_printf(out, "%s%s", before, command->name);
            before = ", ";
        }
    weir_buffer_printf(out, ".\n");
}

static void add_description(weir_buffer *out, const weir_option_info *option)
{
    weir_buffer_printf(out, "%s.", option->help);
    if (option->low < option->high && option->high < 1e15)
        weir_buffer_printf(out, " From %.15g to %.15g.", option->low, option->high);
    if (option->type == WEIR_TYPE_LIST)
        weir_buffer_printf(out, " Repeatable.");
    WEIR_EACH_COMMAND (command)
        if (weir_command_takes(command, option) && !takes_group(command, option->group))
            weir_buffer_printf(out, " Also for %s.", command->name);
}

/* Adds what `add` writes of the option, escaped. */
static void add_part(weir_buffer *out, void (*add)(weir_buffer *, const weir_option_info *),
                     const weir_option_info *option, const weir_escape *escapes)
{
    weir_buffer part = {0};
    add(&part, option);
    weir_add_escaped(out, weir_buffer_string(&part), escapes);
    weir_buffer_free(&part);
}

static bool starts_group(const weir_option_info *option)
{
    return option == weir_option_table || option[-1].group != option->group;
}

static void add_markdown_option(weir_buffer *out, const weir_option_info *option)
{
    static const weir_escape in_cell[] = {{'|', "\\|"}, {0}};
    if (starts_group(option)) {
        weir_buffer_printf(out, "\n## %s\n\n", weir_group_titles[option->group]);
        add_takers(out, option->group);
        weir_buffer_printf(out, "\n| Option | Default | Meaning | Marks |\n|---|---|---|---|\n");
    }
    weir_buffer_printf(out, "| `");
    add_part(out, weir_add_synopsis, option, in_cell);
    weir_buffer_printf(out, option->fallback ? "` | `%s` | " : "` | %s | ",
                       weir_option_default(option) ? weir_option_default(option) : "");
    add_part(out, add_description, option, in_cell);
    weir_buffer_printf(out, " |%s%s |\n", option->traits & LANE ? " S" : "",
                       option->traits & SAVED ? " P" : "");
}

void weir_write_markdown(weir_buffer *out)
{
    weir_buffer_printf(out,
                       "<!-- Made by `weir reference markdown` from cmd/weir/options.def. -->\n\n"
                       "# Commands and options\n\n"
                       "[Configuration](configuration.md) says how options are written and ranked. "
                       "In the tables, S marks an option\nthat a shadow may set, and P one that a "
                       "policy file holds.\n");
    WEIR_EACH_COMMAND (command) {
        weir_buffer_printf(out, "\n### `");
        weir_add_usage(out, command);
        weir_buffer_printf(out, "`\n\n%s.\n", command->summary);
        if (command->details)
            weir_buffer_printf(out, "%s\n", command->details);
        if (command->example)
            weir_buffer_printf(out, "\n    %s\n", command->example);
    }
    WEIR_EACH_OPTION (option)
        add_markdown_option(out, option);
    weir_buffer_printf(out, "\n## Exit codes\n\n| Code | Meaning |\n|---|---|\n");
    for (size_t code = 0; code < WEIR_COUNT(exit_codes); code++)
        weir_buffer_printf(out, "| %zu | %s |\n", code, exit_codes[code]);
    weir_buffer_printf(out, "\nA closed stdout ends weir quietly, by SIGPIPE, as it ends `cat`.\n");
}

static const weir_escape in_roff[] = {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {0}};

/* `before` keeps a leading dot from being read as a request. */
static void add_roff_line(weir_buffer *out, const char *before, const char *text, const char *after)
{
    weir_buffer_printf(out, "%s", before);
    weir_add_escaped(out, text, in_roff);
    weir_buffer_printf(out, "%s\n", after);
}

static void add_roff_command(weir_buffer *out, const weir_command_info *command)
{
    weir_buffer usage = {0};
    weir_add_usage(&usage, command);
    add_roff_line(out, ".TP\n\\fB", weir_buffer_string(&usage), "\\fR");
    weir_buffer_free(&usage);
    add_roff_line(out, "\\&", command->summary, ".");
    if (command->details)
        add_roff_line(out, "\\&", command->details, "");
    if (command->example)
        add_roff_line(out, ".IP\n\\f(CR", command->example, "\\fR");
}

static void add_roff_option(weir_buffer *out, const weir_option_info *option)
{
    if (starts_group(option)) {
        weir_buffer_printf(out, ".SS %s\n", weir_group_titles[option->group]);
        add_takers(out, option->group);
    }
    weir_buffer_printf(out, ".TP\n\\fB");
    add_part(out, weir_add_synopsis, option, in_roff);
    weir_buffer_printf(out, "\\fR\n\\&");
    add_part(out, add_description, option, in_roff);
    weir_buffer_add_byte(out, '\n');
    if (weir_option_default(option))
        add_roff_line(out, "Default: ", weir_option_default(option), "");
}

void weir_write_man_page(weir_buffer *out)
{
    weir_buffer_printf(
        out,
        ".TH WEIR 1 \"\" \"weir " WEIR_VERSION "\"\n.nh\n.ad l\n"
        ".SH NAME\nweir \\- flag scored events where flagging is the cheaper action\n"
        ".SH SYNOPSIS\n\\fBweir\\fR [COMMAND] [OPTIONS] [SOURCE...]\n"
        ".SH DESCRIPTION\nweir sits behind a model. It reads scored events and decides each by "
        "what a mistake would cost.\nIt learns from labels that arrive later, and shows what "
        "its decisions cost.\nRecords go to stdout, and all else to stderr.\n"
        ".SH COMMANDS\n");
    WEIR_EACH_COMMAND (command)
        add_roff_command(out, command);
    weir_buffer_printf(out, ".SH OPTIONS\nThe command line outranks the config, which outranks a "
                            "policy file.\n");
    WEIR_EACH_OPTION (option)
        add_roff_option(out, option);
    weir_buffer_printf(out, ".SH EXIT STATUS\n");
    for (size_t code = 0; code < WEIR_COUNT(exit_codes); code++)
        weir_buffer_printf(out, ".TP\n%zu\n%s\n", code, exit_codes[code]);
}
