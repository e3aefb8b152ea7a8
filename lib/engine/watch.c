#include "engine/watch.h"

#include "base/memory.h"
#include "base/wait.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define FRESH (500 * WEIR_MILLISECOND)
#define LONGEST_WAIT (400 * WEIR_MILLISECOND) /* then an old view is better than none */

struct weir_watch {
    pthread_mutex_t lock;
    pthread_cond_t shown;
    weir_pulse pulse;
    uint32_t version;
    struct {
        char *text; /* as jansson's reference counts do not order what threads do to a value */
        weir_time made;
        weir_time deadline; /* which all who wait for it share */
        atomic_bool wanted;
    } views[WEIR_VIEW_COUNT];
};

weir_watch *weir_watch_new(void)
{
    weir_watch *watch = weir_alloc(1, sizeof *watch);
    pthread_mutex_init(&watch->lock, NULL);
    pthread_cond_init(&watch->shown, NULL);
    return watch;
}

void weir_watch_free(weir_watch *watch)
{
    if (!watch)
        return;
    for (size_t view = 0; view < WEIR_VIEW_COUNT; view++)
        free(watch->views[view].text);
    free(watch);
}

void weir_watch_beat(weir_watch *watch, const weir_meter *meter)
{
    pthread_mutex_lock(&watch->lock);
    watch->pulse.meter = *meter;
    watch->pulse.beat = weir_steady_clock();
    pthread_mutex_unlock(&watch->lock);
}

void weir_watch_policy(weir_watch *watch, uint32_t version, bool follows)
{
    pthread_mutex_lock(&watch->lock);
    watch->version = version;
    watch->pulse.follows = follows;
    pthread_mutex_unlock(&watch->lock);
}

bool weir_watch_is_wanted(const weir_watch *watch, weir_view view)
{
    return watch->views[view].wanted;
}

void weir_watch_show(weir_watch *watch, weir_view view, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    pthread_mutex_lock(&watch->lock);
    char *old = watch->views[view].text;
    watch->views[view].text = text;
    watch->views[view].made = weir_steady_clock();
    watch->views[view].wanted = false;
    pthread_cond_broadcast(&watch->shown);
    pthread_mutex_unlock(&watch->lock);
    free(old);
}

weir_pulse weir_watch_pulse(weir_watch *watch)
{
    pthread_mutex_lock(&watch->lock);
    weir_pulse pulse = watch->pulse;
    pulse.meter.policy_version[0] = watch->version;
    pthread_mutex_unlock(&watch->lock);
    return pulse;
}

json_t *weir_watch_view(weir_watch *watch, weir_view view)
{
    pthread_mutex_lock(&watch->lock);
    weir_time now = weir_steady_clock();
    if (now - watch->views[view].made > FRESH && !watch->views[view].wanted) {
        watch->views[view].wanted = true;
        watch->views[view].deadline = now + LONGEST_WAIT;
    }
    while (watch->views[view].wanted &&
           weir_wait_until(&watch->shown, &watch->lock, watch->views[view].deadline))
        continue;
    char *text = watch->views[view].text ? weir_strdup(watch->views[view].text) : NULL;
    pthread_mutex_unlock(&watch->lock);
    json_t *json = json_loads(text, JSON_ALLOW_NUL, NULL);
    free(text);
    return json;
}
