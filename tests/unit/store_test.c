#include "unit.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"
#include "store_sqlite/steering.h"
#include "store_sqlite/store_sqlite.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAMPLE "tests/unit/samples/state-1.db"

/* Each test has a folder of its own, and options that it may change. */
typedef struct {
    char root[32];
    char folder[64];
    char file[96];
    weir_settings settings;
    weir_policy *policy;
    json_t *meaning;
    weir_error error;
} rig;

static int set_up(void **state)
{
    rig *self = *state = weir_alloc(1, sizeof *self);
    snprintf(self->root, sizeof self->root, "/tmp/weir-store-XXXXXX");
    assert_non_null(mkdtemp(self->root));
    snprintf(self->folder, sizeof self->folder, "%s/made/here", self->root);
    snprintf(self->file, sizeof self->file, "%s/ledger.db", self->folder);
    self->settings = (weir_settings){
        .class_weight = 1,
        .priced = true,
        .threshold = NAN,
        .explore_max_cost = NAN,
        .join = true,
        .horizon = {2000 * WEIR_SECOND, false},
        .unlabelled = WEIR_SILENCE_NEGATIVE,
        .windows = {{{WEIR_HOUR, false}, "1h"}},
        .window_count = 1,
        .retune = {WEIR_HOUR, false},
        .retune_window = {4 * WEIR_HOUR, false},
        .goal = {WEIR_OBJECTIVE_COST, NAN, NAN},
    };
    self->policy = weir_policy_new();
    self->meaning = json_pack("{ss}", "id-field", "id");
    return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_all(const char *folder)
{
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static int tear_down(void **state)
{
    rig *self = *state;
    remove_all(self->root);
    weir_policy_free(self->policy);
    json_decref(self->meaning);
    free(self);
    return 0;
}

static weir_keeper *try_open(rig *self)
{
    weir_lane_start lane = {&self->settings, self->policy};
    return weir_store_open(&(weir_store_settings){self->folder, self->meaning, &lane, 1, 0},
                           &self->error);
}

static weir_keeper *must_open(rig *self)
{
    weir_keeper *keeper = try_open(self);
    if (!keeper)
        fail_msg("%s", self->error.message);
    return keeper;
}

static void assert_refused(rig *self, weir_status status, const char *cause)
{
    assert_null(try_open(self));
    assert_int_equal(self->error.status, status);
    if (!strstr(self->error.message, cause))
        fail_msg("%s", self->error.message);
}

/* Step by step, a stream with repeated events and with labels that come early, late or twice. */
static void feed(weir_keeper *keeper, int64_t from, int64_t to)
{
    for (int64_t step = from; step < to; step++) {
        weir_random random = {weir_mix((uint64_t)step)};
        weir_entry entry = {.time = step * WEIR_SECOND};
        uint64_t back = 3 * weir_random_below(&random, 700);
        if (step % 3 == 2)
            entry.id = weir_mix((uint64_t)step + 60 - 1 - weir_random_below(&random, 2) - back);
        else
            entry.id = weir_mix((uint64_t)step - (step % 20 ? 0 : back));
        weir_random of_id = {entry.id};
        double risk = weir_random_unit(&of_id);
        if (step % 3 == 2) {
            entry.kind = WEIR_ENTRY_LABEL;
            entry.label = weir_random_unit(&random) < risk ? WEIR_POSITIVE : WEIR_NEGATIVE;
        } else {
            entry.base = risk;
            entry.costs = (weir_costs){.fp = 5, .fn = 50 * weir_random_unit(&of_id)};
            entry.propensity = 1;
            entry.version = keeper->policies[0]->version;
            entry.decision = entry.side = risk > 0.5;
        }
        keeper->calls->note(keeper, &entry);
    }
}

static bool commit(rig *self, weir_keeper *keeper, int64_t step, bool wait)
{
    weir_checkpoint point = {.progress = json_integer(step), .wait = wait};
    return keeper->calls->checkpoint(keeper, point, &self->error);
}

static int64_t resumed_at(const weir_keeper *keeper)
{
    return json_integer_value(keeper->progress);
}

static void assert_same(json_t *a, json_t *b)
{
    char *texts[] = {json_dumps(a, 0), json_dumps(b, 0)};
    assert_string_equal(texts[0], texts[1]);
    free(texts[0]);
    free(texts[1]);
    json_decref(a);
    json_decref(b);
}

static weir_keeper *in_memory(const rig *self)
{
    weir_lane_start lane = {&self->settings, self->policy};
    return weir_memory_keeper(weir_learner_new(&lane, 1, (weir_join_limits){0}), 1);
}

static void assert_alike(weir_keeper *a, weir_keeper *b)
{
    assert_same(a->calls->stats(a), b->calls->stats(b));
    assert_same(weir_policy_to_json(a->policies[0]), weir_policy_to_json(b->policies[0]));
}

static void run_to(rig *self, int64_t step)
{
    weir_keeper *keeper = must_open(self);
    feed(keeper, resumed_at(keeper), step);
    assert_true(commit(self, keeper, step, true));
    keeper->calls->close(keeper);
}

static int64_t query(const rig *self, const char *sql)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *statement = NULL;
    assert_int_equal(sqlite3_open(self->file, &database), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(database, sql, -1, &statement, NULL), SQLITE_OK);
    int64_t result = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    sqlite3_close(database);
    return result;
}

static weir_buffer read_file(const char *path)
{
    weir_buffer bytes = {0};
    int file = open(path, O_RDONLY);
    assert_true(file >= 0);
    for (ssize_t got; (got = read(file, weir_buffer_reserve(&bytes, 65536), 65536)) > 0;)
        bytes.size += (size_t)got;
    close(file);
    return bytes;
}

static void write_file(const char *path, const char *bytes, size_t size)
{
    int file = creat(path, 0644);
    assert_int_equal(write(file, bytes, size), size);
    close(file);
}

static void assert_refused_untouched(rig *self, weir_status status, const char *cause)
{
    weir_buffer before = read_file(self->file);
    assert_refused(self, status, cause);
    weir_buffer after = read_file(self->file);
    assert_true(weir_text_equal(weir_buffer_text(&before), weir_buffer_text(&after)));
    weir_buffer_free(&before);
    weir_buffer_free(&after);
}

static void restarts_change_nothing_and_the_file_levels_off(void **state)
{
    rig *self = *state;
    weir_keeper *steady = in_memory(self);
    weir_random random = {1};
    int64_t step = 0;
    int64_t pages_at_half = 0;
    for (int round = 0; round < 16; round++) {
        weir_keeper *keeper = must_open(self);
        assert_int_equal(resumed_at(keeper), step);
        assert_alike(keeper, steady);
        for (int i = 0; i < 3; i++) {
            int64_t next = step + (int64_t)weir_random_below(&random, 12000);
            feed(keeper, step, next);
            feed(steady, step, next);
            assert_true(commit(self, keeper, step = next, false));
        }
        feed(keeper, step, step + 5000);
        keeper->calls->close(keeper);
        query(self, "DELETE FROM policies WHERE number < (SELECT max(number) FROM policies)");
        if (round == 7)
            pages_at_half = query(self, "PRAGMA page_count");
    }
    assert_true(steady->policies[0]->version > 10);
    assert_true(query(self, "SELECT min(number) FROM snapshot") > 0);
    assert_true(query(self, "PRAGMA page_count") < pages_at_half * 3 / 2);
    steady->calls->close(steady);
}

static void new_options_do_not_rewrite_the_past(void **state)
{
    rig *self = *state;
    run_to(self, 20000);
    weir_keeper *steady = in_memory(self);
    feed(steady, 0, 20000);
    assert_true(steady->policies[0]->version > 0);
    self->settings.retune.length = WEIR_DAY;
    for (int again = 0; again < 2; again++) {
        weir_keeper *keeper = must_open(self);
        assert_alike(keeper, steady);
        keeper->calls->close(keeper);
    }
    steady->calls->close(steady);
}

static void a_reload_holds_from_the_next_commit(void **state)
{
    rig *self = *state;
    run_to(self, 9000);
    weir_keeper *keeper = must_open(self);
    feed(keeper, 9000, 9500);
    self->settings.tuner = WEIR_TUNER_THRESHOLD;
    weir_settings shadow = self->settings;
    snprintf(shadow.name, sizeof shadow.name, "shadow");
    weir_lane_start lanes[] = {{&self->settings, self->policy}, {&shadow, self->policy}};
    keeper->calls->reload(keeper, lanes, 2);
    feed(keeper, 9500, 20000);
    assert_true(commit(self, keeper, 20000, false));
    json_t *before = keeper->calls->stats(keeper);
    assert_non_null(json_object_get(json_object_get(before, "shadows"), "shadow"));
    keeper->calls->close(keeper);

    weir_store_settings settings = {self->folder, self->meaning, lanes, 2, 0};
    keeper = weir_store_open(&settings, &self->error);
    assert_same(keeper->calls->stats(keeper), before);
    keeper->calls->close(keeper);
}

static void a_second_process_is_refused(void **state)
{
    weir_keeper *first = must_open(*state);
    assert_refused(*state, WEIR_IO_FAILED, "in use by another weir");
    first->calls->close(first);
}

static void another_meaning_is_refused_by_name(void **state)
{
    rig *self = *state;
    run_to(self, 100);
    json_object_set_new(self->meaning, "id-field", json_string("payment"));
    assert_refused_untouched(self, WEIR_BAD_USAGE, "--id-field \"id\", which is now \"payment\"");
    json_object_clear(self->meaning);
    assert_refused_untouched(self, WEIR_BAD_USAGE, "--id-field \"id\", which is now unset");
}

static void a_newer_or_damaged_state_is_refused_and_left_alone(void **state)
{
    rig *self = *state;
    run_to(self, 60000);
    run_to(self, 65000);
    static const char *const harms[][2] = {
        {"PRAGMA user_version = 2", "format version 2"},
        {"PRAGMA application_id = 7", "not weir's"},
        {"DROP TABLE batches", "damaged"},
        {"DELETE FROM batches WHERE number = (SELECT max(number) FROM batches)", "is missing"},
        {"UPDATE batches SET bytes = substr(bytes, 2)", "wrong checksum"},
        {"UPDATE snapshot SET bytes = zeroblob(length(bytes))", "wrong checksum"},
        {"DELETE FROM documents WHERE number = 1", "is missing"},
    };
    weir_buffer good = read_file(self->file);
    for (size_t i = 0; i < WEIR_COUNT(harms); i++) {
        query(self, harms[i][0]);
        assert_refused_untouched(self, WEIR_IO_FAILED, harms[i][1]);
        write_file(self->file, good.data, good.size);
    }
    const size_t cuts[] = {0, 50, 20000, good.size / 2};
    for (size_t i = 0; i < WEIR_COUNT(cuts); i++) {
        write_file(self->file, good.data, cuts[i]);
        assert_refused_untouched(self, WEIR_IO_FAILED, "is damaged");
    }
    weir_buffer_free(&good);
}

static json_t *counts_of(weir_keeper *keeper)
{
    json_t *stats = keeper->calls->stats(keeper);
    json_t *counts =
        json_pack("[OOO]", json_object_get(stats, "labels"), json_object_get(stats, "pending"),
                  json_object_get(json_object_get(stats, "total"), "known"));
    json_decref(stats);
    return counts;
}

/* Set WEIR_NEW_SAMPLE to write the sample of a new format. */
static void the_sample_of_format_1_opens(void **state)
{
    rig *self = *state;
    run_to(self, 300);
    self->settings.retune.length = WEIR_DAY; /* which leaves a snapshot, as well as batches */
    run_to(self, 600);
    bool renew = getenv("WEIR_NEW_SAMPLE");
    weir_buffer sample = read_file(renew ? self->file : SAMPLE);
    write_file(renew ? SAMPLE : self->file, sample.data, sample.size);
    weir_buffer_free(&sample);

    weir_keeper *keeper = must_open(self);
    weir_keeper *steady = in_memory(self);
    assert_int_equal(resumed_at(keeper), 600);
    feed(steady, 0, 3000);
    feed(keeper, 600, 3000);
    /* Only what is counted, since a later weir may estimate in a better way. */
    assert_same(counts_of(keeper), counts_of(steady));
    keeper->calls->close(keeper);
    steady->calls->close(steady);
}

static void assert_policy(weir_steering *steering, int version, const char *state, int waiting)
{
    weir_error error;
    json_t *status = weir_steering_status(steering, &error);
    const json_t *policy = json_object_get(status, "policy");
    assert_int_equal(json_integer_value(json_object_get(policy, "version")), version);
    assert_string_equal(json_string_value(json_object_get(policy, "state")), state);
    assert_int_equal(json_integer_value(json_object_get(status, "waiting")), waiting);
    json_decref(status);
}

static void any_policy_can_be_pinned_while_weir_runs_or_not(void **state)
{
    rig *self = *state;
    assert_null(weir_steering_open(self->folder, &self->error));
    self->settings.retune.length = 100 * WEIR_SECOND;
    weir_keeper *keeper = must_open(self);
    feed(keeper, 0, 15000);
    assert_true(commit(self, keeper, 15000, true));
    int newest = (int)keeper->policies[0]->version;
    assert_true(newest > 80);

    weir_steering *steering = weir_steering_open(self->folder, &self->error);
    assert_false(weir_steering_command(steering, WEIR_PIN, 9999, &self->error));
    assert_int_equal(self->error.status, WEIR_BAD_USAGE);
    assert_true(weir_steering_command(steering, WEIR_PIN, 2, &self->error));
    for (int i = 0; i < 3000 && keeper->policies[0]->version != 2; i++, usleep(10000))
        assert_true(keeper->calls->tend(keeper, &self->error));
    weir_policy *second = weir_steering_policy(steering, 2, &self->error);
    assert_same(weir_policy_to_json(keeper->policies[0]), weir_policy_to_json(second));
    weir_policy_free(second);
    assert_true(commit(self, keeper, 15000, false));
    keeper->calls->close(keeper);
    assert_policy(steering, 2, "frozen", 0);

    run_to(self, 16000);
    assert_true(weir_steering_command(steering, WEIR_PIN, 0, &self->error));
    assert_true(weir_steering_command(steering, WEIR_RESUME, 0, &self->error));
    assert_policy(steering, 2, "frozen", 2);
    keeper = must_open(self);
    assert_int_equal(keeper->policies[0]->version, 0);
    feed(keeper, 16000, 16300);
    assert_true(commit(self, keeper, 16300, true));
    assert_in_range(keeper->policies[0]->version, newest + 1, newest + 4);
    assert_policy(steering, (int)keeper->policies[0]->version, "learning", 0);
    keeper->calls->close(keeper);
    weir_steering_close(steering);
}

static bool refuse_delivery(void *unused, weir_error *error)
{
    (void)unused;
    return weir_fail(error, WEIR_IO_FAILED, "the sink is full");
}

static void nothing_commits_ahead_of_the_sinks(void **state)
{
    rig *self = *state;
    run_to(self, 100);
    weir_keeper *keeper = must_open(self);
    feed(keeper, 100, 200);
    weir_checkpoint point = {json_integer(200), refuse_delivery, NULL, true};
    assert_false(keeper->calls->checkpoint(keeper, point, &self->error));
    assert_string_equal(self->error.message, "the sink is full");
    assert_false(commit(self, keeper, 200, true));
    keeper->calls->close(keeper);
    keeper = must_open(self);
    assert_int_equal(resumed_at(keeper), 100);
    keeper->calls->close(keeper);
}

/* A file system that is SQLite's own, but for the writes, syncs and truncations that it fails. */
static struct {
    sqlite3_vfs vfs;
    sqlite3_vfs *real;
    const sqlite3_io_methods *real_methods[2]; /* of databases, and of journals */
    sqlite3_io_methods methods[2];
    atomic_long calls;
    long fail_from;
    long fail_to;
} faulty;

static bool strikes(void)
{
    long call = faulty.calls++;
    return call >= faulty.fail_from && call < faulty.fail_to;
}

static const sqlite3_io_methods *real_methods(const sqlite3_file *file)
{
    return faulty.real_methods[file->pMethods - faulty.methods];
}

static int faulty_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 at)
{
    if (!strikes())
        return real_methods(file)->xWrite(file, bytes, size, at);
    real_methods(file)->xWrite(file, bytes, size / 2, at);
    return SQLITE_FULL;
}

static int faulty_sync(sqlite3_file *file, int flags)
{
    (void)file, (void)flags; /* no power is cut here, so a real sync would only take time */
    return strikes() ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int faulty_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    return strikes() ? SQLITE_IOERR_TRUNCATE : real_methods(file)->xTruncate(file, size);
}

static int faulty_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out)
{
    (void)vfs;
    int result = faulty.real->xOpen(faulty.real, name, file, flags, out);
    if (result != SQLITE_OK)
        return result;
    size_t kind = !(flags & SQLITE_OPEN_MAIN_DB);
    faulty.real_methods[kind] = file->pMethods;
    faulty.methods[kind] = *file->pMethods;
    faulty.methods[kind].xWrite = faulty_write;
    faulty.methods[kind].xSync = faulty_sync;
    faulty.methods[kind].xTruncate = faulty_truncate;
    file->pMethods = &faulty.methods[kind];
    return SQLITE_OK;
}

/* Makes a state, commits, takes a snapshot and commits again. Returns the last step committed. */
static int64_t run_until_failure(rig *self)
{
    int64_t committed = 0;
    for (int64_t day = 1; day <= 2; day++) {
        self->settings.retune.length = day * WEIR_DAY;
        weir_keeper *keeper = try_open(self);
        if (!keeper)
            break;
        feed(keeper, committed, committed + 1000);
        bool done = commit(self, keeper, committed + 1000, true);
        keeper->calls->close(keeper);
        if (!done)
            break;
        committed += 1000;
    }
    return committed;
}

static void each_write_and_sync_can_fail(void **state)
{
    rig *self = *state;
    faulty.real = sqlite3_vfs_find(NULL);
    faulty.vfs = *faulty.real;
    faulty.vfs.zName = "faulty";
    faulty.vfs.xOpen = faulty_open;
    sqlite3_vfs_register(&faulty.vfs, true);
    assert_int_equal(run_until_failure(self), 2000);
    long calls = faulty.calls;
    assert_true(calls > 50);

    /* Each call fails once alone, and once with all that follow it. */
    for (long round = 0; round < 2 * calls; round++) {
        remove_all(self->folder);
        faulty.calls = 0;
        faulty.fail_from = round / 2;
        faulty.fail_to = round % 2 ? faulty.fail_from + 1 : INT32_MAX;
        self->error.status = WEIR_OK;
        int64_t committed = run_until_failure(self);
        assert_int_equal(self->error.status, WEIR_IO_FAILED);

        faulty.fail_to = 0;
        weir_keeper *keeper = must_open(self);
        assert_in_range(resumed_at(keeper), committed, committed + 1000);
        weir_keeper *steady = in_memory(self);
        feed(steady, 0, resumed_at(keeper));
        assert_alike(keeper, steady);
        keeper->calls->close(keeper);
        steady->calls->close(steady);
    }
    sqlite3_vfs_unregister(&faulty.vfs);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(restarts_change_nothing_and_the_file_levels_off),
        TEST(new_options_do_not_rewrite_the_past),
        TEST(a_reload_holds_from_the_next_commit),
        TEST(a_second_process_is_refused),
        TEST(another_meaning_is_refused_by_name),
        TEST(a_newer_or_damaged_state_is_refused_and_left_alone),
        TEST(the_sample_of_format_1_opens),
        TEST(any_policy_can_be_pinned_while_weir_runs_or_not),
        TEST(nothing_commits_ahead_of_the_sinks),
        TEST(each_write_and_sync_can_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
