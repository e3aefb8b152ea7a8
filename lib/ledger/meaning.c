#include "ledger/meaning.h"

#include "base/memory.h"

#include <stdlib.h>

static char *show(const json_t *value)
{
    if (!value || json_is_null(value))
        return weir_strdup("unset");
    return weir_must(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT));
}

static bool option_agrees(const char *option, const json_t *stored, const json_t *given,
                          weir_error *error)
{
    const json_t *was = json_object_get(stored, option);
    const json_t *is = json_object_get(given, option);
    if (json_equal(was ? was : json_null(), is ? is : json_null()))
        return true;
    char *before = show(was);
    char *now = show(is);
    weir_fail(error, WEIR_BAD_USAGE, "it was written with --%s %s, which is now %s", option, before,
              now);
    free(before);
    free(now);
    return false;
}

bool weir_meaning_agrees(const json_t *stored, const json_t *given, weir_error *error)
{
    const json_t *both[] = {given, stored};
    for (size_t i = 0; i < WEIR_COUNT(both); i++) {
        const char *option = NULL;
        json_t *value = NULL;
        json_object_foreach((json_t *)both[i], option, value)
        {
            if (!option_agrees(option, stored, given, error))
                return false;
        }
    }
    return true;
}
