#include "engine/progress.h"

#include "base/utf8.h"

/* Files of earlier jobs are remembered, so that one given again is not decided twice. */
#define MOST_EARLIER 400

json_t *weir_progress_name(const char *name)
{
    weir_buffer text = {0};
    weir_utf8_mend(weir_text_of(name), SIZE_MAX, &text);
    json_t *json = json_string(weir_buffer_string(&text));
    weir_buffer_free(&text);
    return json;
}

static bool has_name(const json_t *input, const char *key, const char *name)
{
    json_t *wanted = weir_progress_name(name);
    bool same = json_equal(json_object_get(input, key), wanted);
    json_decref(wanted);
    return same;
}

bool weir_progress_is_of(const json_t *record, const char *name, const char *path)
{
    return path && (has_name(record, "path", path) || has_name(record, "name", name));
}

static bool is_record_of(const json_t *input, const weir_source *source)
{
    return weir_progress_is_of(input, source->name, source->path);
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
        json_int_t offset = 0, hash = 0, lines = 0;
        int ended = 0;
        const char *name = NULL;
        if (json_unpack(input, "{s:s, s:I, s:I, s:I, s:b}", "name", &name, "offset", &offset,
                        "hash", &hash, "lines", &lines, "ended", &ended))
            return weir_fail(error, WEIR_IO_FAILED, "the state's record of its inputs is damaged");
        size_t i = 0;
        while (i < sources.count &&
               (bookmarks[i].place.offset || !is_record_of(input, sources.sources[i])))
            i++;
        if (i < sources.count)
            bookmarks[i] =
                (weir_bookmark){{i, (uint64_t)offset, (uint64_t)hash}, (uint64_t)lines, ended};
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
        if (source->path)
            json_array_append_new(inputs,
                                  json_pack("{s:o, s:o, s:I, s:I, s:I, s:b}", "name",
                                            weir_progress_name(source->name), "path",
                                            weir_progress_name(source->path), "offset",
                                            (json_int_t)bookmark->place.offset, "hash",
                                            (json_int_t)bookmark->place.hash, "lines",
                                            (json_int_t)bookmark->lines, "ended", bookmark->ended));
    }
    size_t at = 0;
    json_t *input = NULL;
    json_array_foreach(json_object_get(standing->earlier, "inputs"), at,
                       input) if (at < MOST_EARLIER && !is_among(input, standing->sources))
        json_array_append_new(inputs, json_deep_copy(input));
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
    bool repeats = weir_sources_repeat(standing.sources);
    return json_pack("{s:b, s:I, s:o, s:o*, s:o}", "finished", standing.finished, "errors",
                     (json_int_t)standing.errors, "inputs", inputs_of(&standing), "outputs",
                     repeats ? outputs_of(standing.router) : NULL, "clerk", standing.clerk);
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

const json_t *weir_progress_outputs(const json_t *progress)
{
    return json_object_get(progress, "outputs");
}
