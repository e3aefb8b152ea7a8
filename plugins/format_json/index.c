#include "format_json/index.h"

#include "base/memory.h"

#include <stdlib.h>

/* Small enough for its streams to stay in the nearest caches, large enough to repay each pass. */
#define USUAL_REACH ((size_t)16 << 10)
#define LEAST_REACH ((size_t)256)

#define OWN_START WEIR_TEXT("weir_")

static bool needs_no_escape(weir_text key)
{
    for (size_t i = 0; i < key.size; i++) {
        if (key.data[i] == '"' || key.data[i] == '\\')
            return false;
    }
    return true;
}

static weir_json_probe *add_probe(weir_json_index *index, weir_text text, weir_key *key,
                                  const weir_json_probe *parent)
{
    weir_json_probe *probe = &index->probes[index->probe_count++];
    *probe = (weir_json_probe){
        .key = key,
        .depth = parent ? parent->depth + 1 : 1,
        .slot = WEIR_NO_SLOT,
        .places = weir_resize(NULL, 1, sizeof(weir_json_places)),
        .within = parent ? parent->spans : NULL,
    };
    index->deepest = probe->depth > index->deepest ? probe->depth : index->deepest;
    weir_buffer_add(&probe->text, text);
    if (key)
        weir_buffer_add_byte(&probe->text, '"');
    for (size_t i = 0; i < probe->text.size && i < sizeof probe->head; i++) {
        probe->head |= (uint64_t)(unsigned char)probe->text.data[i] << 8 * i;
        probe->head_mask |= (uint64_t)0xff << 8 * i;
    }
    return probe;
}

static bool has_elements(const weir_key *key)
{
    const weir_key *child = key->children;
    while (child && child->step.key.data)
        child = child->sibling;
    return child != NULL;
}

static bool starts_with(weir_text text, weir_text start)
{
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

/* A key whose children get no probes has its whole value walked. */
static void add_probes(weir_json_index *index, weir_key *keys, const weir_json_probe *parent)
{
    for (weir_key *key = keys; key; key = key->sibling) {
        weir_text name = key->step.key;
        if (!name.data || !needs_no_escape(name) || (!key->name && starts_with(name, OWN_START)))
            continue;
        weir_json_probe *probe = add_probe(index, name, key, parent);
        if (key->is_note || has_elements(key))
            continue;
        if (!key->children && __builtin_popcountll(key->slots) == 1) {
            probe->slot = __builtin_ctzll(key->slots);
        } else if (!key->slots && (probe->depth + 1) >> WEIR_JSON_DEPTH_BITS == 0) {
            probe->spans = weir_alloc(WEIR_STRETCH, sizeof *probe->spans);
            add_probes(index, key->children, probe);
        }
    }
}

/* Also gathers the slots that are seen, and those that are seen again. */
static size_t count_keys(const weir_key *parent, uint64_t *seen, uint64_t *again)
{
    *again |= *seen & parent->slots;
    *seen |= parent->slots;
    size_t count = 1;
    for (const weir_key *key = parent->children; key; key = key->sibling)
        count += count_keys(key, seen, again);
    return count;
}

void weir_json_index_init(weir_json_index *index, weir_key *keys, size_t slots)
{
    uint64_t seen = 0;
    uint64_t aliased = 0;
    size_t most = count_keys(keys, &seen, &aliased);
    *index = (weir_json_index){
        .aliased = aliased,
        .width = slots,
        .reach = USUAL_REACH,
        .streams = weir_must(aligned_alloc(_Alignof(weir_json_streams), sizeof *index->streams)),
        .probes = weir_alloc(most, sizeof *index->probes),
        .live = weir_alloc(most + 1, sizeof(weir_json_probe *)),
    };
    index->line_end = index->streams->line_ends;
    add_probe(index, OWN_START, NULL, NULL);
    add_probes(index, keys->children, NULL);
}

void weir_json_index_free(weir_json_index *index)
{
    for (size_t i = 0; i < index->probe_count; i++) {
        weir_buffer_free(&index->probes[i].text);
        free(index->probes[i].places);
        free(index->probes[i].spans);
    }
    weir_buffer_free(&index->finds.strings);
    free(index->probes);
    free((void *)index->live);
    free(index->streams);
}

bool weir_json_index_frame(weir_json_index *index, const weir_cursor *cursor)
{
    size_t left = (size_t)(cursor->end - cursor->next);
    size_t most = left < WEIR_JSON_WINDOW ? left : WEIR_JSON_WINDOW;
    size_t reach = index->reach < most ? index->reach : most;
    const char *last = memrchr(cursor->next, '\n', reach);
    if (!last)
        last = memchr(cursor->next + reach, '\n', most - reach);
    index->next = last ? cursor->next : NULL;
    if (!last)
        return false;
    index->text = cursor->next;
    index->size = (size_t)(last + 1 - cursor->next);
    index->reach = index->reach < USUAL_REACH / 2 ? 2 * index->reach : USUAL_REACH;
    return true;
}

void weir_json_index_start_batch(weir_json_index *index)
{
    size_t left = index->lines - (size_t)(index->line_end - index->streams->line_ends);
    size_t most = left < WEIR_STRETCH ? left : WEIR_STRETCH;
    size_t count = index->line_end[most - 1] < *index->doubt ? most : 0;
    while (count < most && index->line_end[count] < *index->doubt)
        count++;
    index->count = count;
    memset(index->rows, 0, count * index->width * sizeof *index->rows);
    memset(index->has_notes, 0, sizeof index->has_notes);
    for (size_t i = 0; i < index->probe_count; i++) {
        if (index->probes[i].spans)
            memset(index->probes[i].spans, 0, count * sizeof(weir_json_span));
    }
    index->finds.size = index->size;
    index->finds.strings.size = 0;
}

void weir_json_index_give_up(weir_json_index *index, size_t line)
{
    if (line < index->count) {
        index->count = line;
        index->doubt = index->line_end + line;
    }
}

void weir_json_index_take(weir_json_index *index, const weir_json_probe *probe, size_t line,
                          size_t place)
{
    weir_key *key = probe->key;
    index->has_notes[line] |= !key || key->is_note;
    if (!key || !key->name)
        return;
    weir_json_begin(&index->finds, index->rows + line * index->width);
    weir_json_walk walk = {.end = index->text + index->size, .finds = &index->finds};
    weir_json_walk_value(&walk, index->text + place, key, 0);
    if (index->finds.twice)
        weir_json_index_give_up(index, line);
}

static const uint16_t *pass_places(const uint16_t *place, size_t last)
{
    while (*place <= last)
        place++;
    return place;
}

void weir_json_index_pass(weir_json_index *index, size_t lines)
{
    index->line_end += lines;
    bool spent = index->line_end == index->streams->line_ends + index->lines;
    index->next = spent ? NULL : index->text + index->line_end[-1] + 1;
}

void weir_json_index_skip(weir_json_index *index, bool usable)
{
    size_t end = *index->line_end;
    if (!usable) {
        /* Where such lines are many, most of a large window would be indexed in vain. */
        index->reach = LEAST_REACH + end / 2;
        index->next = NULL;
        return;
    }
    weir_json_index_pass(index, 1);
    index->doubt = pass_places(index->doubt, end);
    for (weir_json_probe **probe = index->live; *probe; probe++)
        (*probe)->next = pass_places((*probe)->next, end);
}
