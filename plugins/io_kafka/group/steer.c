/* Reading and steering a group from outside it. */
#include "base/memory.h"
#include "io_kafka/group.h"
#include "io_kafka/group/board.h"
#include "ledger/codec.h"

#include <inttypes.h>

#define PATIENCE (3 * WEIR_SECOND)

static bool open_board(weir_board *board, weir_kafka *kafka, weir_error *error)
{
    return weir_board_open(board, kafka, error) &&
           (board->meaning ||
            weir_fail(
                error, WEIR_BAD_USAGE,
                "the group %s has no policy at %s: no weir with --labels, --horizon, --retune "
                "or --state has run in it",
                kafka->group, kafka->brokers));
}

json_t *weir_group_read(weir_kafka *kafka, weir_error *error)
{
    weir_board board;
    json_t *history = open_board(&board, kafka, error) ? weir_board_history(&board, error) : NULL;
    json_t *posted = NULL;
    if (history) {
        json_t *policies = weir_notice_read(&board.policies);
        posted = weir_must(json_pack("{s:O, s:O?, s:o?, s:o}", "meaning", board.meaning, "current",
                                     json_object_get(policies, ""), "stats",
                                     weir_notice_read(&board.stats), "history", history));
        json_decref(policies);
    }
    weir_board_close(&board);
    return posted;
}

/* The command brings its policy along, since a learner keeps only the latest few. */
static json_t *find_version(weir_kafka *kafka, uint32_t version, weir_error *error)
{
    json_t *posted = weir_group_read(kafka, error);
    if (!posted)
        return NULL;
    json_t *found = NULL;
    size_t i;
    json_t *policy;
    json_array_foreach(json_object_get(posted, "history"), i, policy)
    {
        if (!found && json_integer_value(json_object_get(policy, "version")) == version)
            found = json_incref(policy);
    }
    json_decref(posted);
    if (!found)
        weir_fail(error, WEIR_BAD_USAGE,
                  "the group %s has no policy %" PRIu32 "; `weir policy list` shows those it has",
                  kafka->group, version);
    return found;
}

static bool send_command(weir_board *board, const weir_entry *entry, json_t *pinned,
                         weir_error *error)
{
    weir_buffer batch = {0};
    weir_buffer letter = {0};
    weir_batch_encode(entry, 1, &batch);
    board->awaited = weir_kafka_token();
    json_t *head = json_pack("{s:I, s:b, s:O*}", "token", (json_int_t)board->awaited, "report",
                             true, "recall", pinned);
    weir_parcel parcel = {.topic = board->names.ledger,
                          .value = weir_letter_seal(head, weir_buffer_text(&batch), &letter)};
    weir_courier *courier = weir_courier_new(board->kafka);
    bool ok = weir_courier_start(courier, NULL) && weir_courier_send(courier, &parcel) &&
              weir_courier_flush(courier);
    if (!ok)
        weir_courier_failure(courier, error);
    weir_courier_free(courier);
    weir_buffer_free(&batch);
    weir_buffer_free(&letter);
    return ok;
}

bool weir_group_command(weir_kafka *kafka, weir_command command, uint32_t version, bool *obeyed,
                        weir_error *error)
{
    json_t *pinned = NULL;
    if (command == WEIR_PIN && !(pinned = find_version(kafka, version, error)))
        return false;
    weir_entry entry = {.kind = WEIR_ENTRY_COMMAND,
                        .time = WEIR_NO_TIME,
                        .command = (uint8_t)command,
                        .version = pinned ? version : 0};
    weir_board board;
    bool ok = open_board(&board, kafka, error) && weir_board_check(&board, board.meaning, error) &&
              send_command(&board, &entry, pinned, error);
    weir_time deadline = weir_steady_clock() + PATIENCE;
    while (ok && board.awaited && weir_steady_clock() < deadline)
        ok = weir_board_follow(&board, WEIR_PATIENCE_MS, error);
    *obeyed = ok && !board.awaited;
    weir_board_close(&board);
    json_decref(pinned);
    return ok;
}
