/* The YAML config. Each scalar is read as the text that it is, so `no` and `010` stay as typed. */
#include "base/memory.h"
#include "base/number.h"
#include "files.h"
#include "options/layer.h"

#include <math.h>
#include <yaml.h>

#define MAX_SIZE ((size_t)4 << 20)
#define MAX_DEPTH 8
#define MAX_ALIASES 64 /* with anchors */
#define MAX_ITEMS WEIR_MAX_REPEATS

typedef struct {
    weir_options *layer;
    yaml_document_t document;
    size_t line; /* of the fault, from 1 */
    weir_error *error;
} reader;

static yaml_node_t *node_at(reader *in, int index)
{
    yaml_node_t *node = yaml_document_get_node(&in->document, index);
    in->line = node->start_mark.line + 1;
    return node;
}

#define EACH_PAIR(pair, node)                                                                      \
    for (yaml_node_pair_t * (pair) = (node)->data.mapping.pairs.start;                             \
         (pair) < (node)->data.mapping.pairs.top; (pair)++)

static bool is_null(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    const char *text = (const char *)node->data.scalar.value;
    return !text[0] || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
}

/* The text of a node that must be a scalar, or NULL. */
static const char *text_of(reader *in, yaml_node_t *node)
{
    const char *fault = NULL;
    if (node->type != YAML_SCALAR_NODE)
        fault = node->type == YAML_MAPPING_NODE ? "expected one value, not a mapping"
                                                : "expected one value, not a list";
    else if (is_null(node))
        fault = "there is no value";
    else if (memchr(node->data.scalar.value, '\0', node->data.scalar.length))
        fault = "the value holds a NUL";
    if (fault) {
        weir_fail(in->error, WEIR_BAD_USAGE, "%s", fault);
        return NULL;
    }
    /* A block scalar ends in a line end that nobody meant. */
    char *text = (char *)node->data.scalar.value;
    while (node->data.scalar.length && text[node->data.scalar.length - 1] == '\n')
        text[--node->data.scalar.length] = '\0';
    return text;
}

/* The key of a pair, or NULL if `seen` has it already. Adds it, with its line, to `seen`. */
static const char *new_key(reader *in, const yaml_node_pair_t *pair, json_t *seen)
{
    const char *key = text_of(in, node_at(in, pair->key));
    const json_t *first = key ? json_object_get(seen, key) : NULL;
    if (first) {
        weir_fail(in->error, WEIR_BAD_USAGE, "\"%.*s\" was already set on line %lld",
                  (int)strcspn(key, "="), key, json_integer_value(first));
        return NULL;
    }
    if (key)
        json_object_set_new(seen, key, json_integer((json_int_t)in->line));
    return key;
}

typedef bool pair_reader(reader *in, const char *key, yaml_node_t *value, void *context);

static bool read_mapping(reader *in, yaml_node_t *node, const char *of, pair_reader *read,
                         void *context)
{
    if (is_null(node))
        return true;
    if (node->type != YAML_MAPPING_NODE)
        return weir_fail(in->error, WEIR_BAD_USAGE, "expected lines such as \"%s\"", of);
    json_t *seen = json_object();
    bool good = true;
    EACH_PAIR (pair, node) {
        const char *key = new_key(in, pair, seen);
        if (!(good = key &&
                     read(in, key, yaml_document_get_node(&in->document, pair->value), context)))
            break;
    }
    json_decref(seen);
    return good;
}

static bool read_entry(reader *in, const char *key, yaml_node_t *value, void *table)
{
    const char *text = text_of(in, value);
    double number;
    if (!text)
        return weir_fail_in(in->error, "%.80s", key);
    if (!weir_number_parse(weir_text_of(text), &number) || !isfinite(number))
        return weir_fail(in->error, WEIR_BAD_USAGE, "%.80s: \"%.80s\" is not a number such as 1.25",
                         key, text);
    json_object_set_new(table, key, json_real(number));
    return true;
}

static bool read_table(reader *in, const char *name, yaml_node_t *value, void *tables)
{
    json_t *table = json_object();
    json_object_set_new(tables, name, table);
    return read_mapping(in, value, "KEY: NUMBER", read_entry, table) ||
           weir_fail_in(in->error, "%.80s", name);
}

/* An item of a LIST that is written as a pair. */
static bool read_joined(reader *in, const char *key, yaml_node_t *value, void *context)
{
    const weir_option_info *option = *(const weir_option_info **)context;
    const char *text = text_of(in, value);
    if (!text)
        return false;
    weir_buffer word = {0};
    weir_buffer_printf(&word, "%s%c%s", key, option->joint, text);
    bool good = weir_layer_give(in->layer, option, weir_buffer_string(&word), in->error);
    weir_buffer_free(&word);
    return good;
}

/* One value of an option, or, if that is NULL, a source. */
static bool read_item(reader *in, const weir_option_info *option, yaml_node_t *node)
{
    if (option && option->joint && node->type == YAML_MAPPING_NODE)
        return read_mapping(in, node, "KEY: VALUE", read_joined, &option);
    const char *text = text_of(in, node);
    if (text && option)
        return weir_layer_give(in->layer, option, text, in->error);
    if (text)
        weir_strings_add(&in->layer->operands, weir_text_of(text));
    return text;
}

static bool read_items(reader *in, const weir_option_info *option, yaml_node_t *node)
{
    bool repeats = !option || option->type == WEIR_TYPE_LIST || option->traits & COMMAS;
    if (!repeats || node->type != YAML_SEQUENCE_NODE)
        return read_item(in, option, node);
    const int *item = node->data.sequence.items.start, *end = node->data.sequence.items.top;
    if (end - item > MAX_ITEMS)
        return weir_fail(in->error, WEIR_BAD_USAGE, "at most %d values are allowed", MAX_ITEMS);
    for (; item < end; item++)
        if (!read_item(in, option, node_at(in, *item)))
            return false;
    return true;
}

static bool refuse_unknown(reader *in, const char *key)
{
    weir_text shown = {key, strcspn(key, "=")};
    weir_guess guess = {.typed = weir_text_of(key + strspn(key, "-"))};
    weir_guess_offer(&guess, "sources");
    weir_guess_offer(&guess, "tables");
    WEIR_EACH_OPTION (option)
        if (!(option->traits & NOT_IN_CONFIG))
            weir_guess_offer(&guess, option->name);
    const weir_option_info *lettered = weir_option_lettered(guess.typed.data[0]);
    if (lettered && guess.typed.size == 1)
        guess.meant = lettered->name;
    if (guess.meant)
        return weir_fail(in->error, WEIR_BAD_USAGE, "unknown key \"%.*s\"; did you mean \"%s\"?",
                         WEIR_TEXT_ARGS(shown), guess.meant);
    return weir_fail(in->error, WEIR_BAD_USAGE, "unknown key \"%.*s\"; keys are the long options",
                     WEIR_TEXT_ARGS(shown));
}

static bool read_setting(reader *in, const char *key, yaml_node_t *value, void *unused)
{
    (void)unused;
    if (strcmp(key, "tables") == 0) {
        in->layer->tables = json_object();
        return read_mapping(in, value, "NAME: {KEY: NUMBER}", read_table, in->layer->tables) ||
               weir_fail_in(in->error, "tables");
    }
    const weir_option_info *option = weir_option_named(weir_text_of(key));
    if (!option && strcmp(key, "sources") != 0)
        return refuse_unknown(in, key);
    if (option && option->traits & NOT_IN_CONFIG)
        return weir_fail(in->error, WEIR_BAD_USAGE, "only the command line can give --%s", key);
    return read_items(in, option, value) || weir_fail_in(in->error, "%s", key);
}

/* libyaml's messages quote none of the input, so they show no secret. */
static bool refuse_yaml(reader *in, const yaml_parser_t *parser, weir_text text)
{
    /* Where its loader cannot copy a tag, libyaml fails without saying why. */
    if (parser->error == YAML_MEMORY_ERROR || parser->error == YAML_NO_ERROR)
        weir_must(NULL);
    if (parser->error == YAML_READER_ERROR) {
        in->line = 1;
        for (size_t i = 0; i < parser->problem_offset && i < text.size; i++)
            in->line += text.data[i] == '\n';
        return weir_fail(in->error, WEIR_BAD_USAGE, "%s; save the file as UTF-8 text",
                         parser->problem);
    }
    const char *hint = "; quote a value that holds \": \" or starts with a sign";
    if (memmem(text.data, text.size, "\n\t", 2) || text.data[0] == '\t')
        hint = "; indent with spaces, not tabs";
    in->line = parser->problem_mark.line + 1;
    if (parser->context && parser->context_mark.line < parser->problem_mark.line)
        return weir_fail(in->error, WEIR_BAD_USAGE, "not YAML: %s %s from line %zu%s",
                         parser->problem, parser->context, parser->context_mark.line + 1, hint);
    return weir_fail(in->error, WEIR_BAD_USAGE, "not YAML: %s%s", parser->problem, hint);
}

static void open_parser(yaml_parser_t *parser, weir_text text)
{
    if (!yaml_parser_initialize(parser))
        weir_must(NULL);
    yaml_parser_set_input_string(parser, (const unsigned char *)text.data, text.size);
}

typedef struct {
    int depth, aliases, documents;
} tally;

static bool count_event(tally *count, const yaml_event_t *event, weir_error *error)
{
    switch (event->type) {
    case YAML_SEQUENCE_START_EVENT:
        count->aliases += event->data.sequence_start.anchor != NULL;
        count->depth++;
        break;
    case YAML_MAPPING_START_EVENT:
        count->aliases += event->data.mapping_start.anchor != NULL;
        count->depth++;
        break;
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        count->depth--;
        break;
    case YAML_SCALAR_EVENT:
        count->aliases += event->data.scalar.anchor != NULL;
        if (!event->data.scalar.length && !count->depth)
            return true; /* an empty document, as after a closing "---" */
        break;
    case YAML_ALIAS_EVENT:
        count->aliases++;
        break;
    case YAML_DOCUMENT_START_EVENT:
        count->documents++;
        return true;
    default:
        return true;
    }
    if (count->documents > 1)
        return weir_fail(error, WEIR_BAD_USAGE, "a config is one document; remove the \"---\"");
    if (count->depth > MAX_DEPTH)
        return weir_fail(error, WEIR_BAD_USAGE, "nested more than %d deep", MAX_DEPTH);
    return count->aliases <= MAX_ALIASES ||
           weir_fail(error, WEIR_BAD_USAGE, "more than %d anchors and aliases", MAX_ALIASES);
}

/* Comes before loading, for which libyaml takes time by the square of depth and of anchors. */
static bool check_limits(reader *in, weir_text text)
{
    yaml_parser_t parser;
    open_parser(&parser, text);
    tally count = {0};
    bool good = true;
    for (bool ended = false; good && !ended;) {
        yaml_event_t event;
        good = yaml_parser_parse(&parser, &event) || refuse_yaml(in, &parser, text);
        if (good) {
            in->line = event.start_mark.line + 1;
            ended = event.type == YAML_STREAM_END_EVENT;
            good = count_event(&count, &event, in->error);
            yaml_event_delete(&event);
        }
    }
    yaml_parser_delete(&parser);
    return good;
}

static bool load(reader *in, weir_text text)
{
    yaml_parser_t parser;
    open_parser(&parser, text);
    bool good = yaml_parser_load(&parser, &in->document) || refuse_yaml(in, &parser, text);
    yaml_parser_delete(&parser);
    if (!good)
        return false;
    if (yaml_document_get_root_node(&in->document))
        good = read_mapping(in, node_at(in, 1), "cost-fp: 5", read_setting, NULL);
    yaml_document_delete(&in->document);
    return good;
}

bool weir_layer_read_config(weir_options *layer, const char *path, weir_error *error)
{
    reader in = {.layer = layer, .error = error};
    weir_buffer bytes = {0};
    bool good = weir_read_file(path, MAX_SIZE, &bytes, error) || weir_fail_in(error, "--config");
    weir_text text = weir_buffer_text(&bytes);
    if (good && !(check_limits(&in, text) && load(&in, text)))
        good = weir_fail_in(error, "%s, line %zu", path, in.line);
    weir_buffer_free(&bytes);
    return good;
}
