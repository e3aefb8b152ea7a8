/* weir reference: the manual of options, and completions. */
#include "base/memory.h"
#include "commands.h"
#include "files.h"
#include "reference/forms.h"

static const struct {
    const char *name;
    void (*write)(weir_buffer *out);
} forms[] = {
    {"markdown", weir_write_markdown},     {"man", weir_write_man_page},
    {"bash", weir_write_bash_completions}, {"zsh", weir_write_zsh_completions},
    {"fish", weir_write_fish_completions}, {"metrics", weir_write_metrics_page},
};

void weir_add_escaped(weir_buffer *out, const char *text, const weir_escape *escapes)
{
    for (; *text; text++) {
        const weir_escape *escape = escapes;
        while (escape->character && escape->character != *text)
            escape++;
        weir_buffer_add(out, escape->character ? weir_text_of(escape->replacement)
                                               : (weir_text){text, 1});
    }
}

bool weir_reference_command(const weir_options *options, weir_error *error)
{
    for (size_t i = 0; i < WEIR_COUNT(forms); i++) {
        if (strcmp(options->operands.items[0], forms[i].name) != 0)
            continue;
        weir_buffer out = {0};
        forms[i].write(&out);
        bool good = weir_print(weir_buffer_text(&out), error);
        weir_buffer_free(&out);
        return good;
    }
    return weir_fail(error, WEIR_BAD_USAGE, "%s is not a form. %s", options->operands.items[0],
                     weir_command_table[options->command].details);
}
