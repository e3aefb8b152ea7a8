/*
 * kafka_latency BROKER INPUT OUTPUT RATE COUNT
 *
 * Produces COUNT events to INPUT at RATE a second, and prints for each the microseconds until a
 * read_committed consumer of OUTPUT's four partitions had its decision. It first waits until the
 * filter answers at all.
 */
#include <librdkafka/rdkafka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PARTITIONS 4

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static rd_kafka_t *client(rd_kafka_type_t type, const char *broker)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "bootstrap.servers", broker, NULL, 0);
    rd_kafka_conf_set(conf, "socket.nagle.disable", "true", NULL, 0);
    if (type == RD_KAFKA_PRODUCER) {
        /* A request for each event would measure the broker's queue and nothing else. */
        rd_kafka_conf_set(conf, "linger.ms", "2", NULL, 0);
        rd_kafka_conf_set(conf, "enable.idempotence", "true", NULL, 0);
        rd_kafka_conf_set(conf, "partitioner", "murmur2", NULL, 0);
    }
    return rd_kafka_new(type, conf, NULL, 0);
}

static void produce(rd_kafka_topic_t *topic, long id)
{
    char key[24];
    char value[128];
    int key_size = snprintf(key, sizeof key, "%ld", id);
    int size =
        snprintf(value, sizeof value, "{\"ts\":%ld,\"id\":%ld,\"score\":0.%03ld,\"amount\":50}",
                 microseconds(), id, id % 1000);
    rd_kafka_produce(topic, RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value, (size_t)size, key,
                     (size_t)key_size, NULL);
}

/* The age of the next decision, or -1 if none comes in time. */
static long receive(rd_kafka_queue_t *queue, int timeout_ms)
{
    rd_kafka_message_t *message = rd_kafka_consume_queue(queue, timeout_ms);
    if (!message)
        return -1;
    const char *value = message->payload;
    long age = message->err ? -1 : microseconds() - strtol(value + strlen("{\"ts\":"), NULL, 10);
    rd_kafka_message_destroy(message);
    return age;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    long rate = strtol(argv[4], NULL, 10);
    long count = strtol(argv[5], NULL, 10);
    rd_kafka_topic_t *input = rd_kafka_topic_new(client(RD_KAFKA_PRODUCER, argv[1]), argv[2], NULL);
    rd_kafka_t *consumer = client(RD_KAFKA_CONSUMER, argv[1]);
    rd_kafka_topic_t *output = rd_kafka_topic_new(consumer, argv[3], NULL);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(consumer);
    for (int partition = 0; partition < PARTITIONS; partition++)
        rd_kafka_consume_start_queue(output, partition, RD_KAFKA_OFFSET_BEGINNING, queue);

    produce(input, count);
    if (receive(queue, 120000) < 0)
        return 1;
    long began = microseconds();
    for (long sent = 0, received = 0; received < count;) {
        while (sent < count && sent * 1000000 / rate <= microseconds() - began)
            produce(input, sent++);
        long age = receive(queue, sent < count ? 1 : 60000);
        if (age < 0 && sent == count)
            return 1;
        if (age >= 0 && ++received)
            printf("%ld\n", age);
    }
    return 0;
}
