#include "engine/progress.h"

#include "base/utf8.h"

/* Files of earlier jobs are remembered, so that one given again is not decided twice. */
#define MOST_EARLIER 400

/* A name may be any bytes. */
static json_t *name_to_json(const char *name)
{
    weir_buffer text = {0};
    weir_utf8_mend(weir_text_of(name), SIZE_MAX, &text);
    json_t *json = json_string(weir_buffer_string(&text));
    weir_buffer_free(&text);
    return json;
}

json_t *weir_progress_named(json_t *record, const char *name, const char *path)
{
    json_object_set_new(record, "name", name_to_json(name));
    json_object_set_new(record, "path", name_to_json(path));
    return record;
}

static bool share(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static const json_t *find_like(const json_t *records, const json_t *wanted)
{
    const json_t *namesake = NULL;
    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);
        if (share(record, wanted, "path"))
            return record;
        if (!namesake && share(record, wanted, "name"))
            namesake = record;
    }
    return namesake;
}

const json_t *weir_progress_find(const json_t *records, const char *name, const char *path)
{
    if (!path)
        return NULL;
    json_t *wanted = weir_progress_named(json_object(), name, path);
    const json_t *found = find_like(records, wanted);
    json_decref(wanted);
    return found;
}

void weir_progress_keep(json_t *records, const json_t *earlier)
{
    for (size_t i = 0; i < json_array_size(earlier) && i < MOST_EARLIER; i++)
        if (!find_like(records, json_array_get(earlier, i)))
            json_array_append_new(records, json_deep_copy(json_array_get(earlier, i)));
}

static bool is_record_of(const json_t *input, const weir_source *source)
{
    if (!source->path)
        return false;
    json_t *wanted = weir_progress_named(json_object(), source->name, source->path);
    bool same = share(input, wanted, "path") || share(input, wanted, "name");
    json_decref(wanted);
    return same;
}

static bool is_among(const json_t *input, weir_sources sources)
{
    for (size_t i = 0; i < sources.count; i++)
        if (is_record_of(input, sources.sources[i]))
            return true;
    return false;
}

bool weir_progress_bookmarks(const json_t *progress, weir_sources sources, weir_bookmark *bookmarks,
                             weir_error *error)
{
    size_t at = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(progress, "inputs"), at, input)
    {
        json_int_t offset = 0, hash = 0, lines = 0, errors = 0;
        int ended = 0;
        const char *name = NULL;
        if (json_unpack(input, "{s:s, s:I, s:I, s:I, s:I, s:b}", "name", &name, "offset", &offset,
                        "hash", &hash, "lines", &lines, "errors", &errors, "ended", &ended))
            return weir_fail(error, WEIR_IO_FAILED, "the state's record of its inputs is damaged");
        size_t i = 0;
        while (i < sources.count &&
               (bookmarks[i].place.offset || !is_record_of(input, sources.sources[i])))
            i++;
        if (i < sources.count)
            bookmarks[i] = (weir_bookmark){
                {i, (uint64_t)offset, (uint64_t)hash}, (uint64_t)lines, (uint64_t)errors, ended};
        else if (!ended && offset > 0)
            return weir_fail(error, WEIR_BAD_USAGE,
                             "the input is not the one that the state recorded, which is part way "
                             "through %s. Finish that, or use a new --state",
                             name);
    }
    return true;
}

static json_t *inputs_of(const weir_standing *standing)
{
    json_t *inputs = json_array();
    for (size_t i = 0; i < standing->sources.count; i++) {
        const weir_source *source = standing->sources.sources[i];
        const weir_bookmark *bookmark = &standing->bookmarks[i];
        if (!source->path)
            continue;
        json_t *input = json_pack(
            "{s:I, s:I, s:I, s:I, s:b}", "offset", (json_int_t)bookmark->place.offset, "hash",
            (json_int_t)bookmark->place.hash, "lines", (json_int_t)bookmark->lines, "errors",
            (json_int_t)standing->errors, "ended", bookmark->ended);
        json_array_append_new(inputs, weir_progress_named(input, source->name, source->path));
    }
    weir_progress_keep(inputs, json_object_get(standing->earlier, "inputs"));
    return inputs;
}

static json_t *outputs_of(const weir_router *router)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < router->sink_count; i++) {
        weir_sink *sink = router->sinks[i];
        json_t *position = sink->calls->position ? sink->calls->position(sink) : NULL;
        if (position)
            json_array_append_new(outputs, position);
    }
    return outputs;
}

json_t *weir_progress_of(weir_standing standing)
{
    json_t *outputs = weir_sources_repeat(standing.sources) ? outputs_of(standing.router) : NULL;
    json_t *past = json_array();
    weir_progress_keep(past, weir_progress_outputs(standing.earlier));
    weir_progress_keep(past, weir_progress_past_outputs(standing.earlier));
    return json_pack("{s:b, s:b, s:o, s:o*, s:o, s:o, s:o*}", "advanced", standing.advanced,
                     "finished", standing.finished, "inputs", inputs_of(&standing), "outputs",
                     outputs, "past outputs", past, "clerk", standing.clerk, "labels",
                     standing.labels);
}

bool weir_progress_advanced(const json_t *progress)
{
    return json_is_true(json_object_get(progress, "advanced"));
}

bool weir_progress_finished(const json_t *progress)
{
    return json_is_true(json_object_get(progress, "finished"));
}

bool weir_sources_repeat(weir_sources sources)
{
    for (size_t i = 0; i < sources.count; i++)
        if (!sources.sources[i]->path)
            return false;
    return true;
}

bool weir_progress_knows(const json_t *progress, weir_sources sources)
{
    size_t at = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(progress, "inputs"), at,
                       input) if (is_among(input, sources)) return true;
    return false;
}

int64_t weir_progress_offset(const json_t *progress, const weir_source *source)
{
    const json_t *input =
        weir_progress_find(json_object_get(progress, "inputs"), source->name, source->path);
    return input ? json_integer_value(json_object_get(input, "offset")) : -1;
}

const json_t *weir_progress_outputs(const json_t *progress)
{
    return json_object_get(progress, "outputs");
}

const json_t *weir_progress_past_outputs(const json_t *progress)
{
    return json_object_get(progress, "past outputs");
}
