/* The ledger is a log of these. All that weir knows beyond its options is a fold over them. */
#pragma once

#include "policy/event.h"
#include "record/label.h"

#define WEIR_NAME_SIZE 64

/* The time of a label from a file without times: it applies right after its event, however late. */
#define WEIR_WITH_ITS_EVENT (WEIR_NO_TIME + 1)

typedef enum {
    WEIR_ENTRY_EVENT,     /* an event was decided in `lane`; its shadows' entries follow lane 0's */
    WEIR_ENTRY_LABEL,     /* a label became known at `time`; it is for every lane */
    WEIR_ENTRY_ERROR,     /* a record could not be used */
    WEIR_ENTRY_SEGMENT,   /* the segment `id` has this name; comes before its events, and again */
    WEIR_ENTRY_MODEL,     /* likewise, for a model */
    WEIR_ENTRY_WATERMARK, /* sources may still bring what is newer than `time`; see clock.h */
    WEIR_ENTRY_TICK,      /* it is `time`, for a stream that has no times of its own */
    WEIR_ENTRY_COMMAND    /* an operator's `command`, with a policy's `version` for a pin */
} weir_entry_kind;

typedef enum {
    WEIR_PIN,
    WEIR_FREEZE,
    WEIR_RESUME
} weir_command;

/* What a kind does not use is zero. */
typedef struct {
    uint64_t id;
    weir_time time; /* WEIR_NO_TIME means "at the clock" */
    union {
        struct {
            double base;
            weir_costs costs;
            uint64_t segment;
            uint64_t model;
            float propensity; /* of `side` */
            uint32_t version; /* of the policy */
        };
        char name[WEIR_NAME_SIZE]; /* UTF-8, ending in a NUL */
    };
    uint8_t kind; /* weir_entry_kind */
    uint8_t lane;
    uint8_t decision; /* weir_decision: the lane's own, which is priced */
    uint8_t side;     /* weir_decision: what was really done, on which its label depends */
    uint8_t label;    /* weir_label; an event may bring its own */
    uint8_t command;  /* weir_command */
} weir_entry;
