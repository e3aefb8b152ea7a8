/*
 * A line end never stands inside a JSON string, so cutting is a search for the last one.
 *
 * Only the opening of an input takes thought. A JSON array or a pretty-printed object deserves one
 * message, not an error for each line, yet its first line looks like any truncated record. So a
 * first line that is an array, or valid so far but unfinished, waits for up to two more; any other
 * goes through at once. The verdict rests on whole lines, and never on how the bytes arrived.
 */
#include "format_json/cut.h"

#include "base/memory.h"
#include "format_json/walk.h"

#define OPENING_LINES 3
#define OPENING_SIZE ((size_t)64 << 10)
#define LONGEST_TOKEN 9 /* "-Infinity": a fault this near a cut may be the cut's doing */

typedef enum {
    UNDECIDED,
    LINES,
    ARRAY,
    PRETTY
} opening;

typedef struct {
    bool past_bom;
    opening opening;
    int lines;       /* of the opening that were judged, without the blank ones */
    size_t judged;   /* their bytes, with the blank ones */
    size_t searched; /* unread bytes that need no new search for a line end */
    bool skipping;   /* the rest of a line that was too long */
} json_cutter;

void *weir_json_cutter_new(const weir_shape *shape)
{
    (void)shape;
    return weir_alloc(1, sizeof(json_cutter));
}

void weir_json_cutter_restart(void *state)
{
    *(json_cutter *)state = (json_cutter){0};
}

void weir_json_too_long(weir_error *error)
{
    weir_fail(error, WEIR_BAD_RECORD, "the record is longer than the limit of %zu MiB",
              WEIR_MAX_RECORD >> 20);
}

/* Whether a line is a whole object that is not plainly an item of an array begun above it. */
static bool is_ordinary(const char *line, const char *end, int nth)
{
    if (nth == OPENING_LINES) {
        const char *before = line - 1;
        while (weir_json_is_space(*before))
            before--;
        if (*before == ',' || *before == '[')
            return false;
    }
    weir_json_walk walk = {.end = end};
    const char *after = *line == '{' ? weir_json_walk_value(&walk, line, NULL, 0) : NULL;
    return after && weir_json_skip_space(after, end) == end;
}

/* Judges the text from `start` to `end`, whose `nth` and last line starts at `line`. */
static opening judge(const char *start, const char *line, const char *end, int nth, bool cut_short)
{
    start = weir_json_skip_space(start, end);
    if (*start != '[' && (*start != '{' || (nth == 1 && cut_short) || is_ordinary(line, end, nth)))
        return LINES;
    opening document = *start == '[' ? ARRAY : PRETTY;
    weir_json_walk walk = {.end = end};
    const char *after = weir_json_walk_value(&walk, start, NULL, 0);
    if (!after) {
        if (end - walk.fault_at > (cut_short ? LONGEST_TOKEN : 0))
            return LINES;
        return cut_short || nth == OPENING_LINES ? document : UNDECIDED;
    }
    if (nth == 1)
        return document == ARRAY && weir_json_skip_space(after, end) == end ? UNDECIDED : LINES;
    if (after > line)
        return document;
    /* An array that had the first line to itself is a stray, unless batches of records go on. */
    return *line == '[' && *weir_json_skip_space(start + 1, end) == '{' ? ARRAY : LINES;
}

/* At the end of the input, only an array that is all of it is left to refuse. */
static opening judge_at_end(const char *start, const char *end)
{
    weir_json_walk walk = {.end = end};
    return weir_json_walk_value(&walk, weir_json_skip_space(start, end), NULL, 0) ? ARRAY : LINES;
}

/* Judges each line that is newly whole. Returns the size of a blank first line, or else 0. */
static size_t read_opening(json_cutter *cutter, weir_text unread, bool last)
{
    bool full = unread.size > OPENING_SIZE;
    const char *limit = unread.data + (full ? OPENING_SIZE : unread.size);
    while (cutter->opening == UNDECIDED) {
        const char *line = unread.data + cutter->judged;
        const char *from = unread.data + cutter->searched;
        const char *newline = memchr(from, '\n', (size_t)(limit - from));
        const char *end = newline ? newline + 1 : limit;
        cutter->searched = (size_t)(end - unread.data);
        if (!newline && !full && !last)
            return 0;
        if (weir_json_skip_space(line, end) < end)
            cutter->opening = judge(unread.data, line, end, ++cutter->lines, !newline && full);
        else if (newline && cutter->lines == 0)
            return cutter->searched;
        if (!newline && cutter->opening == UNDECIDED)
            cutter->opening = judge_at_end(unread.data, end);
        cutter->judged = cutter->searched;
    }
    cutter->searched = 0;
    return 0;
}

static weir_cut refuse(opening found, weir_error *error)
{
    if (found == ARRAY)
        weir_fail(error, WEIR_BAD_USAGE,
                  "this is a JSON array, but weir reads JSON Lines, one object on each line; "
                  "convert it with: jq -c '.[]' FILE | weir ...");
    else
        weir_fail(error, WEIR_BAD_USAGE,
                  "this is pretty-printed JSON, but weir reads JSON Lines, one object on each "
                  "line; convert it with: jq -c . FILE | weir ...");
    return WEIR_CUT_REFUSED;
}

static weir_cut give(json_cutter *cutter, weir_cut kind, size_t size, weir_piece *piece)
{
    cutter->searched = 0;
    piece->bytes.size = size;
    piece->lines = kind == WEIR_CUT_SKIP && piece->bytes.data[size - 1] == '\n';
    return kind;
}

static weir_cut cut_lines(json_cutter *cutter, weir_text unread, bool last, weir_piece *piece,
                          weir_error *error)
{
    if (cutter->skipping) {
        const char *newline = memchr(unread.data, '\n', unread.size);
        cutter->skipping = !newline;
        return give(cutter, WEIR_CUT_SKIP,
                    newline ? (size_t)(newline + 1 - unread.data) : unread.size, piece);
    }
    if (last)
        return give(cutter, WEIR_CUT_RECORDS, unread.size, piece);
    const char *newline =
        memrchr(unread.data + cutter->searched, '\n', unread.size - cutter->searched);
    if (newline)
        return give(cutter, WEIR_CUT_RECORDS, (size_t)(newline + 1 - unread.data), piece);
    if (unread.size > WEIR_MAX_RECORD + 1) { /* one more byte could be the CR of a line end */
        cutter->skipping = true;
        weir_json_too_long(error);
        return give(cutter, WEIR_CUT_BROKEN, WEIR_MAX_RECORD, piece);
    }
    cutter->searched = unread.size;
    return WEIR_CUT_MORE;
}

weir_cut weir_json_cut(void *state, weir_text unread, bool last, weir_piece *piece,
                       weir_error *error)
{
    json_cutter *cutter = state;
    *piece = (weir_piece){.bytes = {unread.data, 0}};
    if (!cutter->past_bom) {
        weir_text bom = WEIR_JSON_BOM;
        bool alike =
            !memcmp(unread.data, bom.data, unread.size < bom.size ? unread.size : bom.size);
        if (alike && unread.size < bom.size && !last)
            return WEIR_CUT_MORE;
        cutter->past_bom = true;
        if (alike && unread.size >= bom.size)
            return give(cutter, WEIR_CUT_SKIP, bom.size, piece);
    }
    size_t blank = cutter->opening == UNDECIDED ? read_opening(cutter, unread, last) : 0;
    if (blank)
        return give(cutter, WEIR_CUT_SKIP, blank, piece);
    if (cutter->opening == UNDECIDED)
        return WEIR_CUT_MORE;
    if (cutter->opening != LINES)
        return refuse(cutter->opening, error);
    return cut_lines(cutter, unread, last, piece, error);
}
