#include "expr/token.h"

#include "base/number.h"

static bool starts_name(char c)
{
    unsigned char byte = (unsigned char)c, letter = byte | 0x20;
    return (letter >= 'a' && letter <= 'z') || c == '_' || byte >= 0x80;
}

static bool is_in_name(char c)
{
    return starts_name(c) || weir_is_digit(c);
}

/* Each of these returns `at` if there is nothing of its kind there. */

static const char *past_key(const char *at)
{
    if (*at == '`') {
        const char *closing = strchr(at + 1, '`');
        return closing ? closing + 1 : at;
    }
    while (is_in_name(*at))
        at++;
    return at;
}

static const char *past_inner_keys(const char *at)
{
    while (*at == '.' && past_key(at + 1) > at + 1)
        at = past_key(at + 1);
    return at;
}

static const char *past_index(const char *at)
{
    size_t digits = *at == '[' ? strspn(at + 1, "0123456789") : 0;
    return digits && at[digits + 1] == ']' ? at + digits + 2 : at;
}

static const char *past_number(const char *at)
{
    if (!weir_is_digit(at[*at == '.']))
        return at;
    do
        at++;
    while (is_in_name(*at) || *at == '.' || ((*at == '-' || *at == '+') && (at[-1] | 0x20) == 'e'));
    return at;
}

static weir_token token(weir_token_type type, const char *start, const char *end)
{
    return (weir_token){type, {start, (size_t)(end - start)}};
}

weir_token weir_token_at(const char *at)
{
    at += strspn(at, " \t\r\n");
    if (!*at)
        return token(TOKEN_END, at, at);
    if (past_number(at) > at)
        return token(TOKEN_NUMBER, at, past_number(at));
    if (past_key(at) > at)
        return token(TOKEN_NAME, at, past_inner_keys(past_key(at)));
    if (strchr("\"'`", *at)) {
        const char *closing = strchr(at + 1, *at);
        return closing ? token(TOKEN_STRING, at, closing + 1) : token(TOKEN_UNCLOSED, at, at + 1);
    }
    bool is_pair = (strchr("<>=!", *at) && at[1] == '=') || (*at == '?' && at[1] == '?');
    return token(TOKEN_SYMBOL, at, at + 1 + is_pair);
}

const char *weir_path_end(weir_token name)
{
    const char *at = name.text.data + name.text.size;
    while (past_index(at) > at)
        at = past_inner_keys(past_index(at));
    return at;
}
