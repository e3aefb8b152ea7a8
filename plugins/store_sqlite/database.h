/*
 * The SQLite file of a state folder. Every table is alike: numbered rows of bytes, each with a
 * checksum, since SQLite does not notice damage inside a value. One thread at a time may call.
 */
#pragma once

#include "base/buffer.h"

#include <jansson.h>
#include <stdint.h>

typedef enum {
    WEIR_TABLE_DOCUMENTS, /* by weir_document */
    WEIR_TABLE_SNAPSHOT,  /* the learner as it once was, in parts */
    WEIR_TABLE_BATCHES,   /* the ledger since then */
    WEIR_TABLE_POLICIES,  /* by version, as JSON */
    WEIR_TABLE_COMMANDS,  /* that the learner has not had yet, as JSON */
    WEIR_TABLES
} weir_table_name;

typedef enum {
    WEIR_DOCUMENT_MEANING, /* JSON */
    WEIR_DOCUMENT_HEAD,    /* JSON: a weir_head */
    WEIR_DOCUMENT_LANES    /* under which the batches were folded; see restore.h */
} weir_document;

typedef struct weir_database weir_database;

bool weir_database_exists(const char *folder);

/* Refuses a file that is not weir's or has another version, and changes nothing in it. */
weir_database *weir_database_open(const char *folder, weir_error *error);

/* Makes the file whole or not at all, with what `fill` puts in it. */
bool weir_database_create(const char *folder,
                          bool (*fill)(weir_database *database, void *context, weir_error *error),
                          void *context, weir_error *error);

/* Rolls back what is not committed. */
void weir_database_close(weir_database *database);

/* Does nothing inside a transaction. */
bool weir_database_begin(weir_database *database, weir_error *error);
bool weir_database_commit(weir_database *database, weir_error *error);
void weir_database_roll_back(weir_database *database);

bool weir_database_put(weir_database *database, weir_table_name table, int64_t number,
                       weir_text bytes, weir_error *error);
bool weir_database_put_json(weir_database *database, weir_table_name table, int64_t number,
                            const json_t *json, weir_error *error);

/* Replaces the contents of `out`. A row that is missing is damage. */
bool weir_database_get(weir_database *database, weir_table_name table, int64_t number,
                       weir_buffer *out, weir_error *error);
/* The caller frees the result. */
json_t *weir_database_get_json(weir_database *database, weir_table_name table, int64_t number,
                               weir_error *error);

/* Sets `*found` to the least number in the table from `first` on, or to -1. */
bool weir_database_next(weir_database *database, weir_table_name table, int64_t first,
                        int64_t *found, weir_error *error);

/* Sets `*found` to the greatest number in the table, or to -1. */
bool weir_database_last(weir_database *database, weir_table_name table, int64_t *found,
                        weir_error *error);

bool weir_database_drop_below(weir_database *database, weir_table_name table, int64_t number,
                              weir_error *error);

/* Fails, saying that the state is damaged and how. */
bool weir_database_damaged(const weir_database *database, const char *how, weir_error *error);
