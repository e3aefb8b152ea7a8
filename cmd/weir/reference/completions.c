/* Completions for bash, zsh and fish. Each offers only the options of the command at hand. */
#include "reference/forms.h"

typedef enum {
    NO_VALUE,
    ANY_VALUE,
    A_CHOICE,
    A_PATH
} completion;

static completion completion_of(const weir_option_info *option)
{
    if (option->type == WEIR_TYPE_FLAG)
        return NO_VALUE;
    if (option->type == WEIR_TYPE_CHOICE || option->type == WEIR_TYPE_WORD)
        return A_CHOICE;
    return strstr("FILE DIR SOURCE DEST", weir_option_value_name(option)) ? A_PATH : ANY_VALUE;
}

static void add_choices(weir_buffer *out, const weir_option_info *option)
{
    weir_add_escaped(out, option->value, (const weir_escape[]){{'|', " "}, {0}});
}

/* All but `run` if it is `implied`. */
static void add_command_names(weir_buffer *out, const char *between, bool implied)
{
    const char *before = "";
    WEIR_EACH_COMMAND (command)
        if (!implied || command != &weir_command_table[WEIR_COMMAND_run]) {
            weir_buffer_printf(out, "%s%s", before, command->name);
            before = between;
        }
}

static void add_bash_value(weir_buffer *out, const weir_option_info *option)
{
    weir_buffer_printf(out, "    --%s", option->name);
    if (option->letter)
        weir_buffer_printf(out, " | -%c", option->letter);
    weir_buffer_printf(out, ") ");
    if (completion_of(option) == A_CHOICE) {
        weir_buffer_printf(out, "words='");
        add_choices(out, option);
        weir_buffer_printf(out, "' ");
    } else if (completion_of(option) == ANY_VALUE) {
        weir_buffer_printf(out, "compopt +o default 2>/dev/null ");
    }
    weir_buffer_printf(out, ";;\n");
}

void weir_write_bash_completions(weir_buffer *out)
{
    weir_buffer_printf(out, "# shellcheck shell=bash\n"
                            "_weir_options() {\n"
                            "    case $1 in\n");
    WEIR_EACH_COMMAND (command) {
        weir_buffer_printf(out, "    %s) echo", command->name);
        WEIR_EACH_OPTION (option)
            if (weir_command_takes(command, option))
                weir_buffer_printf(out, " --%s", option->name);
        weir_buffer_printf(out, " ;;\n");
    }
    weir_buffer_printf(out, "    *) _weir_options run ;;\n"
                            "    esac\n"
                            "}\n\n"
                            "_weir() {\n"
                            "    local word=${COMP_WORDS[COMP_CWORD]} option=$3 words=\n"
                            "    [[ $word == = ]] && word=\n"
                            "    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}\n"
                            "    case $option in\n");
    WEIR_EACH_OPTION (option)
        if (completion_of(option) != NO_VALUE)
            add_bash_value(out, option);
    weir_buffer_printf(out, "    *)\n"
                            "        if [[ $word == -* ]]; then\n"
                            "            words=$(_weir_options \"${COMP_WORDS[1]}\")\n"
                            "        elif [[ $COMP_CWORD == 1 || $option == help ]]; then\n"
                            "            words='");
    add_command_names(out, " ", false);
    weir_buffer_printf(out, "'\n"
                            "        fi\n"
                            "        ;;\n"
                            "    esac\n"
                            "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
                            "}\n\n"
                            "complete -o default -F _weir weir\n");
}

static const weir_escape in_zsh[] = {
    {'\'', "'\\''"}, {'[', "\\["}, {']', "\\]"}, {':', "\\:"}, {0}};

static void add_zsh_option(weir_buffer *out, const weir_option_info *option)
{
    completion value = completion_of(option);
    weir_buffer_printf(out, "            %s", option->type == WEIR_TYPE_LIST ? "'*'" : "");
    if (option->letter)
        weir_buffer_printf(out, "{-%c%s,", option->letter, value == NO_VALUE ? "" : "+");
    weir_buffer_printf(out, "--%s%s%s'[", option->name, value == NO_VALUE ? "" : "=",
                       option->letter ? "}" : "");
    weir_add_escaped(out, option->help, in_zsh);
    weir_buffer_add_byte(out, ']');
    if (value != NO_VALUE) {
        weir_buffer_add_byte(out, ':');
        weir_add_escaped(out, weir_option_value_name(option), in_zsh);
        weir_buffer_printf(out, ":%s", value == A_PATH ? "_files" : value == A_CHOICE ? "(" : " ");
    }
    if (value == A_CHOICE) {
        add_choices(out, option);
        weir_buffer_add_byte(out, ')');
    }
    weir_buffer_printf(out, "' \\\n");
}

void weir_write_zsh_completions(weir_buffer *out)
{
    weir_buffer_printf(out, "#compdef weir\n\nlocal command=run\n"
                            "if (( CURRENT > 2 )) && [[ $words[2] == (");
    add_command_names(out, "|", false);
    weir_buffer_printf(out, ") ]]; then\n"
                            "    command=$words[2]\n"
                            "    shift words\n"
                            "    (( CURRENT-- ))\n"
                            "elif (( CURRENT == 2 )); then\n"
                            "    compadd ");
    add_command_names(out, " ", false);
    weir_buffer_printf(out, "\nfi\n\ncase $command in\n");
    WEIR_EACH_COMMAND (command) {
        weir_buffer_printf(out, "    %s)\n        _arguments -s -S \\\n", command->name);
        WEIR_EACH_OPTION (option)
            if (weir_command_takes(command, option))
                add_zsh_option(out, option);
        weir_buffer_printf(out, "            %s&& return\n        ;;\n",
                           command->most ? "'*:file:_files' " : "");
    }
    weir_buffer_printf(out, "esac\n");
}

static void add_fish_description(weir_buffer *out, const char *text)
{
    weir_buffer_printf(out, " -d '");
    weir_add_escaped(out, text, (const weir_escape[]){{'\'', "\\'"}, {'\\', "\\\\"}, {0}});
    weir_buffer_printf(out, "'\n");
}

static void add_fish_option(weir_buffer *out, const weir_command_info *command,
                            const weir_option_info *option)
{
    static const char *const switches[] = {
        [NO_VALUE] = "", [ANY_VALUE] = " -x", [A_CHOICE] = " -x -a '", [A_PATH] = " -r -F"};
    if (command == &weir_command_table[WEIR_COMMAND_run])
        weir_buffer_printf(out, "complete -c weir -n __weir_runs");
    else
        weir_buffer_printf(out, "complete -c weir -n '__fish_seen_subcommand_from %s'",
                           command->name);
    if (option->letter)
        weir_buffer_printf(out, " -s %c", option->letter);
    weir_buffer_printf(out, " -l %s%s", option->name, switches[completion_of(option)]);
    if (completion_of(option) == A_CHOICE) {
        add_choices(out, option);
        weir_buffer_add_byte(out, '\'');
    }
    add_fish_description(out, option->help);
}

void weir_write_fish_completions(weir_buffer *out)
{
    weir_buffer_printf(out, "function __weir_runs\n    not __fish_seen_subcommand_from ");
    add_command_names(out, " ", true);
    weir_buffer_printf(out, "\nend\n");
    WEIR_EACH_COMMAND (command) {
        weir_buffer_printf(out, "\ncomplete -c weir -n __fish_use_subcommand -a %s", command->name);
        add_fish_description(out, command->summary);
        WEIR_EACH_OPTION (option)
            if (weir_command_takes(command, option))
                add_fish_option(out, command, option);
    }
}
