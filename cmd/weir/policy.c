/* weir policy: reads and steers the policy of a state folder or a Kafka group. */
#include "base/memory.h"
#include "commands.h"
#include "io_kafka/group.h"
#include "policy_report.h"
#include "store_sqlite/steering.h"

#include <stdlib.h>
#include <unistd.h>

#define PATIENCE (3 * WEIR_SECOND) /* for a running weir to obey */
#define PAUSE_US 20000

typedef enum {
    PIN = WEIR_PIN,
    FREEZE = WEIR_FREEZE,
    RESUME = WEIR_RESUME,
    LIST = RESUME + 1,
    SHOW = RESUME + 2,
    ACTIONS = RESUME + 3
} action;

static const char *const action_names[ACTIONS] = {
    [PIN] = "pin", [FREEZE] = "freeze", [RESUME] = "resume", [LIST] = "list", [SHOW] = "show"};

typedef struct {
    action action;
    int64_t version; /* or -1 */
} request;

/* One of the two is open. */
typedef struct {
    weir_steering *folder;
    weir_kafka *group;
    json_t *posted; /* by the group */
} target;

static bool parse_version(const char *word, int64_t *version, weir_error *error)
{
    char *end = NULL;
    *version = strtoll(word, &end, 10);
    return (*word >= '0' && *word <= '9' && !*end && *version <= UINT32_MAX) ||
           weir_fail(error, WEIR_BAD_USAGE,
                     "\"%.40s\" is no version; `weir policy list` shows them", word);
}

static bool parse_request(weir_strings words, request *asked, weir_error *error)
{
    *asked = (request){.version = -1};
    while (asked->action < ACTIONS && strcmp(words.items[0], action_names[asked->action]) != 0)
        asked->action++;
    if (asked->action == ACTIONS)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "weir policy takes list, show, pin, freeze or resume, not \"%.40s\"",
                         words.items[0]);
    if (words.count == 1)
        return asked->action != PIN ||
               weir_fail(error, WEIR_BAD_USAGE,
                         "pin needs a version; `weir policy list` shows them");
    if (asked->action != PIN && asked->action != SHOW)
        return weir_fail(error, WEIR_BAD_USAGE, "%s takes no version", words.items[0]);
    return parse_version(words.items[1], &asked->version, error);
}

/* A run's config may name both: a group that spills to a folder, or a folder fed from a topic. */
static bool open_target(const weir_options *options, target *opened, weir_error *error)
{
    if (options->state && (!options->group || weir_steering_has_state(options->state)))
        return (opened->folder = weir_steering_open(options->state, error));
    if (!options->group)
        return weir_fail(error, WEIR_BAD_USAGE,
                         "say whose policy: --state DIR, or -b HOST:PORT -G GROUP");
    weir_kafka_settings settings = {
        .brokers = options->brokers,
        .group = options->group,
        .config_file = options->kafka_config,
        .properties = {(const char *const *)options->kafka_properties.items,
                       options->kafka_properties.count},
    };
    return (opened->group = weir_kafka_open(&settings, error));
}

/* As weir_steering_status, though a group knows neither what is running nor what waits. */
static json_t *read_status(target *from, weir_error *error)
{
    if (from->folder)
        return weir_steering_status(from->folder, error);
    json_decref(from->posted);
    if (!(from->posted = weir_group_read(from->group, error)))
        return NULL;
    const json_t *history = json_object_get(from->posted, "history");
    json_t *versions = weir_must(json_array());
    for (size_t i = 0; i < json_array_size(history); i++)
        json_array_append(versions, json_object_get(json_array_get(history, i), "version"));
    json_t *policy = json_object_get(json_object_get(from->posted, "stats"), "policy");
    return weir_must(json_pack("{sO? so}", "policy", policy, "versions", versions));
}

/* The nth of the versions in the status that was last read. */
static weir_policy *read_policy(const target *from, const json_t *status, size_t nth,
                                weir_error *error)
{
    if (from->group)
        return weir_policy_from_json(json_array_get(json_object_get(from->posted, "history"), nth),
                                     error);
    json_int_t version =
        json_integer_value(json_array_get(json_object_get(status, "versions"), nth));
    return weir_steering_policy(from->folder, (uint32_t)version, error);
}

static bool list(const target *from, json_t *status, bool as_json, weir_error *error)
{
    json_t *versions = json_object_get(status, "versions");
    for (size_t i = 0; i < json_array_size(versions); i++) {
        weir_policy *policy = read_policy(from, status, i, error);
        if (!policy)
            return false;
        json_array_set_new(versions, i,
                           weir_policy_summary(policy, json_object_get(status, "policy")));
        weir_policy_free(policy);
    }
    return weir_print_history(status, as_json, error);
}

static bool show(const target *from, const json_t *status, int64_t version, bool as_json,
                 weir_error *error)
{
    const json_t *current = json_object_get(status, "policy");
    const json_t *versions = json_object_get(status, "versions");
    if (version < 0)
        version = json_integer_value(json_object_get(current, "version"));
    size_t nth = 0;
    while (nth < json_array_size(versions) &&
           json_integer_value(json_array_get(versions, nth)) != version)
        nth++;
    if (nth == json_array_size(versions))
        return weir_fail(error, WEIR_BAD_USAGE,
                         "there is no policy %lld; `weir policy list` shows them",
                         (long long)version);
    weir_policy *policy = read_policy(from, status, nth, error);
    bool shown = policy && weir_print_policy(policy, current, as_json, error);
    weir_policy_free(policy);
    return shown;
}

/* Returns the status once a weir has obeyed, or none is running, or patience has run out. */
static json_t *command(target *to, request asked, bool *obeyed, weir_error *error)
{
    weir_command order = (weir_command)asked.action;
    uint32_t version = asked.action == PIN ? (uint32_t)asked.version : 0;
    if (to->group)
        return weir_group_command(to->group, order, version, obeyed, error) ? read_status(to, error)
                                                                            : NULL;
    if (!weir_steering_command(to->folder, order, version, error))
        return NULL;
    for (weir_time deadline = weir_steady_clock() + PATIENCE;; usleep(PAUSE_US)) {
        json_t *status = read_status(to, error);
        *obeyed = json_integer_value(json_object_get(status, "waiting")) == 0;
        if (*obeyed || json_is_false(json_object_get(status, "running")) ||
            weir_steady_clock() > deadline)
            return status;
        json_decref(status);
    }
}

static bool serve(target *on, request asked, bool as_json, weir_error *error)
{
    bool obeyed = false;
    json_t *status =
        asked.action < LIST ? command(on, asked, &obeyed, error) : read_status(on, error);
    if (!status)
        return false;
    bool served = false;
    if (asked.action == LIST)
        served = list(on, status, as_json, error);
    else if (asked.action == SHOW)
        served = show(on, status, asked.version, as_json, error);
    else
        served = weir_print_outcome(status, obeyed, as_json, error);
    json_decref(status);
    return served;
}

bool weir_policy_command(const weir_options *options, weir_error *error)
{
    request asked;
    target on = {0};
    bool served = parse_request(options->operands, &asked, error) &&
                  open_target(options, &on, error) && serve(&on, asked, options->json, error);
    weir_steering_close(on.folder);
    json_decref(on.posted);
    if (on.group)
        weir_kafka_close(on.group);
    return served;
}
