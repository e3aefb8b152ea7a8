/* The user's properties for librdkafka, from -F and -X. */
#include "io_kafka/client.h"

#include "base/log.h"
#include "base/memory.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* weir's promises rest on these, so the user's values give way. */
static const weir_property reserved[] = {
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"isolation.level", "read_committed"},
    {"partition.assignment.strategy", "range"},
    {"group.protocol", "classic"},
};

static weir_text trim(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return (weir_text){start, (size_t)(end - start)};
}

static bool is_reserved(const char *name, const char *value)
{
    for (size_t i = 0; i < WEIR_COUNT(reserved); i++) {
        if (strcmp(name, reserved[i].name) != 0)
            continue;
        if (strcmp(value, reserved[i].value) != 0)
            weir_log(WEIR_LOG_WARNING, "the Kafka property %s is ignored: weir needs it to be %s",
                     name, reserved[i].value);
        return true;
    }
    return false;
}

static bool check(const char *name, const char *value, weir_error *error)
{
    char cause[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, cause, sizeof cause);
    rd_kafka_conf_destroy(conf);
    if (result == RD_KAFKA_CONF_OK)
        return true;
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return weir_fail(error, WEIR_BAD_USAGE, "librdkafka %s has no property %s",
                         rd_kafka_version_str(), name);
    if (*value && strstr(cause, value))
        return weir_fail(error, WEIR_BAD_USAGE, "librdkafka does not take this value for %s", name);
    return weir_fail(error, WEIR_BAD_USAGE, "%s: %s", name, cause);
}

static bool add(weir_kafka *kafka, const char *pair, weir_error *error)
{
    const char *equals = strchr(pair, '=');
    weir_text key = equals ? trim(pair, equals) : WEIR_TEXT("");
    /* With a mistyped joint, what stands before an = could be most of a password. */
    if (key.size == 0 || strspn(key.data, "abcdefghijklmnopqrstuvwxyz0123456789._") < key.size)
        return weir_fail(error, WEIR_BAD_USAGE, "a Kafka property is written KEY=VALUE");

    weir_text text = trim(equals + 1, equals + strlen(equals));
    char *name = weir_must(strndup(key.data, key.size));
    char *value = weir_must(strndup(text.data, text.size));
    bool ignored = is_reserved(name, value);
    bool ok = ignored || check(name, value, error);
    if (ok && !ignored)
        json_object_set_new(kafka->properties,
                            strcmp(name, "metadata.broker.list") == 0 ? "bootstrap.servers" : name,
                            json_string_nocheck(value));
    free(name);
    free(value);
    return ok;
}

static bool read_file(weir_kafka *kafka, const char *path, weir_error *error)
{
    FILE *file = weir_try(fopen(path, "re"));
    if (!file)
        return weir_fail(error, WEIR_BAD_USAGE, "-F %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    bool ok = true;
    for (int number = 1; ok && getline(&line, &capacity, file) >= 0; number++) {
        const char *start = line + (strncmp(line, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
        start += strspn(start, " \t\r\n");
        if (*start && *start != '#' && !add(kafka, start, error))
            ok = weir_fail_in(error, "%s, line %d", path, number);
    }
    if (ok && ferror(file))
        ok = weir_fail(error, WEIR_BAD_USAGE, "-F %s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return ok;
}

bool weir_kafka_read_properties(weir_kafka *kafka, weir_error *error)
{
    const weir_kafka_settings *settings = &kafka->settings;
    kafka->properties = weir_must(json_object());
    if (settings->config_file && !read_file(kafka, settings->config_file, error))
        return false;
    for (size_t i = 0; i < settings->properties.count; i++)
        if (!add(kafka, settings->properties.items[i], error))
            return weir_fail_in(error, "-X");
    return true;
}

const char *weir_kafka_property(const weir_kafka *kafka, const char *name)
{
    return json_string_value(json_object_get(kafka->properties, name));
}
