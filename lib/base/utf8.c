#include "base/utf8.h"

#define REPLACEMENT WEIR_TEXT("\xef\xbf\xbd")

size_t weir_utf8_length(weir_text text)
{
    if (text.size == 0)
        return 0;
    const unsigned char *bytes = (const unsigned char *)text.data;
    unsigned lead = bytes[0];
    if (lead < 0x80)
        return 1;
    size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || length > text.size)
        return 0;

    /* The second byte's range rules out overlong forms, surrogates and all past U+10FFFF. */
    unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < least || bytes[1] > most)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

/* Takes a character off `text`, or a bad byte, for which it gives U+FFFD. */
static weir_text take(weir_text *text)
{
    size_t length = weir_utf8_length(*text);
    weir_text character = length ? (weir_text){text->data, length} : REPLACEMENT;
    length += !length;
    *text = (weir_text){text->data + length, text->size - length};
    return character;
}

void weir_utf8_mend(weir_text text, size_t limit, weir_buffer *out)
{
    while (text.size) {
        weir_text character = take(&text);
        if (character.size > limit)
            return;
        limit -= character.size;
        weir_buffer_add(out, character);
    }
}

const char *weir_utf8_excerpt(weir_text text, char out[WEIR_EXCERPT_SIZE])
{
    const size_t longest_character = 4;
    char *at = out;
    while (text.size && at + longest_character + sizeof "..." <= out + WEIR_EXCERPT_SIZE) {
        weir_text character = take(&text);
        if (character.data[0] == '\0')
            character = REPLACEMENT;
        at = mempcpy(at, character.data, character.size);
    }
    stpcpy(at, text.size ? "..." : "");
    return out;
}
