#include "io_kafka/group/ballot.h"

#include <inttypes.h>
#include <stdio.h>

static void on_rebalance(rd_kafka_t *consumer, rd_kafka_resp_err_t change,
                         rd_kafka_topic_partition_list_t *partitions, void *opaque)
{
    weir_ballot *ballot = opaque;
    if (change != RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) {
        rd_kafka_assign(consumer, NULL);
        return;
    }
    ballot->elected = false;
    for (int i = 0; i < partitions->cnt; i++)
        ballot->elected |= partitions->elems[i].partition == 0;
    rd_kafka_topic_partition_list_t *nothing = rd_kafka_topic_partition_list_new(0);
    rd_kafka_assign(consumer, nothing);
    rd_kafka_topic_partition_list_destroy(nothing);
}

static void set_callbacks(rd_kafka_conf_t *conf)
{
    rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
}

bool weir_ballot_open(weir_ballot *ballot, weir_kafka *kafka, const weir_group_names *names,
                      weir_error *error)
{
    const char *chosen = weir_kafka_property(kafka, "client.id");
    char name[WEIR_KAFKA_ID_SIZE];
    snprintf(name, sizeof name, "%.250s-%" PRId64, chosen ? chosen : "weir", weir_wall_clock());
    weir_role role = {
        .type = RD_KAFKA_CONSUMER,
        .defaults = WEIR_PROPERTIES({"heartbeat.interval.ms", "2000"}),
        .fixed = WEIR_PROPERTIES({"group.id", names->ballot}, {"client.id", name},
                                 {"allow.auto.create.topics", "false"}),
        .opaque = ballot,
        .prepare = set_callbacks,
    };
    *ballot = (weir_ballot){.part.kafka = kafka};
    if (!(ballot->consumer = weir_kafka_client(kafka, &role, error)))
        return false;
    rd_kafka_poll_set_consumer(ballot->consumer);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, names->ledger, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(ballot->consumer, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return !code || weir_kafka_fail(error, code, "cannot join the group %s", names->ballot);
}

void weir_ballot_close(weir_ballot *ballot)
{
    if (!ballot->consumer)
        return;
    if (!ballot->part.kafka->troubled)
        rd_kafka_consumer_close(ballot->consumer);
    rd_kafka_destroy_flags(ballot->consumer, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

bool weir_ballot_tend(weir_ballot *ballot, weir_error *error)
{
    rd_kafka_message_t *message;
    while ((message = rd_kafka_consumer_poll(ballot->consumer, 0))) {
        rd_kafka_resp_err_t code = message->err;
        rd_kafka_message_destroy(message);
        if (weir_kafka_hopeless(code) || code == RD_KAFKA_RESP_ERR__FATAL)
            return weir_kafka_fail(error, code,
                                   "cannot elect a learner in the group weir.%s.learner",
                                   ballot->part.kafka->group);
    }
    return true;
}
