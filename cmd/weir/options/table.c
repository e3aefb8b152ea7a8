#include "options/table.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>

#define IN(group) (1U << WEIR_GROUP_##group)
#define FOR(command) (1U << WEIR_COMMAND_##command)

const char *const weir_group_titles[WEIR_GROUP_COUNT] = {
#define GROUP(id, title) title,
#include "options.def"
};

const weir_option_info weir_option_table[WEIR_OPTION_COUNT] = {
#define OPTION(in, holds, member, long_name, ...)                                                  \
    {.name = (long_name),                                                                          \
     .group = WEIR_GROUP_##in,                                                                     \
     .type = WEIR_TYPE_##holds,                                                                    \
     .offset = offsetof(weir_options, member),                                                     \
     __VA_ARGS__},
#include "options.def"
};

const weir_command_info weir_command_table[WEIR_COMMAND_COUNT] = {
#define COMMAND(id, ...) {.name = #id, __VA_ARGS__},
#include "commands.def"
};

bool weir_command_takes(const weir_command_info *command, const weir_option_info *option)
{
    return (command->groups | IN(GENERAL)) & 1U << option->group ||
           option->also & 1U << (command - weir_command_table);
}

const char *weir_option_value_name(const weir_option_info *option)
{
    static const char *const by_type[] = {
        [WEIR_TYPE_TEXT] = "TEXT",        [WEIR_TYPE_LIST] = "TEXT",
        [WEIR_TYPE_NUMBER] = "NUMBER",    [WEIR_TYPE_SHARE] = "SHARE",
        [WEIR_TYPE_COUNT] = "N",          [WEIR_TYPE_SIZE] = "SIZE",
        [WEIR_TYPE_SPAN] = "SPAN",        [WEIR_TYPE_WINDOWS] = "SPAN,...",
        [WEIR_TYPE_BUDGET] = "P%|N/SPAN",
    };
    return option->value ? option->value : by_type[option->type];
}

const weir_option_info *weir_option_named(weir_text name)
{
    WEIR_EACH_OPTION (option)
        if (weir_text_equal(name, weir_text_of(option->name)))
            return option;
    return NULL;
}

const weir_option_info *weir_option_lettered(char letter)
{
    WEIR_EACH_OPTION (option)
        if (letter && option->letter == letter)
            return option;
    return NULL;
}

const weir_command_info *weir_command_named(const char *name)
{
    WEIR_EACH_COMMAND (command)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

#define LONGEST_NAME 32

static bool alike(char typed, char named)
{
    return tolower((unsigned char)typed) == named || (named == '-' && strchr("_ ", typed));
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t edits(weir_text a, weir_text b)
{
    size_t d[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= a.size; i++)
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            d[i][j] = least(least(d[i - 1][j], d[i][j - 1]) + 1,
                            d[i - 1][j - 1] + !alike(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && alike(a.data[i - 1], b.data[j - 2]) &&
                alike(a.data[i - 2], b.data[j - 1]))
                d[i][j] = least(d[i][j], d[i - 2][j - 2] + 1);
        }
    return d[a.size][b.size];
}

void weir_guess_offer(weir_guess *guess, const char *name)
{
    weir_text typed = guess->typed, offered = weir_text_of(name);
    if (typed.size > LONGEST_NAME || offered.size > LONGEST_NAME)
        return;
    size_t distance = edits(typed, offered);
    bool is_part = typed.size >= 2 && memmem(name, offered.size, typed.data, typed.size);
    if ((is_part || distance <= (typed.size + 1) / 3) &&
        (!guess->meant || distance < guess->distance)) {
        guess->meant = name;
        guess->distance = distance;
    }
}
