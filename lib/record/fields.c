#include "record/fields.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

#include <stdlib.h>

#define LONGEST_PATH 1024
#define LONGEST_INDEX 9 /* digits */

/* Each reader returns the place after what it read, or NULL. */

static const char *read_key(const char *at, weir_step *step)
{
    bool quoted = *at == '`';
    size_t size = strcspn(at + quoted, quoted ? "`" : ".[]");
    *step = (weir_step){.key = {at + quoted, size}};
    if (!quoted)
        return size ? at + size : NULL;
    return at[size + 1] == '`' ? at + size + 2 : NULL;
}

static const char *read_index(const char *at, weir_step *step)
{
    *step = (weir_step){0};
    size_t size = 0;
    for (; size < LONGEST_INDEX && weir_is_digit(at[size]); size++)
        step->index = step->index * 10 + (size_t)(at[size] - '0');
    return size && at[size] == ']' ? at + size + 1 : NULL;
}

/* The keys point into the name. */
static bool read_steps(weir_field *field)
{
    const char *at = read_key(field->name, &field->steps[0]);
    for (field->depth = 1; at && *at; field->depth++) {
        weir_step *step = &field->steps[field->depth];
        at = *at == '.' ? read_key(at + 1, step) : *at == '[' ? read_index(at + 1, step) : NULL;
    }
    return at != NULL;
}

static bool same_steps(const weir_field *a, const weir_field *b)
{
    if (a->depth != b->depth)
        return false;
    for (size_t i = 0; i < a->depth; i++) {
        weir_step x = a->steps[i];
        weir_step y = b->steps[i];
        bool same = x.key.data ? y.key.data && weir_text_equal(x.key, y.key)
                               : !y.key.data && x.index == y.index;
        if (!same)
            return false;
    }
    return true;
}

static void free_field(weir_field *field)
{
    free(field->name);
    free(field->steps);
}

/* The caller frees the field, whatever the result. */
static bool make_field(weir_text path, weir_field *field, weir_error *error)
{
    char shown[WEIR_EXCERPT_SIZE];
    if (path.size == 0)
        return weir_fail(error, WEIR_BAD_USAGE, "a field's name is empty");
    if (path.size > LONGEST_PATH)
        return weir_fail(error, WEIR_BAD_USAGE, "the field \"%s\" has a name of over %d bytes",
                         weir_utf8_excerpt(path, shown), LONGEST_PATH);
    field->name = weir_must(strndup(path.data, path.size));
    field->steps = weir_alloc(path.size / 2 + 1, sizeof *field->steps);
    if (read_steps(field))
        return true;
    field->steps[0] = (weir_step){.key = weir_text_of(field->name)};
    field->depth = 1;
    if (!strchr(field->name, '`'))
        return true;
    return weir_fail(error, WEIR_BAD_USAGE,
                     "in the field \"%s\", backquotes must enclose a whole key, as in model.`v1.2`",
                     weir_utf8_excerpt(path, shown));
}

bool weir_fields_add(weir_fields *fields, weir_text path, bool numeric, int *slot,
                     weir_error *error)
{
    weir_field field = {0};
    if (!make_field(path, &field, error)) {
        free_field(&field);
        return false;
    }
    size_t at = 0;
    while (at < fields->count && !same_steps(&fields->items[at], &field))
        at++;
    if (at == fields->count && at < WEIR_MAX_FIELDS)
        fields->items[fields->count++] = field;
    else
        free_field(&field);
    if (at == WEIR_MAX_FIELDS)
        return weir_fail(error, WEIR_BAD_USAGE, "a run can use at most %d fields", WEIR_MAX_FIELDS);
    fields->items[at].numeric |= numeric;
    *slot = (int)at;
    return true;
}

void weir_fields_free(weir_fields *fields)
{
    for (size_t i = 0; i < fields->count; i++)
        free_field(&fields->items[i]);
    *fields = (weir_fields){0};
}
