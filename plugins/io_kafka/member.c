#include "io_kafka/member.h"

#include "base/log.h"
#include "io_kafka/courier.h"

#include <inttypes.h>
#include <stdio.h>

/* Readers see a transaction only when it commits, so its length is the latency. */
#define COMMIT_LIVE (5 * WEIR_MILLISECOND)
#define COMMIT_SELDOM (500 * WEIR_MILLISECOND)
#define BACKLOG 50000 /* records behind, at which latency is lost in any case */

static bool is_transactional(const weir_member *member)
{
    return member->kafka->writes_topics && !member->kafka->settings.at_least_once;
}

/* The producer that a successor must fence, or NULL. */
static const char *transactional_id(const weir_member *member)
{
    return is_transactional(member) ? member->id : NULL;
}

/* `member->error` says what went wrong. Returns false. */
static bool setback(weir_member *member, rd_kafka_resp_err_t code)
{
    weir_time now = weir_steady_clock();
    weir_time patience = (member->kafka->settings.stop_at_end ? 60 : 300) * WEIR_SECOND;
    if (!member->troubled_since)
        member->troubled_since = now;
    member->failed |= weir_kafka_hopeless(code) || now - member->troubled_since > patience;
    if (!member->failed && !member->closing && weir_log_due(++member->setbacks))
        weir_log(WEIR_LOG_WARNING, "%s; going back to the last commit", member->error.message);
    member->reading = false;
    member->retry_at = now + WEIR_SECOND / 4;
    weir_courier_stop(member->kafka->bound);
    return false;
}

static bool courier_setback(weir_member *member, const weir_courier *courier)
{
    return setback(member, weir_courier_failure(courier, &member->error));
}

static bool offsets_setback(weir_member *member, rd_kafka_resp_err_t code, const char *action)
{
    weir_kafka_fail(&member->error, code, "cannot %s the offsets of the group %s at %s", action,
                    member->kafka->group, member->kafka->brokers);
    return setback(member, code);
}

/* Commits offsets outside any transaction, and destroys the list. */
static bool sign(weir_member *member, weir_offsets *list)
{
    rd_kafka_resp_err_t code = weir_offsets_sign(member->inbox->consumer, list);
    return !code || offsets_setback(member, code, "commit");
}

/* If this fails, the next owner only fences a producer that is idle. */
static void release(const weir_member *member)
{
    weir_offsets_sign(member->inbox->consumer, weir_offsets_of(member->inbox, NULL));
}

static void tell_rider(const weir_member *member)
{
    if (member->rider.adopted)
        member->rider.adopted(member->rider.context);
}

static bool fence(weir_member *member, const char *id)
{
    weir_courier *usurper = weir_courier_new(member->kafka);
    bool ok = weir_courier_start(usurper, id) || courier_setback(member, usurper);
    weir_courier_free(usurper);
    return ok;
}

/* The probe reads the offsets even while a transaction that would move them is open. */
static bool fence_last_owners(weir_member *member)
{
    weir_offsets *list = rd_kafka_topic_partition_list_copy(member->assigned);
    rd_kafka_resp_err_t code = weir_offsets_read(member->kafka->probe, list);
    json_t *owners = code ? NULL : weir_offsets_owners(list);
    rd_kafka_topic_partition_list_destroy(list);
    if (code)
        return offsets_setback(member, code, "read");
    if (!owners) {
        member->failed = true;
        return weir_fail(&member->error, WEIR_IO_FAILED,
                         "the offsets of the group %s were written by a newer weir",
                         member->kafka->group);
    }
    bool ok = true;
    const char *owner;
    json_t *unused;
    json_object_foreach(owners, owner, unused)
    {
        if (ok && is_transactional(member) && strcmp(owner, member->id) != 0)
            ok = fence(member, owner);
    }
    json_decref(owners);
    return ok;
}

static bool read_from_last_commit(weir_member *member)
{
    weir_inbox *inbox = member->inbox;
    weir_offsets *list = rd_kafka_topic_partition_list_copy(member->assigned);
    rd_kafka_resp_err_t code = weir_offsets_read(inbox->consumer, list);
    if (!code) {
        weir_inbox_assign(inbox, list);
        for (size_t i = 0; i < inbox->count; i++)
            inbox->partitions[i].budget = weir_offset_budget(&list->elems[i]);
        tell_rider(member);
    }
    rd_kafka_topic_partition_list_destroy(list);
    return !code || offsets_setback(member, code, "read");
}

static bool adopt(weir_member *member)
{
    weir_kafka *kafka = member->kafka;
    if (kafka->writes_topics && !weir_courier_start(kafka->bound, transactional_id(member)))
        return courier_setback(member, kafka->bound);
    rd_kafka_resp_err_t code = weir_inbox_survey(member->inbox, &member->error);
    if (code)
        return setback(member, code);
    if (!fence_last_owners(member) || !read_from_last_commit(member) ||
        !sign(member, weir_offsets_of(member->inbox, transactional_id(member))))
        return false;

    member->reading = true;
    member->dirty = member->urgent = false;
    member->handled = 0;
    member->committed_at = weir_steady_clock();
    return true;
}

bool weir_member_claim(weir_member *member)
{
    weir_inbox *inbox = member->inbox;
    weir_offsets *list = NULL;
    for (weir_partition *p = inbox->partitions; p < inbox->partitions + inbox->count; p++) {
        if (p->position >= 0 || p->fetched < 0)
            continue;
        p->position = weir_partition_next(p);
        list = list ? list : rd_kafka_topic_partition_list_new(1);
        weir_offsets_add(list, p, transactional_id(member));
    }
    if (!list)
        return true;
    member->dirty = true; /* the ledger has yet to hear of them */
    return sign(member, list);
}

static bool commit_offsets(weir_member *member, const weir_offsets *list)
{
    weir_courier *courier = member->kafka->bound;
    if (is_transactional(member))
        return weir_courier_commit(courier, list, member->membership) ||
               courier_setback(member, courier);
    if (!weir_courier_flush(courier))
        return courier_setback(member, courier);
    return sign(member, rd_kafka_topic_partition_list_copy(list));
}

static bool has_offsets(const weir_inbox *inbox)
{
    for (size_t i = 0; i < inbox->count; i++)
        if (inbox->partitions[i].position >= 0)
            return true;
    return false;
}

static bool commit(weir_member *member)
{
    weir_source *source = member->source;
    weir_time began = weir_steady_clock();
    if (member->handled && source->deliver && !source->deliver(source->engine, &member->error)) {
        member->failed = true;
        return false;
    }
    /* Only by its offsets can the group refuse a transaction from a member that it has expelled. */
    if (has_offsets(member->inbox)) {
        if (member->rider.committing)
            member->rider.committing(member->rider.context);
        weir_offsets *list = weir_offsets_of(member->inbox, transactional_id(member));
        bool ok = commit_offsets(member, list);
        rd_kafka_topic_partition_list_destroy(list);
        if (!ok)
            return false;
        if (member->rider.committed)
            member->rider.committed(member->rider.context);
    }
    if (member->troubled_since)
        weir_log(WEIR_LOG_INFO, "the group %s commits again", member->kafka->group);
    member->troubled_since = 0;
    member->dirty = member->urgent = false;
    member->handled = 0;
    member->committed_at = weir_steady_clock();
    member->commit_time = member->committed_at - began;
    return true;
}

static void forget_assignment(weir_member *member)
{
    if (member->assigned) {
        rd_kafka_topic_partition_list_destroy(member->assigned);
        rd_kafka_consumer_group_metadata_destroy(member->membership);
    }
    member->assigned = NULL;
    member->reading = false;
}

void weir_member_rebalance(weir_member *member, rd_kafka_resp_err_t change,
                           const weir_offsets *partitions)
{
    rd_kafka_t *consumer = member->inbox->consumer;
    if (member->reading && rd_kafka_assignment_lost(consumer)) {
        weir_fail(&member->error, WEIR_IO_FAILED, "the group %s has expelled this instance",
                  member->kafka->group);
        setback(member, RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST);
    }
    if (member->reading && !member->failed && (!member->dirty || commit(member)))
        release(member);
    forget_assignment(member);
    if (change != RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        weir_inbox_unassign(member->inbox);
        tell_rider(member);
        return;
    }
    /* Taken now: once expelled, librdkafka reports a generation that brokers do not check. */
    member->membership = rd_kafka_consumer_group_metadata(consumer);
    member->assigned = rd_kafka_topic_partition_list_copy(partitions);
    member->retry_at = 0;
    weir_offsets *none_yet = rd_kafka_topic_partition_list_new(0);
    weir_inbox_assign(member->inbox, none_yet);
    rd_kafka_topic_partition_list_destroy(none_yet);
    tell_rider(member);
}

bool weir_member_join(weir_member *member, weir_source *source, weir_inbox *inbox,
                      weir_error *error)
{
    weir_kafka *kafka = inbox->kafka;
    *member = (weir_member){.kafka = kafka, .inbox = inbox, .source = source};
    /* Two live instances with one id would fence each other for ever, so the user's is a prefix. */
    const char *prefix = weir_kafka_property(kafka, "transactional.id");
    snprintf(member->id, sizeof member->id, "%s%.250s.%016" PRIx64, prefix ? "" : "weir.",
             prefix ? prefix : kafka->group, weir_kafka_token());

    weir_offsets *topics = rd_kafka_topic_partition_list_new((int)inbox->input_count);
    for (size_t i = 0; i < inbox->input_count; i++)
        rd_kafka_topic_partition_list_add(topics, inbox->inputs[i].name, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(inbox->consumer, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return !code || weir_kafka_fail(error, code, "cannot join the group %s", kafka->group);
}

static weir_time time_to_commit(const weir_member *member, bool busy)
{
    if (!member->reading || !member->dirty)
        return WEIR_END_OF_TIME;
    if (member->urgent)
        return 0;
    /* Commits take at most a fifth of the time, once there is more to read than time to read it. */
    weir_time interval =
        busy && 4 * member->commit_time > COMMIT_LIVE ? 4 * member->commit_time : COMMIT_LIVE;
    if (!is_transactional(member) || interval > COMMIT_SELDOM ||
        (busy && member->kafka->lag > BACKLOG))
        interval = COMMIT_SELDOM;
    weir_time left = member->committed_at + interval - weir_steady_clock();
    return left > 0 ? left : 0;
}

weir_time weir_member_leisure(const weir_member *member)
{
    return time_to_commit(member, false);
}

bool weir_member_tend(weir_member *member, bool busy, weir_error *error)
{
    if (member->reading && !weir_courier_tend(member->kafka->bound))
        courier_setback(member, member->kafka->bound);
    if (!member->failed && !member->reading && member->assigned &&
        !rd_kafka_assignment_lost(member->inbox->consumer) &&
        weir_steady_clock() >= member->retry_at && adopt(member))
        member->dirty = member->troubled_since != 0; /* a commit shows that the trouble is over */
    if (!member->failed && time_to_commit(member, busy) == 0)
        commit(member);
    if (member->failed)
        *error = member->error;
    return !member->failed;
}

static bool others_have_ended(weir_member *member)
{
    int32_t partitions = 0;
    for (size_t i = 0; i < member->inbox->input_count; i++)
        partitions += member->inbox->inputs[i].partitions;
    if (member->assigned->cnt == partitions)
        return true;
    if (!member->ends)
        member->ends = weir_offsets_ends(member->inbox);
    return member->ends && weir_offsets_reached(member->kafka, member->ends, member->assigned);
}

bool weir_member_all_read(weir_member *member)
{
    if (!member->reading || weir_inbox_watermark(member->inbox) != WEIR_END_OF_TIME ||
        (member->dirty && !commit(member)) || !others_have_ended(member))
        return false;
    /* One more commit tells the ledger. */
    member->all_read = true;
    return member->all_read = !member->rider.committing || commit(member);
}

void weir_member_leave(weir_member *member)
{
    if (member->kafka) {
        forget_assignment(member);
        weir_courier_stop(member->kafka->bound);
        weir_inbox_leave(member->inbox);
        forget_assignment(member);
    }
    if (member->ends)
        rd_kafka_topic_partition_list_destroy(member->ends);
    member->ends = NULL;
}

bool weir_member_finish(weir_member *member, weir_error *error)
{
    member->closing = true;
    bool ok = !member->reading || !member->dirty || commit(member);
    if (!ok)
        *error = member->error;
    else if (member->reading && !member->kafka->troubled)
        release(member);
    weir_member_leave(member);
    return ok;
}
