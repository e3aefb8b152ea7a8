/*
 * The fast way through JSON Lines. A window of whole lines, a few KiB, is turned into streams of
 * bits (base/bits.h), and the whole grammar is checked with logic on those streams: no branch
 * depends on a byte, so the order of keys and the lengths of values cost nothing. The same streams
 * show where each used key stands, and only those values are ever read as text.
 *
 *   window -> planes -> strings -> nesting  -> grammar, numbers, UTF-8 -> doubts
 *                                                 \-> keys -> places -> a batch of values
 *
 * The index never calls a line bad. It vouches for it or doubts it, and a doubted line goes to the
 * walk (walk.h), which has the last word and the messages. So the logic may doubt what is valid but
 * rare: a blank line, a key with an escape, -Infinity, a run of 64 digits, 16 levels. A broken line
 * can upset the quotes and brackets of those after it, so the window ends there.
 *
 * The price is a second reader to keep in step with the walk; the tests hold both to jansson.
 */
#pragma once

#include "base/simd.h"
#include "format_json/walk.h"

#define WEIR_JSON_WINDOW ((size_t)63 << 10) /* at most: a place has 16 bits */

#define WEIR_JSON_DEPTH_BITS 4

/*
 * A bit for each byte of a window. The spare words let a stream be read a little past its end, and
 * start each 19 cache lines on from the last, so that they do not crowd into the same sets.
 */
typedef uint64_t weir_json_stream[WEIR_JSON_WINDOW / 64 + 168];

/* Places in a window, in order, and then WEIR_NO_PLACE. */
typedef uint16_t weir_json_places[WEIR_JSON_WINDOW + 64];

/* From an object's opening brace to a place that is past its keys and before any other's. */
typedef struct {
    uint16_t start, end;
} weir_json_span;

/* The search for one key, or for the start that weir's own keys share. */
typedef struct {
    weir_key *key;            /* NULL for the shared start */
    weir_buffer text;         /* with its closing quote, if it is a whole key */
    uint64_t head, head_mask; /* the first word of `text` */
    uint64_t depth;           /* 1 for a key of the record itself */
    int slot;                 /* if it is one field's key and nothing more; or WEIR_NO_SLOT */

    uint16_t *places;      /* where it may start */
    const uint16_t *next;  /* the first of them that no batch has passed */
    weir_json_span *spans; /* its value in each line of the batch, if its children have probes */
    const weir_json_span *within; /* its parent's `spans`; NULL at depth 1 */
} weir_json_probe;

typedef struct {
    _Alignas(64) weir_json_stream planes[8];
    weir_json_stream quote; /* without the escaped ones */
    weir_json_stream backslash;
    weir_json_stream string; /* from an opening quote up to the closing one */
    weir_json_stream digit;
    weir_json_stream newline;
    weir_json_stream space;
    weir_json_stream comma; /* this and the next three: outside strings */
    weir_json_stream colon;
    weir_json_stream bracket; /* square or curly */
    weir_json_stream scalar;  /* any other byte: a part of a number or a word, if it is valid */
    weir_json_stream opening; /* the first token of each line */
    weir_json_stream depth[WEIR_JSON_DEPTH_BITS]; /* a bracket counts as inside itself */
    weir_json_stream array;                       /* where the innermost open value is an array */
    weir_json_stream start;                       /* the first byte of each scalar */
    weir_json_stream key_end;                     /* the closing quote */
    /* The byte after a key's opening quote: at any depth in the first, and then by depth. */
    weir_json_stream keys[1 << WEIR_JSON_DEPTH_BITS];
    weir_json_stream doubt;
    weir_json_stream scratch;

    weir_json_places line_ends, doubts, listed;
} weir_json_streams;

typedef struct {
    /* The batch: lines that the index vouches for, with their values. */
    const char *next; /* the line to scan next, or NULL if the window is spent */
    size_t count;
    const uint16_t *line_end; /* of the batch's first line */
    weir_value *rows;         /* the caller's */
    size_t width;             /* of a row */
    bool has_notes[WEIR_STRETCH];

    /* The window. */
    const char *text;
    size_t size;
    size_t lines;
    bool nested;            /* some record has an object or an array in it */
    const uint16_t *doubt;  /* the first that no line has passed */
    weir_json_probe **live; /* those with a place in it, and then NULL */
    size_t reach;           /* the size to try for the next */

    weir_json_streams *streams;
    weir_json_probe *probes; /* parents first */
    size_t probe_count;
    uint64_t deepest;      /* of the probes */
    uint64_t aliased;      /* the slots that more than one key can fill */
    weir_json_finds finds; /* of the batch, or of a line that is walked between batches */
} weir_json_index;

void weir_json_index_init(weir_json_index *index, weir_key *keys, size_t slots);
void weir_json_index_free(weir_json_index *index);

/* Makes the next batch, which is empty if the line at the cursor is one for the walk. */
typedef void weir_json_fill(weir_json_index *index, const weir_cursor *cursor);
weir_json_fill weir_json_fill_portable, weir_json_fill_neon, weir_json_fill_avx2,
    weir_json_fill_avx512;

/* Moves past lines whose places the probes have passed. */
void weir_json_index_pass(weir_json_index *index, size_t lines);

/* Moves past the line for which the batch was empty. `usable` is the walk's verdict. */
void weir_json_index_skip(weir_json_index *index, bool usable);

/* The steps of a fill that are the same on every path. */

/* Chooses the window at the cursor. Fails if the first line has no end, or is too long for one. */
bool weir_json_index_frame(weir_json_index *index, const weir_cursor *cursor);

/* Takes the lines before the next doubt, with every value absent. */
void weir_json_index_start_batch(weir_json_index *index);

/* Ends the batch before a line in which a key stands twice, so that the walk reports it. */
void weir_json_index_give_up(weir_json_index *index, size_t line);

/* Takes any kind of value, at `place` in a line of the batch. */
void weir_json_index_take(weir_json_index *index, const weir_json_probe *probe, size_t line,
                          size_t place);
