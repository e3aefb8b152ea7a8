#include "options/layer.h"

#include "base/memory.h"
#include "options/values.h"

#include <stdlib.h>

void weir_strings_add(weir_strings *strings, weir_text text)
{
    /* The room is the next power of two, so it need not be stored. */
    if ((strings->count & (strings->count - 1)) == 0)
        strings->items =
            weir_resize(strings->items, strings->count ? 2 * strings->count : 1, sizeof(char *));
    strings->items[strings->count++] = weir_must(strndup(text.data, text.size));
}

void weir_strings_free(weir_strings *strings)
{
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (weir_strings){0};
}

static void add_all(weir_strings *strings, const weir_strings *more)
{
    for (size_t i = 0; i < more->count; i++)
        weir_strings_add(strings, weir_text_of(more->items[i]));
}

const char *weir_layer_word(const weir_options *layer, weir_option_id id)
{
    const weir_strings *words = &layer->given[id].words;
    return words->count ? words->items[0] : weir_option_table[id].fallback;
}

bool weir_layer_give(weir_options *layer, const weir_option_info *option, const char *word,
                     weir_error *error)
{
    weir_strings *words = &layer->given[weir_option_id_of(option)].words;
    if (words->count == WEIR_MAX_REPEATS)
        return weir_fail(error, WEIR_BAD_USAGE, "at most %d values are allowed", WEIR_MAX_REPEATS);

    weir_buffer whole = {0};
    if (option->traits & COMMAS && words->count)
        weir_buffer_printf(&whole, "%s,", words->items[0]);
    weir_buffer_add(&whole, weir_text_of(word));
    bool good = weir_option_check(option, weir_buffer_string(&whole), error);
    if (good && option->type != WEIR_TYPE_LIST)
        weir_strings_free(words);
    if (good)
        weir_strings_add(words, weir_buffer_text(&whole));
    weir_buffer_free(&whole);
    return good;
}

void weir_layer_inherit(weir_options *upper, const weir_options *lower, weir_option_id id)
{
    weir_given *given = &upper->given[id];
    if (given->words.count && !(weir_option_table[id].traits & MERGES))
        return;
    weir_given both = {.saved = lower->given[id].saved};
    add_all(&both.words, &lower->given[id].words);
    add_all(&both.words, &given->words);
    weir_strings_free(&given->words);
    *given = both;
}

void weir_layer_inherit_tables(weir_options *upper, const weir_options *lower)
{
    if (!lower->tables)
        return;
    if (!upper->tables)
        upper->tables = json_object();
    json_object_update_missing(upper->tables, lower->tables);
}

void weir_layer_stack(weir_options *upper, const weir_options *lower)
{
    const weir_command_info *command = &weir_command_table[upper->command];
    WEIR_EACH_OPTION (option)
        if (weir_command_takes(command, option))
            weir_layer_inherit(upper, lower, weir_option_id_of(option));
    weir_layer_inherit_tables(upper, lower);
    if (command->reads_sources && !upper->operands.count)
        add_all(&upper->operands, &lower->operands);
}
