#include "store_sqlite/database.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#define FILE_NAME "ledger.db"
#define APPLICATION_ID 0x77656972 /* "weir" */
#define FORMAT_VERSION 1          /* of the tables, and of the snapshot and documents in them */
#define PATIENCE_MS 60000         /* for another process to let go of the file */

/*
 * A write-ahead log would write every batch twice. A rollback journal writes it once, since pages
 * that were free are not journalled; the price is that `weir policy` waits for a commit to end.
 */
#define SETTINGS                                                                                   \
    "PRAGMA page_size = 16384; PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;"         \
    "PRAGMA secure_delete = OFF; PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON"

static const char *const table_names[WEIR_TABLES] = {"documents", "snapshot", "batches", "policies",
                                                     "commands"};

typedef enum {
    PUT,
    GET,
    NEXT,
    LAST,
    DROP,
    QUERIES
} query;

static const char *const queries[QUERIES][2] = {
    [PUT] = {"REPLACE INTO", "VALUES (?, ?, ?)"},
    [GET] = {"SELECT checksum, bytes FROM", "WHERE number = ?"},
    [NEXT] = {"SELECT number FROM", "WHERE number >= ? ORDER BY number LIMIT 1"},
    [LAST] = {"SELECT number FROM", "WHERE number >= ? ORDER BY number DESC LIMIT 1"},
    [DROP] = {"DELETE FROM", "WHERE number < ?"},
};

struct weir_database {
    sqlite3 *sqlite;
    weir_buffer path;
    sqlite3_stmt *statements[WEIR_TABLES][QUERIES];
};

bool weir_database_damaged(const weir_database *database, const char *how, weir_error *error)
{
    return weir_fail(error, WEIR_IO_FAILED,
                     "%s is damaged: %s; restore it from a backup, or start with an empty --state",
                     database->path.data, how);
}

static bool fail(const weir_database *database, weir_error *error)
{
    int code = sqlite3_errcode(database->sqlite);
    const char *message = sqlite3_errmsg(database->sqlite);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR)
        return weir_database_damaged(database, message, error);
    int cause = sqlite3_system_errno(database->sqlite);
    if (cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN))
        message = strerror(cause);
    return weir_fail(error, WEIR_IO_FAILED, "%s: %s", database->path.data, message);
}

static bool run(weir_database *database, const char *sql, weir_error *error)
{
    return sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK ||
           fail(database, error);
}

/* SQLite's own handler backs off, and would miss the short gaps between a busy run's commits. */
static int wait_for_file(void *unused, int tries)
{
    (void)unused;
    sqlite3_sleep(1);
    return tries < PATIENCE_MS;
}

static weir_buffer path_in(const char *folder, const char *suffix)
{
    weir_buffer path = {0};
    /* SQLite would take a relative path that starts with "file:" for a URI. */
    weir_buffer_printf(&path, "%s%s/" FILE_NAME "%s", strncmp(folder, "file:", 5) ? "" : "./",
                       folder, suffix);
    weir_buffer_string(&path);
    return path;
}

bool weir_database_exists(const char *folder)
{
    weir_buffer path = path_in(folder, "");
    bool exists = access(path.data, F_OK) == 0 || errno != ENOENT;
    weir_buffer_free(&path);
    return exists;
}

static bool connect_to(weir_database *database, int flags, weir_error *error)
{
    if (sqlite3_open_v2(database->path.data, &database->sqlite,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags, NULL) != SQLITE_OK)
        return fail(database, error);
    sqlite3_busy_handler(database->sqlite, wait_for_file, NULL);
    return true;
}

static bool read_pragma(weir_database *database, const char *sql, int *value, weir_error *error)
{
    sqlite3_stmt *statement = NULL;
    bool read = (sqlite3_prepare_v2(database->sqlite, sql, -1, &statement, NULL) == SQLITE_OK &&
                 sqlite3_step(statement) == SQLITE_ROW) ||
                fail(database, error);
    *value = read ? sqlite3_column_int(statement, 0) : 0;
    sqlite3_finalize(statement);
    return read;
}

static bool check_format(weir_database *database, weir_error *error)
{
    int application = 0;
    int version = 0;
    if (!read_pragma(database, "PRAGMA application_id", &application, error) ||
        !read_pragma(database, "PRAGMA user_version", &version, error))
        return false;
    if (application != APPLICATION_ID || version < 1)
        return weir_database_damaged(database, "it is empty, or is not weir's", error);
    if (version > FORMAT_VERSION)
        return weir_fail(error, WEIR_IO_FAILED,
                         "%s has format version %d, and this weir reads up to %d: use a newer weir",
                         database->path.data, version, FORMAT_VERSION);
    return true;
}

weir_database *weir_database_open(const char *folder, weir_error *error)
{
    weir_database *database = weir_alloc(1, sizeof *database);
    database->path = path_in(folder, "");
    if (connect_to(database, 0, error) && check_format(database, error) &&
        run(database, SETTINGS, error))
        return database;
    weir_database_close(database);
    return NULL;
}

static void disconnect(weir_database *database)
{
    for (size_t table = 0; table < WEIR_TABLES; table++)
        for (size_t i = 0; i < QUERIES; i++)
            sqlite3_finalize(database->statements[table][i]);
    sqlite3_close(database->sqlite);
}

void weir_database_close(weir_database *database)
{
    if (!database)
        return;
    disconnect(database);
    weir_buffer_free(&database->path);
    free(database);
}

static bool make_tables(weir_database *database, weir_error *error)
{
    /* No journal: a file that is not finished never gets its name. */
    weir_buffer sql = {0};
    weir_buffer_printf(&sql,
                       SETTINGS "; PRAGMA journal_mode = OFF; BEGIN;"
                                "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                       APPLICATION_ID, FORMAT_VERSION);
    for (size_t i = 0; i < WEIR_TABLES; i++)
        weir_buffer_printf(&sql,
                           "CREATE TABLE %s (number INTEGER PRIMARY KEY, checksum INTEGER, "
                           "bytes BLOB);",
                           table_names[i]);
    bool made = run(database, weir_buffer_string(&sql), error);
    weir_buffer_free(&sql);
    return made;
}

static bool give_name(const char *folder, const char *draft, weir_error *error)
{
    weir_buffer path = path_in(folder, "");
    int directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool named = (directory >= 0 && rename(draft, path.data) == 0 && fsync(directory) == 0) ||
                 weir_fail(error, WEIR_IO_FAILED, "cannot make %s: %s", path.data, strerror(errno));
    if (directory >= 0)
        close(directory);
    weir_buffer_free(&path);
    return named;
}

bool weir_database_create(const char *folder,
                          bool (*fill)(weir_database *database, void *context, weir_error *error),
                          void *context, weir_error *error)
{
    /* The journal of a file that someone deleted would be played into the new one. */
    weir_buffer journal = path_in(folder, "-journal");
    (void)unlink(journal.data);
    weir_buffer_free(&journal);

    weir_database draft = {.path = path_in(folder, ".new")};
    (void)unlink(draft.path.data);
    bool filled = connect_to(&draft, SQLITE_OPEN_CREATE, error) && make_tables(&draft, error) &&
                  fill(&draft, context, error) && weir_database_commit(&draft, error);
    disconnect(&draft);
    bool created = filled && give_name(folder, draft.path.data, error);
    weir_buffer_free(&draft.path);
    return created;
}

bool weir_database_begin(weir_database *database, weir_error *error)
{
    return !sqlite3_get_autocommit(database->sqlite) || run(database, "BEGIN IMMEDIATE", error);
}

bool weir_database_commit(weir_database *database, weir_error *error)
{
    return run(database, "COMMIT", error);
}

void weir_database_roll_back(weir_database *database)
{
    /* If this fails, the journal is left for the next reader, which rolls back from it. */
    sqlite3_exec(database->sqlite, "ROLLBACK", NULL, NULL, NULL);
}

/* The statement with its first parameter bound, or NULL. */
static sqlite3_stmt *prepare(weir_database *database, weir_table_name table, query kind,
                             int64_t number, weir_error *error)
{
    sqlite3_stmt **statement = &database->statements[table][kind];
    if (!*statement) {
        char sql[128];
        (void)snprintf(sql, sizeof sql, "%s %s %s", queries[kind][0], table_names[table],
                       queries[kind][1]);
        if (sqlite3_prepare_v2(database->sqlite, sql, -1, statement, NULL) != SQLITE_OK) {
            fail(database, error);
            return NULL;
        }
    }
    sqlite3_bind_int64(*statement, 1, number);
    return *statement;
}

/* Ends a statement whose last step gave `result`, which lets go of the file. */
static bool conclude(weir_database *database, sqlite3_stmt *statement, int result,
                     weir_error *error)
{
    bool done = result == SQLITE_ROW || result == SQLITE_DONE || fail(database, error);
    sqlite3_reset(statement);
    return done;
}

/* It covers the number too, so that one row cannot pass for another. */
static int64_t checksum_of(int64_t number, weir_text bytes)
{
    return (int64_t)XXH3_64bits_withSeed(bytes.data, bytes.size, (uint64_t)number);
}

bool weir_database_put(weir_database *database, weir_table_name table, int64_t number,
                       weir_text bytes, weir_error *error)
{
    sqlite3_stmt *statement = prepare(database, table, PUT, number, error);
    if (!statement)
        return false;
    sqlite3_bind_int64(statement, 2, checksum_of(number, bytes));
    int result = sqlite3_bind_blob64(statement, 3, bytes.data, bytes.size, SQLITE_STATIC);
    return conclude(database, statement, result == SQLITE_OK ? sqlite3_step(statement) : result,
                    error);
}

bool weir_database_put_json(weir_database *database, weir_table_name table, int64_t number,
                            const json_t *json, weir_error *error)
{
    char *text = weir_must(json_dumps(json, JSON_COMPACT));
    bool put = weir_database_put(database, table, number, weir_text_of(text), error);
    free(text);
    return put;
}

static bool damaged_row(const weir_database *database, weir_table_name table, int64_t number,
                        const char *fault, weir_error *error)
{
    char how[128];
    (void)snprintf(how, sizeof how, "row %lld of its %s %s", (long long)number, table_names[table],
                   fault);
    return weir_database_damaged(database, how, error);
}

bool weir_database_get(weir_database *database, weir_table_name table, int64_t number,
                       weir_buffer *out, weir_error *error)
{
    sqlite3_stmt *statement = prepare(database, table, GET, number, error);
    if (!statement)
        return false;
    int result = sqlite3_step(statement);
    int64_t checksum = 0;
    out->size = 0;
    if (result == SQLITE_ROW) {
        checksum = sqlite3_column_int64(statement, 0);
        const char *bytes = sqlite3_column_blob(statement, 1);
        weir_buffer_add(out, (weir_text){bytes, (size_t)sqlite3_column_bytes(statement, 1)});
    }
    if (!conclude(database, statement, result, error))
        return false;
    if (result == SQLITE_DONE)
        return damaged_row(database, table, number, "is missing", error);
    return checksum == checksum_of(number, weir_buffer_text(out)) ||
           damaged_row(database, table, number, "has a wrong checksum", error);
}

json_t *weir_database_get_json(weir_database *database, weir_table_name table, int64_t number,
                               weir_error *error)
{
    weir_buffer text = {0};
    json_t *json = NULL;
    if (weir_database_get(database, table, number, &text, error) &&
        !(json = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL)))
        damaged_row(database, table, number, "is not JSON", error);
    weir_buffer_free(&text);
    return json;
}

static bool find(weir_database *database, weir_table_name table, query kind, int64_t first,
                 int64_t *found, weir_error *error)
{
    sqlite3_stmt *statement = prepare(database, table, kind, first, error);
    if (!statement)
        return false;
    int result = sqlite3_step(statement);
    *found = result == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : -1;
    return conclude(database, statement, result, error);
}

bool weir_database_next(weir_database *database, weir_table_name table, int64_t first,
                        int64_t *found, weir_error *error)
{
    return find(database, table, NEXT, first, found, error);
}

bool weir_database_last(weir_database *database, weir_table_name table, int64_t *found,
                        weir_error *error)
{
    return find(database, table, LAST, 0, found, error);
}

bool weir_database_drop_below(weir_database *database, weir_table_name table, int64_t number,
                              weir_error *error)
{
    sqlite3_stmt *statement = prepare(database, table, DROP, number, error);
    return statement && conclude(database, statement, sqlite3_step(statement), error);
}
