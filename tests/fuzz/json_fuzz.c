/* JSON Lines through the whole filter. jansson judges an input of one line, and all output. */
#include "rig.h"

/* Where weir accepts more than jansson on purpose. */
static bool is_beyond_jansson(const json_error_t *why)
{
    enum json_error_code code = json_error_code(why);
    return code == json_error_numeric_overflow || code == json_error_null_byte_in_key ||
           strstr(why->text, "NaN") || strstr(why->text, "Infinity") ||
           strstr(why->text, "near '-'") || strstr(why->text, "invalid Unicode");
}

static json_t *load(weir_text text, size_t flags, json_error_t *why)
{
    return json_loadb(text.data, text.size, flags | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, why);
}

static void check_each_line_parses(weir_text out)
{
    while (out.size) {
        size_t size = (size_t)((const char *)memchr(out.data, '\n', out.size) - out.data) + 1;
        json_error_t why;
        json_t *record = load((weir_text){out.data, size}, 0, &why);
        CLAIM(record ? json_object_get(record, "decision") != NULL : is_beyond_jansson(&why));
        json_decref(record);
        out = (weir_text){out.data + size, out.size - size};
    }
}

static void check_record(weir_text line, weir_text out)
{
    json_error_t why;
    json_t *given = load(line, JSON_REJECT_DUPLICATES, &why);
    json_t *written = load(out, 0, NULL);
    const json_t *score = json_object_get(given, "score");
    double number = json_number_value(score);
    if (json_is_number(score) && number >= 0 && number <= 1)
        CLAIM(json_number_value(json_object_get(written, "weir_probability")) == number);
    else if (!given && json_error_code(&why) != json_error_duplicate_key &&
             !is_beyond_jansson(&why))
        CLAIM(json_object_get(written, "weir_raw") != NULL);
    json_decref(given);
    json_decref(written);
}

static size_t count_openers(weir_text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '[' || text.data[i] == '{';
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_text input = {(const char *)data, size};
    weir_buffer out = {0};
    weir_status status = rig_exercise("json", input, &out);
    check_each_line_parses(weir_buffer_text(&out));
    /* jansson skips a NUL that follows a number, and nests deeper than weir. */
    if (status != WEIR_BAD_USAGE && size && data[0] == '{' && !memchr(data, '\n', size) &&
        !memchr(data, '\0', size) && count_openers(input) < WEIR_MAX_NESTING)
        check_record(input, weir_buffer_text(&out));
    weir_buffer_free(&out);
    return 0;
}
