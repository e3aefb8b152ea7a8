#include "store_sqlite/documents.h"

#include "base/memory.h"

bool weir_head_put(weir_database *database, const weir_head *head, weir_error *error)
{
    json_t *json = weir_must(json_pack("{s[II] s[II] sI sO* sO*}", "snapshot", head->snapshot.first,
                                       head->snapshot.end, "batches", head->batches.first,
                                       head->batches.end, "commands", head->commands, "progress",
                                       head->progress, "policy", head->policy));
    bool put =
        weir_database_put_json(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_HEAD, json, error);
    json_decref(json);
    return put &&
           weir_database_drop_below(database, WEIR_TABLE_SNAPSHOT, head->snapshot.first, error) &&
           weir_database_drop_below(database, WEIR_TABLE_BATCHES, head->batches.first, error) &&
           weir_database_drop_below(database, WEIR_TABLE_COMMANDS, head->commands, error);
}

bool weir_head_get(weir_database *database, weir_head *head, weir_error *error)
{
    *head = (weir_head){0};
    json_t *json =
        weir_database_get_json(database, WEIR_TABLE_DOCUMENTS, WEIR_DOCUMENT_HEAD, error);
    if (!json)
        return false;
    bool whole = json_unpack(json, "{s[II] s[II] sI}", "snapshot", &head->snapshot.first,
                             &head->snapshot.end, "batches", &head->batches.first,
                             &head->batches.end, "commands", &head->commands) == 0;
    if (whole) {
        head->progress = json_incref(json_object_get(json, "progress"));
        head->policy = json_incref(json_object_get(json, "policy"));
    }
    json_decref(json);
    return whole || weir_database_damaged(database, "its head is incomplete", error);
}

void weir_head_free(weir_head *head)
{
    json_decref(head->progress);
    json_decref(head->policy);
    *head = (weir_head){0};
}

bool weir_history_put(weir_database *database, const weir_policy *policy, weir_error *error)
{
    json_t *json = weir_policy_to_json(policy);
    bool put = weir_database_put_json(database, WEIR_TABLE_POLICIES, policy->version, json, error);
    json_decref(json);
    return put;
}

weir_policy *weir_history_get(weir_database *database, uint32_t version, weir_error *error)
{
    json_t *json = weir_database_get_json(database, WEIR_TABLE_POLICIES, version, error);
    if (!json)
        return NULL;
    weir_error cause;
    weir_policy *policy = weir_policy_from_json(json, &cause);
    if (!policy)
        weir_database_damaged(database, cause.message, error);
    json_decref(json);
    return policy;
}

bool weir_order_put(weir_database *database, int64_t number, weir_command command, uint32_t version,
                    weir_error *error)
{
    json_t *json =
        weir_must(json_pack("{si sI}", "command", (int)command, "version", (json_int_t)version));
    bool put = weir_database_put_json(database, WEIR_TABLE_COMMANDS, number, json, error);
    json_decref(json);
    return put;
}

bool weir_order_get(weir_database *database, int64_t first, weir_order *order, weir_error *error)
{
    *order = (weir_order){.entry = {.kind = WEIR_ENTRY_COMMAND, .time = WEIR_NO_TIME}};
    if (!weir_database_next(database, WEIR_TABLE_COMMANDS, first, &order->number, error))
        return false;
    if (order->number < 0)
        return true;
    json_t *json = weir_database_get_json(database, WEIR_TABLE_COMMANDS, order->number, error);
    if (!json)
        return false;
    order->entry.command = (uint8_t)json_integer_value(json_object_get(json, "command"));
    order->entry.version = (uint32_t)json_integer_value(json_object_get(json, "version"));
    json_decref(json);
    return order->entry.command != WEIR_PIN ||
           (order->pinned = weir_history_get(database, order->entry.version, error));
}
