/*
 * What a shadow inherits depends on what it says:
 *
 *   a rule of its own (--threshold, a cost, --policy-file)   the costs, fields and score scale
 *   anything else, which makes it a variation of the run     all, but for exploring
 *
 * So "--threshold 0.5" is that plain cut even beside a run that retunes under a budget, while
 * "--tuner threshold" retunes as often as the run does, under the same budget.
 */
#include "shadow.h"

#include "base/memory.h"
#include "options/layer.h"
#include "options/values.h"
#include "policy_file.h"

#include <ctype.h>

/* Moves past one word, by a shell's rules of quoting. Nothing is expanded. */
static bool split_word(const char **line, weir_buffer *word, weir_error *error)
{
    const char *c = *line;
    char quote = 0;
    for (; *c && (quote || !isspace((unsigned char)*c)); c++) {
        if (*c == quote)
            quote = 0;
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        else if (*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\$`", c[1]))))
            weir_buffer_add_byte(word, *++c);
        else
            weir_buffer_add_byte(word, *c);
    }
    *line = c;
    return !quote || weir_fail(error, WEIR_BAD_USAGE, "a %c is not closed", quote);
}

static bool split(const char *line, weir_strings *words, weir_error *error)
{
    weir_buffer word = {0};
    bool good = true;
    while (good && *(line += strspn(line, " \t\n\v\f\r"))) {
        word.size = 0;
        good = split_word(&line, &word, error);
        weir_strings_add(words, weir_buffer_text(&word));
    }
    weir_buffer_free(&word);
    return good;
}

static bool check_own(const weir_options *shadow, weir_error *error)
{
    WEIR_EACH_OPTION (option)
        if (shadow->given[weir_option_id_of(option)].words.count && !(option->traits & LANE))
            return weir_fail(error, WEIR_BAD_USAGE,
                             "--%s is for the whole run, so a shadow cannot set it", option->name);
    if (shadow->operands.count || shadow->command_named)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "expected only options, such as --threshold 0.5; quote a value that "
                         "holds spaces");
    return true;
}

static bool has_costs(const weir_options *layer)
{
    return WEIR_GIVEN(layer, cost_fp) || WEIR_GIVEN(layer, cost_fn) || WEIR_GIVEN(layer, cost_tp) ||
           WEIR_GIVEN(layer, cost_tn);
}

/* What the shadow's own options, and its policy file, have settled. */
typedef struct {
    bool file;
    bool file_costs;
    bool rule;
    bool scale; /* it reads scores otherwise than the run */
    bool raw;
} own;

static bool inherits(const own *has, const weir_option_info *option)
{
    weir_option_id id = weir_option_id_of(option);
    if (id == WEIR_OPTION_explore || id == WEIR_OPTION_policy_file)
        return false;
    if (!(option->traits & LANE))
        return true;
    if (option->group == WEIR_GROUP_COSTS)
        return !has->file_costs;
    if (has->file)
        return id == WEIR_OPTION_score_field;
    if (id == WEIR_OPTION_threshold) /* costs alone cannot decide on raw scores */
        return !has->scale && (!has->rule || has->raw);
    return !has->rule || option->group == WEIR_GROUP_SCORES || option->group == WEIR_GROUP_RECORDS;
}

static void inherit(weir_options *shadow, const weir_options *run)
{
    weir_options_resolve(shadow);
    own has = {
        .file = shadow->policy,
        .file_costs =
            shadow->given[WEIR_OPTION_cost_fp].saved || shadow->given[WEIR_OPTION_cost_fn].saved,
        .rule = shadow->policy || has_costs(shadow) || WEIR_GIVEN(shadow, threshold),
        .scale = WEIR_GIVEN(shadow, score_kind) && shadow->score_kind != run->score_kind,
        .raw = run->score_kind == WEIR_SCORE_RAW,
    };
    /* A curve belongs to the scores that it was fitted on. */
    bool same_scores = !has.scale && !WEIR_GIVEN(shadow, score_field) &&
                       !WEIR_GIVEN(shadow, class_weight) && !WEIR_GIVEN(shadow, model_field);
    if (!has.rule && same_scores)
        shadow->policy = json_incref(run->policy);
    WEIR_EACH_OPTION (option)
        if (inherits(&has, option))
            weir_layer_inherit(shadow, run, weir_option_id_of(option));
    weir_layer_inherit_tables(shadow, run);
    shadow->command = run->command;
    weir_options_resolve(shadow);
}

weir_options *weir_shadow_options(const weir_options *run, const char *line, weir_error *error)
{
    weir_options *shadow = weir_alloc(1, sizeof *shadow);
    if (split(line, &shadow->arguments, error) &&
        weir_layer_read_arguments(shadow, shadow->arguments, error) && check_own(shadow, error) &&
        weir_policy_file_stack(shadow, error)) {
        inherit(shadow, run);
        return shadow;
    }
    weir_options_free(shadow);
    return NULL;
}
