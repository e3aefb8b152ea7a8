#include "format_json/escape.h"

#include <stdint.h>

static const char letters[] = "\"\\bfnrt/";
static const char meanings[] = "\"\\\b\f\n\r\t/";

static uint32_t code_unit(const char *hex)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++)
        unit = unit << 4 | (uint32_t)((hex[i] & 15) + (hex[i] > '9' ? 9 : 0));
    return unit;
}

static void add_character(uint32_t code, weir_buffer *out)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    weir_buffer_add_byte(out, (char)(leads[more] | code >> 6 * more));
    while (more--)
        weir_buffer_add_byte(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

/* Adds the character of the \u escape at `at`, and returns the escape's end. */
static const char *add_code(const char *at, const char *end, weir_buffer *out)
{
    uint32_t code = code_unit(at + 2);
    at += 6;
    if ((code & 0xfc00) == 0xd800 && at < end && at[0] == '\\' && at[1] == 'u') {
        uint32_t low = code_unit(at + 2);
        if ((low & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
            at += 6;
        }
    }
    add_character(code, out);
    return at;
}

void weir_json_unescape(weir_text escaped, weir_buffer *out)
{
    const char *end = escaped.data + escaped.size;
    for (const char *at = escaped.data; at < end;) {
        if (*at != '\\') {
            weir_buffer_add_byte(out, *at++);
        } else if (at[1] == 'u') {
            at = add_code(at, end, out);
        } else {
            weir_buffer_add_byte(out, meanings[strchr(letters, at[1]) - letters]);
            at += 2;
        }
    }
}

static void add_escape(char byte, weir_buffer *out)
{
    const char *meaning = byte ? strchr(meanings, byte) : NULL;
    if (meaning) {
        weir_buffer_add_byte(out, '\\');
        weir_buffer_add_byte(out, letters[meaning - meanings]);
    } else {
        weir_buffer_printf(out, "\\u%04x", (unsigned)byte);
    }
}

void weir_json_quote(weir_text text, weir_buffer *out)
{
    char *at = weir_buffer_reserve(out, text.size + 2);
    *at++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if ((unsigned char)byte >= ' ' && byte != '"' && byte != '\\') {
            *at++ = byte;
            continue;
        }
        out->size = (size_t)(at - out->data);
        add_escape(byte, out);
        at = weir_buffer_reserve(out, text.size - i);
    }
    *at++ = '"';
    out->size = (size_t)(at - out->data);
}
