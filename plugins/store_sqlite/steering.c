#include "store_sqlite/steering.h"

#include "base/memory.h"
#include "store_sqlite/documents.h"
#include "store_sqlite/folder.h"

#include <stdlib.h>

struct weir_steering {
    weir_database *database;
    char *folder;
};

bool weir_steering_has_state(const char *folder)
{
    return weir_database_exists(folder);
}

weir_steering *weir_steering_open(const char *folder, weir_error *error)
{
    if (!weir_database_exists(folder)) {
        weir_fail(error, WEIR_IO_FAILED, "%s holds no state: name the --state of a weir that ran",
                  folder);
        return NULL;
    }
    weir_database *database = weir_database_open(folder, error);
    if (!database)
        return NULL;
    weir_steering *steering = weir_alloc(1, sizeof *steering);
    *steering = (weir_steering){database, weir_strdup(folder)};
    return steering;
}

void weir_steering_close(weir_steering *steering)
{
    if (!steering)
        return;
    weir_database_close(steering->database);
    free(steering->folder);
    free(steering);
}

/* Adds the numbers of a table's rows, from `first` on. */
static bool list_rows(weir_database *database, weir_table_name table, int64_t first, json_t *list,
                      weir_error *error)
{
    int64_t number = first - 1;
    while (weir_database_next(database, table, number + 1, &number, error)) {
        if (number < 0)
            return true;
        json_array_append_new(list, json_integer(number));
    }
    return false;
}

json_t *weir_steering_status(weir_steering *steering, weir_error *error)
{
    weir_database *database = steering->database;
    json_t *versions = weir_must(json_array());
    json_t *waiting = weir_must(json_array());
    json_t *status = NULL;
    weir_head head = {0};
    /* Commands first: one that no longer waits shows in the head, and the head's policy is listed.
     */
    if (list_rows(database, WEIR_TABLE_COMMANDS, 0, waiting, error) &&
        weir_head_get(database, &head, error) &&
        list_rows(database, WEIR_TABLE_POLICIES, 0, versions, error))
        status = weir_must(json_pack("{sO? sO sb sI}", "policy", head.policy, "versions", versions,
                                     "running", weir_folder_is_claimed(steering->folder), "waiting",
                                     (json_int_t)json_array_size(waiting)));
    weir_head_free(&head);
    json_decref(versions);
    json_decref(waiting);
    return status;
}

weir_policy *weir_steering_policy(weir_steering *steering, uint32_t version, weir_error *error)
{
    int64_t found = 0;
    if (!weir_database_next(steering->database, WEIR_TABLE_POLICIES, version, &found, error))
        return NULL;
    if (found == version)
        return weir_history_get(steering->database, version, error);
    weir_fail(error, WEIR_BAD_USAGE, "%s has no policy version %u: `weir policy list` shows them",
              steering->folder, version);
    return NULL;
}

bool weir_steering_command(weir_steering *steering, weir_command command, uint32_t version,
                           weir_error *error)
{
    if (command == WEIR_PIN) {
        weir_policy *pinned = weir_steering_policy(steering, version, error);
        if (!pinned)
            return false;
        weir_policy_free(pinned);
    }
    weir_database *database = steering->database;
    weir_head head = {0};
    int64_t last = 0;
    bool left = weir_database_begin(database, error) && weir_head_get(database, &head, error) &&
                weir_database_last(database, WEIR_TABLE_COMMANDS, &last, error) &&
                weir_order_put(database, last < 0 ? head.commands : last + 1, command,
                               command == WEIR_PIN ? version : 0, error) &&
                weir_database_commit(database, error);
    if (!left)
        weir_database_roll_back(database);
    weir_head_free(&head);
    return left;
}
