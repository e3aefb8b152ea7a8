#include "policy_file.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/number.h"
#include "files.h"
#include "options/layer.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#define FORMAT "weir-policy"
#define VERSION 1
#define MAX_SIZE ((size_t)64 << 20)

static bool read_tables(weir_options *layer, json_t *tables, weir_error *error)
{
    const char *name, *key;
    json_t *table, *entry;
    if (!json_is_object(tables))
        return weir_fail(error, WEIR_BAD_USAGE, "\"tables\" is not an object");
    json_object_foreach(tables, name, table)
    {
        bool good = json_is_object(table);
        json_object_foreach(table, key, entry)
        {
            good = good && json_is_number(entry);
        }
        if (!good)
            return weir_fail(error, WEIR_BAD_USAGE, "table %s is not an object of numbers", name);
    }
    layer->tables = json_incref(tables);
    return true;
}

static bool read_option(weir_options *layer, const char *name, json_t *value, weir_error *error)
{
    if (strcmp(name, "tables") == 0)
        return read_tables(layer, value, error);
    const weir_option_info *option = weir_option_named(weir_text_of(name));
    if (!option || !(option->traits & SAVED))
        return weir_fail(error, WEIR_BAD_USAGE, "a policy file cannot set \"%.80s\"", name);
    char number[WEIR_NUMBER_SIZE];
    const char *word = json_string_value(value);
    if (json_is_number(value)) {
        weir_number_format(json_number_value(value), number);
        word = number;
    }
    if (!word)
        return weir_fail(error, WEIR_BAD_USAGE, "%s is neither a string nor a number", name);
    layer->given[weir_option_id_of(option)].saved = true;
    return weir_layer_give(layer, option, word, error) || weir_fail_in(error, "%s", name);
}

static bool read_document(weir_options *layer, json_t *document, weir_error *error)
{
    const char *format = json_string_value(json_object_get(document, "format"));
    if (!format || strcmp(format, FORMAT) != 0)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "not a policy file, which has \"format\": \"" FORMAT "\"");
    json_int_t version = json_integer_value(json_object_get(document, "version"));
    if (version > VERSION)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "written by a newer weir: its version is %lld, and this weir reads %d",
                         version, VERSION);
    json_t *options = json_object_get(document, "options"), *value;
    layer->policy = json_incref(json_object_get(document, "policy"));
    const char *lacking = version != VERSION               ? "version"
                          : !json_is_object(options)       ? "options"
                          : !json_is_object(layer->policy) ? "policy"
                                                           : NULL;
    if (lacking)
        return weir_fail(error, WEIR_BAD_USAGE, "damaged: \"%s\" is missing or wrong", lacking);
    const char *name;
    json_object_foreach(options, name, value)
    {
        if (!read_option(layer, name, value, error))
            return false;
    }
    return true;
}

static bool read_layer(weir_options *layer, weir_text text, weir_error *error)
{
    const weir_text mark = WEIR_TEXT("\xef\xbb\xbf");
    if (text.size >= mark.size && memcmp(text.data, mark.data, mark.size) == 0)
        text = (weir_text){text.data + mark.size, text.size - mark.size};
    json_error_t fault;
    json_t *document = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &fault);
    if (!document) {
        /* jansson quotes the input after " near", and this may be the wrong file, with secrets. */
        const char *quote = strstr(fault.text, " near '");
        return weir_fail(error, WEIR_BAD_USAGE, "damaged, or not a policy file: %.*s on line %d",
                         quote ? (int)(quote - fault.text) : JSON_ERROR_TEXT_LENGTH, fault.text,
                         fault.line);
    }
    bool good = read_document(layer, document, error);
    json_decref(document);
    return good;
}

static bool same_word(const weir_options *a, const weir_options *b, weir_option_id id)
{
    const char *one = weir_layer_word(a, id), *other = weir_layer_word(b, id);
    double x, y;
    if (!one || !other)
        return one == other;
    if (weir_number_parse(weir_text_of(one), &x) && weir_number_parse(weir_text_of(other), &y))
        return x == y;
    return (weir_option_table[id].type == WEIR_TYPE_CHOICE ? strcasecmp : strcmp)(one, other) == 0;
}

static bool refuse_change(const weir_options *file, weir_option_id id, weir_error *error)
{
    const char *name = weir_option_table[id].name, *word = weir_layer_word(file, id);
    if (!word)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "its policy was fitted without --%s, and would not apply with it", name);
    return weir_fail(error, WEIR_BAD_USAGE,
                     "its policy was fitted with --%s %s, and would be wrong with another", name,
                     word);
}

/* A table that the class weight may use, and that `options` have changed; or NULL. */
static const char *changed_weights(const weir_options *options, const weir_options *file)
{
    const char *weight = weir_layer_word(file, WEIR_OPTION_class_weight), *name;
    json_t *table;
    json_object_foreach(file->tables, name, table)
    {
        if (strstr(weight, name) && !json_equal(table, json_object_get(options->tables, name)))
            return name;
    }
    return NULL;
}

/* Fields may be renamed and costs changed, but a curve holds only on the scale it was fitted on. */
static bool check_meaning(const weir_options *options, const weir_options *file,
                          const weir_policy *policy, weir_error *error)
{
    if (!policy->rule_count)
        return true;
    if (!same_word(options, file, WEIR_OPTION_score_kind))
        return refuse_change(file, WEIR_OPTION_score_kind, error);
    if (!same_word(options, file, WEIR_OPTION_class_weight))
        return refuse_change(file, WEIR_OPTION_class_weight, error);
    if (WEIR_GIVEN(options, model_field) != WEIR_GIVEN(file, model_field))
        return refuse_change(file, WEIR_OPTION_model_field, error);
    const char *table = changed_weights(options, file);
    if (table)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "its policy was fitted with other class weights in the table %s", table);
    const weir_rule *pooled = weir_policy_rule(policy, 0, 0);
    if (pooled && isinf(pooled->floor) && WEIR_GIVEN(options, threshold) &&
        strcasecmp(weir_layer_word(options, WEIR_OPTION_threshold), "none") != 0 &&
        !same_word(options, file, WEIR_OPTION_threshold))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "its policy decides every event, so --threshold would not; drop one");
    return true;
}

static void warn_if_costs_are_idle(const weir_options *options, const weir_options *file,
                                   const weir_policy *policy)
{
    const weir_rule *pooled = weir_policy_rule(policy, 0, 0);
    bool cuts = pooled ? !isnan(pooled->cut) : options->given[WEIR_OPTION_threshold].saved;
    WEIR_EACH_OPTION (option)
        if (cuts && option->group == WEIR_GROUP_COSTS && WEIR_GIVEN(file, cost_fp) &&
            !same_word(options, file, weir_option_id_of(option)))
            weir_log(WEIR_LOG_WARNING,
                     "the policy file holds one fixed cut, so another --%s changes prices but no "
                     "decision",
                     option->name);
}

static bool stack(weir_options *options, const weir_options *file, weir_error *error)
{
    weir_policy *policy = weir_policy_from_json(file->policy, error);
    if (!policy) {
        error->status = WEIR_BAD_USAGE;
        return weir_fail_in(error, "damaged");
    }
    weir_layer_stack(options, file);
    options->policy = json_incref(file->policy);
    bool good = check_meaning(options, file, policy, error);
    warn_if_costs_are_idle(options, file, policy);
    weir_policy_free(policy);
    return good;
}

bool weir_policy_file_stack(weir_options *options, weir_error *error)
{
    const char *path = weir_layer_word(options, WEIR_OPTION_policy_file);
    if (!path)
        return true;
    weir_options *file = weir_alloc(1, sizeof *file);
    weir_buffer bytes = {0};
    bool good =
        weir_read_file(path, MAX_SIZE, &bytes, error) || weir_fail_in(error, "--policy-file");
    if (good && !(read_layer(file, weir_buffer_text(&bytes), error) && stack(options, file, error)))
        good = weir_fail_in(error, "--policy-file %s", path);
    weir_buffer_free(&bytes);
    weir_options_free(file);
    return good;
}

static bool save_options(const weir_options *options, json_t *saved, weir_error *error)
{
    WEIR_EACH_OPTION (option) {
        const weir_strings *words = &options->given[weir_option_id_of(option)].words;
        if (option->traits & SAVED && words->count &&
            json_object_set_new(saved, option->name, json_string(words->items[0])) != 0)
            return weir_fail(error, WEIR_BAD_USAGE, "--%s is not UTF-8, so it cannot be saved",
                             option->name);
    }
    if (options->tables)
        json_object_set(saved, "tables", options->tables);
    return true;
}

/* Indented, but with each point of a curve on one line. No string holds a bare line end. */
static bool write_readably(const char *path, const json_t *document, weir_error *error)
{
    char *text = weir_must(json_dumps(document, JSON_INDENT(2)));
    weir_buffer out = {0};
    for (const char *c = text; *c; c++) {
        const char *next = *c == '\n' ? c + 1 + strspn(c + 1, " ") : "";
        if (!weir_is_digit(*next) && *next != '-' && !(*next == ']' && weir_is_digit(c[-1]))) {
            weir_buffer_add_byte(&out, *c);
            continue;
        }
        if (c[-1] == ',')
            weir_buffer_add_byte(&out, ' ');
        c = next - 1;
    }
    weir_buffer_add_byte(&out, '\n');
    bool good = weir_replace_file(path, weir_buffer_text(&out), error);
    weir_buffer_free(&out);
    free(text);
    return good;
}

bool weir_policy_file_save(const char *path, const weir_options *options, const weir_policy *policy,
                           weir_error *error)
{
    json_t *saved = json_object();
    json_t *document = json_pack("{ss si so so}", "format", FORMAT, "version", VERSION, "options",
                                 saved, "policy", weir_policy_to_json(policy));
    bool good = save_options(options, saved, error) && write_readably(path, document, error);
    json_decref(document);
    return good;
}
