/* options.def and commands.def as data, for those who parse or describe them. */
#pragma once

#include "options.h"

typedef enum {
#define GROUP(id, title) WEIR_GROUP_##id,
#include "options.def"
    WEIR_GROUP_COUNT
} weir_group;

typedef enum {
    WEIR_TYPE_FLAG,
    WEIR_TYPE_TEXT,
    WEIR_TYPE_WORD,
    WEIR_TYPE_CHOICE,
    WEIR_TYPE_LIST,
    WEIR_TYPE_NUMBER,
    WEIR_TYPE_SHARE,
    WEIR_TYPE_COUNT,
    WEIR_TYPE_SIZE,
    WEIR_TYPE_SPAN,
    WEIR_TYPE_WINDOWS,
    WEIR_TYPE_BUDGET
} weir_option_type;

/* An option's traits. */
enum {
    LANE = 1 << 0,         /* a shadow may have its own */
    SAVED = 1 << 1,        /* a policy file holds it */
    RELOADS = 1 << 2,      /* it may change while weir runs */
    SECRET = 1 << 3,       /* no message shows its value */
    COMMAS = 1 << 4,       /* repeats, or a list in the config, are joined by commas */
    MERGES = 1 << 5,       /* the command line adds to the config's list, not replaces it */
    NOT_IN_CONFIG = 1 << 6 /* only the command line can give it */
};

typedef struct {
    const char *name;
    const char *help;
    const char *value;     /* what help calls it; for a WORD or CHOICE, "a|b|c" */
    const char *fallback;  /* the default, as a user would write it */
    const char *otherwise; /* or else, in words, a default that depends on other things */
    double low, high;      /* the range of a number, unless they are equal */
    size_t offset;         /* of its member in weir_options */
    weir_option_type type;
    weir_group group;
    unsigned traits;
    unsigned also; /* FOR(command): commands that take it, though not its group */
    char letter;
    char joint; /* each item of a LIST is a key, this, and a value; the config may give a mapping */
} weir_option_info;

typedef struct {
    const char *name;
    const char *summary;
    const char *details;
    const char *example;
    const char *operands; /* as in the usage line */
    int least, most;      /* operands */
    unsigned groups;      /* IN(group). Every command takes GENERAL. */
    bool reads_sources;   /* its operands default to the config's `sources` */
} weir_command_info;

extern const char *const weir_group_titles[WEIR_GROUP_COUNT];
extern const weir_option_info weir_option_table[WEIR_OPTION_COUNT];
extern const weir_command_info weir_command_table[WEIR_COMMAND_COUNT];

#define WEIR_EACH_OPTION(option)                                                                   \
    for (const weir_option_info *(option) = weir_option_table;                                     \
         (option) < weir_option_table + WEIR_OPTION_COUNT; (option)++)

#define WEIR_EACH_COMMAND(command)                                                                 \
    for (const weir_command_info *(command) = weir_command_table;                                  \
         (command) < weir_command_table + WEIR_COMMAND_COUNT; (command)++)

static inline weir_option_id weir_option_id_of(const weir_option_info *option)
{
    return (weir_option_id)(option - weir_option_table);
}

bool weir_command_takes(const weir_command_info *command, const weir_option_info *option);

/* What help calls the option's value, or NULL if it takes none. */
const char *weir_option_value_name(const weir_option_info *option);

/* These give NULL if there is none. */
const weir_option_info *weir_option_named(weir_text name);
const weir_option_info *weir_option_lettered(char letter);
const weir_command_info *weir_command_named(const char *name);

/* The search for what a misspelt word meant. Set `typed`, offer the names, and read `meant`. */
typedef struct {
    weir_text typed;
    const char *meant; /* NULL while no name is near enough */
    size_t distance;
} weir_guess;

void weir_guess_offer(weir_guess *guess, const char *name);
