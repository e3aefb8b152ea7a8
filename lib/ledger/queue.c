#include "ledger/queue.h"

#include "base/memory.h"
#include "record/label.h"

#include <stdlib.h>

/* A stored row: its time, its marks, its report, its tags, and then what varies. */
enum {
    MARKS_AT = 8,
    REPORT_AT = 12,
    TAGS_AT = 16,
    CORE_SIZE = 20
};

#define AHEAD 512 /* bytes that both ends prefetch */
#define WEIGHT WEIR_ROW_WORDS
#define OVERRUN 8 /* bytes past a row that copying it may touch */

/* Where a row is. */
typedef struct {
    const weir_era *era;
    int64_t page;
    size_t offset;
} spot;

static inline spot locate(const weir_queue *queue, int64_t number)
{
    const weir_era *era = &queue->eras[queue->era_count - 1];
    while (number < era->first_row)
        era--;
    int64_t nth = number - era->first_row;
    int64_t page = (int64_t)(__extension__(unsigned __int128)(uint64_t) nth * era->inverse >> 64);
    return (spot){era, era->first_page + page, (size_t)(nth - page * era->page_rows) * era->width};
}

static inline weir_queue_page *page_at(const weir_queue *queue, int64_t page)
{
    return &queue->pages[page - queue->base];
}

static inline void pack_core(const weir_row *row, char *bytes)
{
    uint32_t marks = row->check << 4 | (uint32_t)(row->decision << 3 | row->side << 2 | row->label);
    memcpy(bytes, &row->time, sizeof row->time);
    memcpy(bytes + MARKS_AT, &marks, sizeof marks);
    memcpy(bytes + REPORT_AT, &row->report, sizeof row->report);
    memcpy(bytes + TAGS_AT, row->tags, sizeof row->tags);
}

/* What does not vary is written too, where the next value or the next row will cover it. */
static inline void pack(const weir_era *era, const weir_row *row, char *restrict bytes)
{
    pack_core(row, bytes);
    for (size_t i = 0; i < WEIR_ROW_WORDS; i++)
        memcpy(bytes + era->offset[i], &row->words[i], sizeof row->words[i]);
    memcpy(bytes + era->offset[WEIGHT], &row->weight, sizeof row->weight);
}

static inline uint32_t marks_of(const char *bytes)
{
    uint32_t marks = 0;
    memcpy(&marks, bytes + MARKS_AT, sizeof marks);
    return marks;
}

static inline void unpack(const weir_era *era, const char *bytes, weir_row *restrict row)
{
    uint32_t marks = marks_of(bytes);
    memcpy(&row->time, bytes, sizeof row->time);
    memcpy(&row->report, bytes + REPORT_AT, sizeof row->report);
    memcpy(row->tags, bytes + TAGS_AT, sizeof row->tags);
    row->check = marks >> 4;
    row->decision = marks >> 3 & 1;
    row->side = marks >> 2 & 1;
    row->label = marks & 3;
    for (size_t i = 0; i < WEIR_ROW_WORDS; i++) {
        uint64_t word = 0;
        memcpy(&word, bytes + era->offset[i], sizeof word);
        row->words[i] = (word & era->varies[i]) | era->constant[i];
    }
    uint16_t weight = 0;
    memcpy(&weight, bytes + era->offset[WEIGHT], sizeof weight);
    row->weight = (uint16_t)((weight & era->varies[WEIGHT]) | era->constant[WEIGHT]);
}

static void count_unlabelled(weir_queue *queue, weir_queue_page *page, int64_t change)
{
    page->unlabelled += change;
    queue->unlabelled += change;
}

static void drop_head_page(weir_queue *queue)
{
    weir_queue_page *page = page_at(queue, queue->head_page++);
    queue->unlabelled -= page->unlabelled;
    if (page->bytes) {
        weir_pool_give(queue->pool, page->bytes);
        queue->resident--;
    } else {
        weir_pool_release(queue->pool, page->place);
    }
}

void weir_queue_free(weir_queue *queue)
{
    while (queue->head_page < queue->end_page)
        drop_head_page(queue);
    free(queue->pages);
}

static weir_queue_page *add_page(weir_queue *queue)
{
    size_t dropped = (size_t)(queue->head_page - queue->base);
    size_t kept = (size_t)(queue->end_page - queue->head_page);
    if (dropped > kept) {
        memmove(queue->pages, queue->pages + dropped, kept * sizeof *queue->pages);
        queue->base = queue->head_page;
        dropped = 0;
    }
    queue->pages =
        weir_grow(queue->pages, &queue->capacity, dropped + kept + 1, sizeof *queue->pages);
    weir_queue_page *page = page_at(queue, queue->end_page++);
    *page = (weir_queue_page){.bytes = weir_pool_take(queue->pool), .oldest = WEIR_END_OF_TIME};
    queue->resident++;
    return page;
}

static inline uint64_t value_of(const weir_row *row, size_t i)
{
    return i == WEIGHT ? row->weight : row->words[i];
}

static inline bool fits(const weir_era *era, const weir_row *row)
{
    uint64_t differences = 0;
    for (size_t i = 0; i <= WEIGHT; i++)
        differences |= (value_of(row, i) ^ era->constant[i]) & ~era->varies[i];
    return !differences;
}

static void begin_era(weir_queue *queue, const weir_row *row)
{
    const weir_era *last = queue->era_count ? &queue->eras[queue->era_count - 1] : NULL;
    weir_era era = {.first_row = queue->tail, .first_page = queue->end_page, .width = CORE_SIZE};
    for (size_t i = 0; i <= WEIGHT; i++) {
        era.offset[i] = era.width;
        if (last && (last->varies[i] || last->constant[i] != value_of(row, i))) {
            era.varies[i] = UINT64_MAX;
            era.width += i == WEIGHT ? sizeof row->weight : sizeof row->words[i];
        } else {
            era.constant[i] = value_of(row, i);
        }
    }
    era.page_rows = (int64_t)((WEIR_PAGE_SIZE - OVERRUN) / era.width);
    era.inverse = UINT64_MAX / (uint64_t)era.page_rows + 1;
    queue->eras[queue->era_count++] = era;
}

static void find_back(weir_queue *queue, const weir_row *row)
{
    if (!queue->era_count || !fits(&queue->eras[queue->era_count - 1], row))
        begin_era(queue, row);
    spot at = locate(queue, queue->tail);
    weir_queue_page *page = at.page < queue->end_page ? page_at(queue, at.page) : add_page(queue);
    int64_t left = at.era->page_rows - (int64_t)(at.offset / at.era->width);
    queue->back = (weir_queue_end){at.era, page->bytes + at.offset, queue->tail + left};
}

void weir_queue_push(weir_queue *queue, const weir_row *row)
{
    weir_queue_end *back = &queue->back;
    if (queue->tail >= back->end || !fits(back->era, row))
        find_back(queue, row);
    pack(back->era, row, back->bytes);
    weir_prefetch(back->bytes + AHEAD);
    back->bytes += back->era->width;
    queue->tail++;
    weir_queue_page *page = page_at(queue, queue->end_page - 1);
    if (row->time < page->oldest)
        page->oldest = row->time;
    count_unlabelled(queue, page, row->label == WEIR_NO_LABEL);
}

void weir_queue_get(weir_queue *queue, int64_t number, weir_row *row)
{
    spot at = locate(queue, number);
    const weir_queue_page *page = page_at(queue, at.page);
    char bytes[sizeof *row + OVERRUN];
    if (page->bytes)
        unpack(at.era, page->bytes + at.offset, row);
    else if (weir_pool_read(queue->pool, page->place + at.offset, bytes, at.era->width + OVERRUN))
        unpack(at.era, bytes, row);
    else
        *row = (weir_row){.label = WEIR_ROW_GONE};
}

void weir_queue_expect(const weir_queue *queue, int64_t number)
{
    spot at = locate(queue, number);
    const char *bytes = page_at(queue, at.page)->bytes;
    if (bytes) {
        weir_prefetch(bytes + at.offset);
        weir_prefetch(bytes + at.offset + at.era->width + OVERRUN - 1);
    }
}

bool weir_queue_set(weir_queue *queue, int64_t number, const weir_row *row, uint8_t label)
{
    spot at = locate(queue, number);
    weir_queue_page *page = page_at(queue, at.page);
    char core[CORE_SIZE];
    pack_core(row, page->bytes ? page->bytes + at.offset : core);
    if (!page->bytes && !weir_pool_write(queue->pool, page->place + at.offset, core, sizeof core))
        return false;
    if (row->time < page->oldest)
        page->oldest = row->time;
    count_unlabelled(queue, page, (row->label == WEIR_NO_LABEL) - (label == WEIR_NO_LABEL));
    return true;
}

bool weir_queue_drop(weir_queue *queue, int64_t number, weir_row row)
{
    uint8_t label = row.label;
    row.label = WEIR_ROW_GONE;
    return weir_queue_set(queue, number, &row, label);
}

/* Brings a page back from the spill. If it cannot be read, its rows are gone. */
static void fetch(weir_queue *queue, int64_t number)
{
    weir_queue_page *page = page_at(queue, number);
    page->bytes = weir_pool_take(queue->pool);
    if (!weir_pool_read(queue->pool, page->place, page->bytes, WEIR_PAGE_SIZE)) {
        memset(page->bytes, 0xff, WEIR_PAGE_SIZE);
        count_unlabelled(queue, page, -page->unlabelled);
    }
    weir_pool_release(queue->pool, page->place);
    queue->resident++;
    if (number < queue->spilled_to)
        queue->spilled_to = number;
}

/* The number after the last row of the page in which `number` stands. */
static int64_t page_end(const weir_queue *queue, int64_t number)
{
    const weir_era *era = locate(queue, number).era;
    int64_t end = number + era->page_rows - (number - era->first_row) % era->page_rows;
    int64_t era_end = era + 1 < queue->eras + queue->era_count ? era[1].first_row : queue->tail;
    return end < era_end ? end : era_end;
}

static void find_front(weir_queue *queue)
{
    spot at = locate(queue, queue->head);
    while (queue->head_page < at.page)
        drop_head_page(queue);
    if (!page_at(queue, at.page)->bytes)
        fetch(queue, at.page);
    queue->front = (weir_queue_end){at.era, page_at(queue, at.page)->bytes + at.offset,
                                    page_end(queue, queue->head)};
}

static inline void step_front(weir_queue *queue)
{
    weir_prefetch(queue->front.bytes + AHEAD);
    queue->front.bytes += queue->front.era->width;
    queue->head++;
}

bool weir_queue_front(weir_queue *queue, weir_time *time)
{
    for (; queue->head < queue->tail; step_front(queue)) {
        if (queue->head >= queue->front.end)
            find_front(queue);
        if ((marks_of(queue->front.bytes) & 3) != WEIR_ROW_GONE) {
            memcpy(time, queue->front.bytes, sizeof *time);
            return true;
        }
    }
    return false;
}

void weir_queue_pop(weir_queue *queue, weir_row *row)
{
    unpack(queue->front.era, queue->front.bytes, row);
    count_unlabelled(queue, page_at(queue, queue->head_page), -(row->label == WEIR_NO_LABEL));
    step_front(queue);
}

void weir_queue_sweep(weir_queue *queue, weir_time time,
                      void (*leave)(void *context, int64_t number, const weir_row *row),
                      void *context)
{
    for (int64_t first = queue->head, end = 0; first < queue->tail; first = end) {
        end = page_end(queue, first);
        int64_t page = locate(queue, first).page;
        if (page_at(queue, page)->oldest >= time)
            continue;
        bool spilled = !page_at(queue, page)->bytes;
        if (spilled)
            fetch(queue, page);
        weir_time oldest = WEIR_END_OF_TIME;
        for (int64_t number = first; number < end; number++) {
            weir_row row;
            weir_queue_get(queue, number, &row);
            if (row.label == WEIR_ROW_GONE)
                continue;
            if (row.time < time) {
                weir_queue_drop(queue, number, row);
                leave(context, number, &row);
            } else if (row.time < oldest) {
                oldest = row.time;
            }
        }
        page_at(queue, page)->oldest = oldest;
        if (spilled)
            weir_queue_spill(queue);
    }
}

bool weir_queue_spill(weir_queue *queue)
{
    /* The pages at both ends are in use. */
    if (queue->spilled_to <= queue->head_page)
        queue->spilled_to = queue->head_page + 1;
    for (; queue->spilled_to < queue->end_page - 1; queue->spilled_to++) {
        weir_queue_page *page = page_at(queue, queue->spilled_to);
        if (!page->bytes)
            continue;
        if (!weir_pool_store(queue->pool, page->bytes, &page->place))
            return false;
        weir_pool_give(queue->pool, page->bytes);
        page->bytes = NULL;
        queue->resident--;
        return true;
    }
    return false;
}

/* What a snapshot holds ahead of the pages. */
typedef struct {
    int64_t head;
    int64_t tail;
    int64_t head_page;
    int64_t end_page;
    uint64_t era_count;
} outline;

/* The bytes in use of a page, so that a snapshot holds nothing left over from other uses. */
static size_t page_fill(const weir_queue *queue, int64_t page)
{
    const weir_era *era = &queue->eras[queue->era_count - 1];
    while (page < era->first_page)
        era--;
    int64_t first = era->first_row + (page - era->first_page) * era->page_rows;
    return (size_t)(page_end(queue, first) - first) * era->width;
}

void weir_queue_save(const weir_queue *queue, weir_writer *writer)
{
    outline saved = {queue->head, queue->tail, queue->head_page, queue->end_page, queue->era_count};
    weir_put(writer, &saved, sizeof saved);
    weir_put(writer, queue->eras, queue->era_count * sizeof *queue->eras);
    char copy[WEIR_PAGE_SIZE];
    for (int64_t number = queue->head_page; number < queue->end_page; number++) {
        const weir_queue_page *page = page_at(queue, number);
        if (!page->bytes && !weir_pool_read(queue->pool, page->place, copy, sizeof copy)) {
            writer->failed = true;
            return;
        }
        weir_put(writer, &page->oldest, sizeof page->oldest);
        weir_put(writer, &page->unlabelled, sizeof page->unlabelled);
        weir_put(writer, page->bytes ? page->bytes : copy, page_fill(queue, number));
    }
}

bool weir_queue_load(weir_queue *queue, weir_reader *reader)
{
    outline saved;
    if (!weir_get(reader, &saved, sizeof saved) || saved.era_count > WEIR_COUNT(queue->eras) ||
        !weir_get(reader, queue->eras, saved.era_count * sizeof *queue->eras))
        return false;
    queue->era_count = saved.era_count;
    queue->head = saved.head;
    queue->tail = saved.tail;
    queue->base = queue->head_page = queue->end_page = saved.head_page;
    weir_pool *pool = queue->pool;
    while (queue->end_page < saved.end_page) {
        weir_queue_page *page = add_page(queue);
        if (!weir_get(reader, &page->oldest, sizeof page->oldest) ||
            !weir_get(reader, &page->unlabelled, sizeof page->unlabelled) ||
            !weir_get(reader, page->bytes, page_fill(queue, queue->end_page - 1)))
            return false;
        queue->unlabelled += page->unlabelled;
        if (pool->spill && pool->used >= pool->limit)
            weir_queue_spill(queue);
    }
    return true;
}
