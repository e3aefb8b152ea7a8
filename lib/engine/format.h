/*
 * The interface of a format plugin. A format has two kinds of state:
 *
 *   cutter   one for a run of inputs. It sees the bytes in order and cuts them into pieces of
 *            whole records, as cheaply as it can, since only one thread at a time may cut.
 *   scanner  one for each thread. It validates a piece's records, extracts the used fields, and
 *            writes the records out again.
 *
 * WEIR_PADDING bytes of any value can be read past the end of all bytes that a format is given.
 * How bytes are split into reads never changes the records, faults or output that they yield.
 */
#pragma once

#include "base/buffer.h"
#include "policy/event.h"
#include "record/fields.h"
#include "record/value.h"

#define WEIR_MAX_RECORD ((size_t)16 << 20)
#define WEIR_MAX_NESTING 256

/* What weir can add to a record, in the order in which it is added. */
typedef enum {
    WEIR_NOTE_DECISION,
    WEIR_NOTE_PROBABILITY,
    WEIR_NOTE_THRESHOLD,
    WEIR_NOTE_COST_FLAG,
    WEIR_NOTE_COST_PASS,
    WEIR_NOTE_POLICY,
    WEIR_NOTE_REASON,
    WEIR_NOTE_PROPENSITY,
    WEIR_NOTE_ERROR,
    WEIR_NOTE_RAW,
    WEIR_NOTE_COUNT
} weir_note;

extern const char *const weir_decision_names[3];

/* What a run reads from records and adds to them. It outlives the cutters and scanners. */
typedef struct {
    weir_fields fields;
    int key_slot;           /* the field by which a header row is known: the score, or the id */
    const char *key_option; /* the option that names it, for messages */
    /* A bit for each field that a table's first row is to show unspoilt by a spreadsheet. */
    uint64_t time_slots;
    uint64_t id_slots;
    const char *note_keys[WEIR_NOTE_COUNT];
    unsigned notes; /* a bit for each note that every decided event gets; 0 if none is written */
    bool explain;   /* a format with fixed columns has one for WEIR_NOTE_ERROR too */
} weir_shape;

typedef enum {
    WEIR_CUT_MORE,    /* nothing whole yet: call again with these bytes and more */
    WEIR_CUT_RECORDS, /* whole records */
    WEIR_CUT_HEADING, /* a header row, and what came before it */
    WEIR_CUT_SKIP,    /* bytes that are no record: a BOM, the rest of a record that was too long */
    WEIR_CUT_BROKEN,  /* one record that cannot be scanned, or its start; the error says why */
    WEIR_CUT_REFUSED  /* the input cannot be read at all; the error says what it is */
} weir_cut;

typedef struct {
    weir_text bytes;    /* a prefix of what the cutter was shown */
    uint64_t lines;     /* line ends in a piece that is not WEIR_CUT_RECORDS */
    const void *layout; /* the format's own, such as the columns; lives as long as the cutter */
} weir_piece;

/* A scanner's place in a piece. */
typedef struct {
    const char *next;
    const char *end;
    uint64_t lines; /* line ends passed */
} weir_cursor;

typedef struct {
    weir_text bytes; /* without its line end */
    uint32_t line;   /* the cursor's `lines` where it starts */
    uint32_t form;   /* the format's own: what `write` needs to know of it */
} weir_record;

typedef enum {
    WEIR_SCAN_END,      /* only blank lines were left */
    WEIR_SCAN_RECORD,   /* every slot has its value */
    WEIR_SCAN_UNUSABLE, /* it parses and can take notes, but a used key stands twice, say */
    WEIR_SCAN_BROKEN    /* it does not parse */
} weir_scan;

#define WEIR_STRETCH 128

/* Records that follow one another, each of which `scan` would have called WEIR_SCAN_RECORD. */
typedef struct {
    size_t count;
    size_t width; /* how many fields there are */
    weir_record records[WEIR_STRETCH];
    weir_value values[]; /* `width` for each record */
} weir_stretch;

/* Release with free(). */
weir_stretch *weir_stretch_new(const weir_shape *shape);

/* How to write one record. */
typedef struct {
    bool untouched;  /* as it came, with no notes */
    bool broken;     /* the notes alone, as a record of their own */
    bool as_message; /* whole in itself and with no line end, rather than as part of a stream */
    weir_decision decision;
    /* NULL for the decision alone; or WEIR_NOTE_COUNT values, of which the absent are left out. */
    const weir_value *notes;
} weir_writing;

/* A bit for each note that the record gets. */
static inline unsigned weir_notes_of(const weir_writing *how)
{
    unsigned notes = 1U << WEIR_NOTE_DECISION;
    for (weir_note note = 0; how->notes && note < WEIR_NOTE_COUNT; note++)
        notes |= (unsigned)(how->notes[note].type != WEIR_ABSENT) << note;
    return notes;
}

typedef struct {
    const char *name;
    const char *extensions; /* such as ".jsonl .ndjson" */
    bool has_lines;         /* a place is a line, not a byte offset */

    void *(*cutter_new)(const weir_shape *shape);
    void (*cutter_free)(void *cutter);
    /* The next bytes are the start of another input. */
    void (*cutter_restart)(void *cutter);
    /*
     * `unread` is never empty; `last` says that no more will come, and rules out WEIR_CUT_MORE.
     * It takes all the whole records there are, and does not look at a byte anew on each call.
     */
    weir_cut (*cut)(void *cutter, weir_text unread, bool last, weir_piece *piece,
                    weir_error *error);

    void *(*scanner_new)(const weir_shape *shape);
    void (*scanner_free)(void *scanner);
    /* Comes before any other call about this piece, which for messages is empty. May be NULL. */
    void (*enter)(void *scanner, const weir_piece *piece);
    /*
     * Scans as many records as it can at once. It takes none if the next is out of the ordinary,
     * and only then is `scan` called, once.
     */
    void (*scan_stretch)(void *scanner, weir_cursor *cursor, weir_stretch *stretch);
    /* Scans the next record. `values` has a slot for each field. */
    weir_scan (*scan)(void *scanner, weir_cursor *cursor, weir_record *record, weir_value *values,
                      weir_error *error);
    /* Scans a message that holds one record. */
    weir_scan (*scan_message)(void *scanner, weir_text message, weir_record *record,
                              weir_value *values, weir_error *error);
    /* Lists a record's fields, with commas between, for a user who named a wrong one. */
    void (*list_fields)(void *scanner, const weir_record *record, weir_buffer *out);

    /* Adds what a stream starts with, if anything. May be NULL. */
    void (*write_heading)(void *scanner, bool untouched, weir_buffer *out);
    /* Adds a record of the piece or the messages last scanned. A note replaces its namesake. */
    void (*write)(void *scanner, const weir_record *record, const weir_writing *how,
                  weir_buffer *out);
} weir_format;
