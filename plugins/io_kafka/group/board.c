#include "io_kafka/group/board.h"

#include "base/log.h"
#include "base/memory.h"
#include "io_kafka/topic.h"
#include "ledger/meaning.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define PATIENCE (30 * WEIR_SECOND) /* with a broker that sends nothing */
#define LONGEST_STEM 180

/* Time must not cut the ledger: the learner trims it, once a checkpoint covers its start. */
static const weir_property ledger_config[] = {
    {"cleanup.policy", "delete"},     {"retention.ms", "-1"},         {"retention.bytes", "-1"},
    {"max.message.bytes", "8388608"}, {"segment.bytes", "134217728"}, {NULL, NULL},
};

/* Each instance reads it all as it starts, so its segments are small and soon compacted. */
static const weir_property board_config[] = {
    {"cleanup.policy", "compact"},
    {"max.message.bytes", "8388608"},
    {"segment.bytes", "52428800"},
    {"segment.ms", "14400000"},
    {NULL, NULL},
};

/* A group's name may hold what a topic's may not. */
static void name_topics(weir_group_names *names, const char *group)
{
    static const char legal[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    char stem[LONGEST_STEM + 20];
    size_t size = strspn(group, legal);
    if (group[size] || size > LONGEST_STEM)
        snprintf(stem, sizeof stem, "%.*s-%016" PRIx64,
                 size < LONGEST_STEM ? (int)size : LONGEST_STEM, group,
                 (uint64_t)XXH3_64bits(group, strlen(group)));
    else
        snprintf(stem, sizeof stem, "%s", group);
    snprintf(names->ledger, sizeof names->ledger, "weir.%s.ledger", stem);
    snprintf(names->board, sizeof names->board, "weir.%s.policy", stem);
    snprintf(names->ballot, sizeof names->ballot, "weir.%s.learner", stem);
}

static bool pin_up(weir_board *board, weir_notice *notice)
{
    const weir_letter *letter = &board->tail.letter;
    int64_t offset = weir_letter_number(letter, "offset");
    if (offset < notice->offset) {
        board->stale = true;
        return false;
    }
    notice->offset = offset;
    notice->json.size = 0;
    weir_buffer_add(&notice->json, letter->body);
    return true;
}

static void take_post(weir_board *board)
{
    const weir_letter *letter = &board->tail.letter;
    weir_text key = {board->tail.message->key, board->tail.message->key_len};
    json_t *meaning = json_object_get(letter->head, "meaning");
    if (meaning && !board->meaning) {
        board->meaning = json_incref(meaning);
        board->ledger_id = weir_letter_number(letter, "id");
    } else if (weir_text_equal(key, WEIR_TEXT("policies"))) {
        board->new_policies |= pin_up(board, &board->policies);
    } else if (weir_text_equal(key, WEIR_TEXT("stats"))) {
        if (pin_up(board, &board->stats))
            board->now = weir_letter_number(letter, "now");
    } else if (weir_text_equal(key, WEIR_TEXT("details"))) {
        pin_up(board, &board->details);
    } else if (weir_text_equal(key, WEIR_TEXT("checkpoint"))) {
        if (weir_letter_number(letter, "offset") > board->checkpoint)
            board->checkpoint = weir_letter_number(letter, "offset");
    } else if (weir_letter_number(letter, "token") == board->awaited) {
        board->awaited = 0;
    }
}

/* The next letter of a partition that is being read to its end. */
static weir_tail_news read_on(weir_board *board, weir_error *error)
{
    weir_time deadline = weir_steady_clock() + PATIENCE;
    weir_tail_news news;
    while ((news = weir_tail_read(&board->tail, 200, error)) == WEIR_TAIL_QUIET)
        if (weir_steady_clock() > deadline) {
            weir_fail(error, WEIR_IO_FAILED, "cannot read the topic %s at %s: no answer",
                      board->names.board, board->kafka->brokers);
            return WEIR_TAIL_REFUSED;
        }
    return news;
}

static bool start_reading(weir_board *board, int64_t start, weir_error *error)
{
    if (!weir_tail_open(&board->tail, board->kafka, board->names.board, error))
        return false;
    weir_tail_seek(&board->tail, WEIR_NOTICES, start);
    return true;
}

/* Reads to the end that the topic has now. */
static bool catch_up(weir_board *board, weir_error *error)
{
    int64_t start;
    int64_t end;
    if (!weir_topic_extent(board->kafka, board->names.board, &start, &end, error))
        return false;
    if (start < end && !board->tail.consumer && !start_reading(board, start, error))
        return false;
    while (start < end && board->tail.next < end) {
        weir_tail_news news = read_on(board, error);
        if (news == WEIR_TAIL_LETTER)
            take_post(board);
        else if (news == WEIR_TAIL_CUT)
            weir_tail_seek(&board->tail, WEIR_NOTICES, RD_KAFKA_OFFSET_BEGINNING);
        else if (news != WEIR_TAIL_END)
            return false;
    }
    board->stale = false;
    return true;
}

static bool exists(weir_kafka *kafka, const char *topic, int32_t *partitions, weir_error *error)
{
    rd_kafka_resp_err_t code = weir_topic_find(kafka, topic, partitions);
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        *partitions = 0;
    else if (code)
        return weir_kafka_fail(error, code, "cannot read the topic %s", topic);
    return true;
}

static bool read_if_made(weir_board *board, weir_error *error)
{
    int32_t partitions;
    if (!exists(board->kafka, board->names.board, &partitions, error))
        return false;
    if (partitions == 1)
        return weir_fail(error, WEIR_IO_FAILED, "the topic %s needs two partitions",
                         board->names.board);
    return partitions == 0 || catch_up(board, error);
}

bool weir_board_open(weir_board *board, weir_kafka *kafka, weir_error *error)
{
    *board = (weir_board){.kafka = kafka,
                          .policies.offset = -1,
                          .stats.offset = -1,
                          .details.offset = -1,
                          .now = WEIR_NO_TIME,
                          .checkpoint = -1};
    if (!kafka->group)
        return weir_fail(error, WEIR_BAD_USAGE, "name the group with -G");
    name_topics(&board->names, kafka->group);
    return read_if_made(board, error);
}

void weir_board_close(weir_board *board)
{
    weir_tail_close(&board->tail);
    json_decref(board->meaning);
    weir_buffer_free(&board->policies.json);
    weir_buffer_free(&board->stats.json);
    weir_buffer_free(&board->details.json);
}

/* An operator may have made the topics, and a wrong setting would lose their records. */
static bool check_setting(weir_kafka *kafka, const char *topic, weir_property wanted,
                          weir_error *error)
{
    char *value = weir_topic_setting(kafka, topic, wanted.name);
    bool ok = !value || strcmp(value, wanted.value) == 0 ||
              weir_fail(error, WEIR_IO_FAILED, "the topic %s needs %s=%s, not %s", topic,
                        wanted.name, wanted.value, value);
    free(value);
    return ok;
}

static bool check_settings(const weir_board *board, weir_error *error)
{
    const weir_group_names *names = &board->names;
    for (size_t i = 1; i <= 2; i++)
        if (!check_setting(board->kafka, names->ledger, ledger_config[i], error))
            weir_log(WEIR_LOG_WARNING, "%s, or a long stop may lose the group's totals",
                     error->message);
    return check_setting(board->kafka, names->ledger, ledger_config[0], error) &&
           check_setting(board->kafka, names->board, board_config[0], error);
}

/* Only the learner reads the whole ledger, but no instance should add to one that ends badly. */
static bool check_last_letters(const weir_board *board, int64_t start, int64_t end,
                               weir_error *error)
{
    weir_tail tail;
    if (!weir_tail_open(&tail, board->kafka, board->names.ledger, error))
        return false;
    weir_tail_seek(&tail, 0, end - 2 > start ? end - 2 : start); /* the last may be a marker */
    weir_tail_news news = weir_tail_read(&tail, 1000, error);
    if (news == WEIR_TAIL_LETTER && tail.next < end)
        news = weir_tail_read(&tail, 20, error);
    weir_tail_close(&tail);
    return news != WEIR_TAIL_REFUSED;
}

bool weir_board_check(weir_board *board, const json_t *meaning, weir_error *error)
{
    const weir_group_names *names = &board->names;
    int32_t partitions;
    int64_t start = 0;
    int64_t end = 0;
    if (!exists(board->kafka, names->ledger, &partitions, error) ||
        (partitions && !weir_topic_extent(board->kafka, names->ledger, &start, &end, error)))
        return false;
    bool apart = end < board->stats.offset;
    /* The meaning is posted before the first entry, though perhaps since the board was read. */
    if (end > 0 && !board->meaning) {
        if (!read_if_made(board, error))
            return false;
        apart = !board->meaning;
    }
    if (apart)
        return weir_fail(error, WEIR_IO_FAILED,
                         "the topics %s and %s do not belong together, as if one was deleted; "
                         "delete both to start the group's totals anew",
                         names->ledger, names->board);
    if (board->meaning && !weir_meaning_agrees(board->meaning, meaning, error))
        return weir_fail_in(error, "the ledger of the group %s", board->kafka->group);
    return (!partitions || check_settings(board, error)) &&
           (start == end || check_last_letters(board, start, end, error));
}

static bool post_meaning(weir_board *board, const json_t *meaning, weir_error *error)
{
    json_int_t id = weir_kafka_token();
    char key[40];
    snprintf(key, sizeof key, "meaning/%lld", id);
    weir_courier *courier = weir_courier_new(board->kafka);
    bool ok = weir_courier_start(courier, NULL) &&
              weir_board_post(courier, &board->names, WEIR_NOTICES, key,
                              json_pack("{s:O, s:I}", "meaning", meaning, "id", id), NULL) &&
              weir_courier_flush(courier);
    if (!ok)
        weir_courier_failure(courier, error);
    weir_courier_free(courier);
    return ok;
}

static bool make(weir_kafka *kafka, const char *topic, int32_t wanted, const weir_property *config,
                 weir_error *error)
{
    int32_t partitions;
    return exists(kafka, topic, &partitions, error) &&
           (partitions || weir_topic_create(kafka, topic, wanted, config, error));
}

bool weir_board_found(weir_board *board, const json_t *meaning, weir_error *error)
{
    /* The board comes first, so that an instance which finds the ledger finds both. */
    if (!weir_board_check(board, meaning, error) ||
        !make(board->kafka, board->names.board, 2, board_config, error) ||
        !make(board->kafka, board->names.ledger, 1, ledger_config, error))
        return false;
    /* Of instances that start together, each reads back whose meaning came first. */
    return board->meaning || (post_meaning(board, meaning, error) && catch_up(board, error) &&
                              weir_board_check(board, meaning, error));
}

bool weir_board_follow(weir_board *board, int timeout_ms, weir_error *error)
{
    for (;; timeout_ms = 0) {
        weir_tail_news news = weir_tail_read(&board->tail, timeout_ms, error);
        if (news == WEIR_TAIL_LETTER)
            take_post(board);
        else if (news == WEIR_TAIL_CUT)
            weir_tail_seek(&board->tail, WEIR_NOTICES, RD_KAFKA_OFFSET_BEGINNING);
        else if (news != WEIR_TAIL_END)
            return news == WEIR_TAIL_QUIET;
    }
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static json_t *values_by_key(json_t *object)
{
    const char **keys = weir_alloc(json_object_size(object), sizeof *keys);
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) keys[count++] = key;
    qsort((void *)keys, count, sizeof *keys, by_text);
    json_t *values = weir_must(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append(values, json_object_get(object, keys[i]));
    free((void *)keys);
    return values;
}

json_t *weir_board_history(weir_board *board, weir_error *error)
{
    /* A new handle, since the old one's fetch may wait on the notices for half a second. */
    weir_tail *tail = &board->tail;
    weir_tail_close(tail);
    if (!weir_tail_open(tail, board->kafka, board->names.board, error))
        return NULL;
    weir_tail_seek(tail, WEIR_HISTORY, RD_KAFKA_OFFSET_BEGINNING);
    json_t *found = weir_must(json_object());
    weir_tail_news news;
    while ((news = read_on(board, error)) == WEIR_TAIL_LETTER)
        json_object_setn_new(found, tail->message->key, tail->message->key_len,
                             json_loadb(tail->letter.body.data, tail->letter.body.size, 0, NULL));
    json_t *history = news == WEIR_TAIL_END ? values_by_key(found) : NULL;
    json_decref(found);
    return history;
}

json_t *weir_notice_read(const weir_notice *notice)
{
    return notice->offset < 0
               ? NULL
               : json_loadb(notice->json.data, notice->json.size, JSON_ALLOW_NUL, NULL);
}

bool weir_board_post(weir_courier *courier, const weir_group_names *names, int32_t partition,
                     const char *key, json_t *head, json_t *body)
{
    char *text = body ? weir_must(json_dumps(body, JSON_COMPACT)) : NULL;
    weir_buffer sealed = {0};
    weir_parcel parcel = {.topic = names->board, .partition = partition, .key = weir_text_of(key)};
    if (head)
        parcel.value = weir_letter_seal(head, weir_text_of(text ? text : ""), &sealed);
    bool ok = weir_courier_send(courier, &parcel);
    weir_buffer_free(&sealed);
    free(text);
    json_decref(body);
    return ok;
}
