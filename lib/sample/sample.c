/*
 * A payment is a function of the seed and its number alone, so a late label needs no queue: its
 * payment is drawn again. Delays take DELAYS values, the quantiles of an exponential curve, and
 * each run of DELAYS payments gets each value once. The labels of one delay are then already in
 * order, and the stream is a merge:
 *
 *   payments   0 1 2 3 4 5 6 7 8 ...
 *   delay 0      0     3       7 ...      one cursor for each row
 *   delay 1          1       5   ...
 *
 * Memory is constant at any count and delay. The price is a delay curve with steps.
 */
#include "sample/sample.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"

#include <math.h>

#define DELAYS 32

typedef struct {
    double score;
    double amount;
    const char *country;
    const char *channel;
    bool fraud;
} payment;

struct weir_sample {
    weir_sample_settings settings;
    double gap; /* microseconds between payments */
    weir_time outage_start;
    weir_sample_record next_payment;
    weir_sample_record next_labels[DELAYS];
    size_t first_label; /* the earliest of next_labels */
    weir_time delays[DELAYS];
};

static weir_random random_for(const weir_sample *sample, int64_t number)
{
    return (weir_random){weir_mix(weir_mix(sample->settings.seed) + (uint64_t)number)};
}

/* Near enough to a standard normal: the sum of four uniforms. */
static double bell(weir_random *random)
{
    double sum = 0;
    for (int i = 0; i < 4; i++)
        sum += weir_random_unit(random);
    return (sum - 2) * sqrt(3);
}

static double sigmoid(double logit)
{
    return 1 / (1 + exp(-logit));
}

/* About one payment in forty is a fraud, and until the drift a score is its true probability. */
static payment draw(const weir_sample *sample, int64_t number)
{
    static const char *const countries[] = {"US", "US", "US", "GB", "GB", "DE", "FR", "BR"};
    static const char *const channels[] = {"web", "app", "pos"};
    weir_random random = random_for(sample, number);
    double risk = -5.4 + 2 * bell(&random);
    double progress = (double)number / (double)sample->settings.count;
    double drift = sample->settings.drift * fmin(fmax(6 * progress - 2, 0), 1);

    payment drawn = {.score = round(1e6 * sigmoid(risk + drift)) / 1e6};
    drawn.amount = round(100 * exp(4 + bell(&random))) / 100;
    drawn.country = countries[weir_random_below(&random, WEIR_COUNT(countries))];
    drawn.channel = channels[weir_random_below(&random, WEIR_COUNT(channels))];
    drawn.fraud = weir_random_unit(&random) < sigmoid(risk);
    return drawn;
}

static weir_sample_record payment_record(const weir_sample *sample, int64_t number)
{
    if (number >= sample->settings.count)
        return (weir_sample_record){.time = WEIR_END_OF_TIME};
    weir_time time = sample->settings.start + (weir_time)((double)number * sample->gap);
    return (weir_sample_record){.time = time, .payment = number};
}

/* The label that has the nth delay, in the given run of payments. */
static weir_sample_record label_record(const weir_sample *sample, size_t nth, int64_t run)
{
    uint64_t turn = random_for(sample, ~run).state;
    weir_sample_record record =
        payment_record(sample, run * DELAYS + (int64_t)((turn + nth) % DELAYS));
    if (record.time != WEIR_END_OF_TIME)
        record.time += sample->delays[nth];
    record.is_label = true;
    return record;
}

static void find_first_label(weir_sample *sample)
{
    size_t first = 0;
    weir_time earliest = WEIR_END_OF_TIME;
    for (size_t i = 0; i < DELAYS; i++) {
        if (sample->next_labels[i].time < earliest) {
            earliest = sample->next_labels[i].time;
            first = i;
        }
    }
    sample->first_label = first;
}

weir_sample *weir_sample_new(const weir_sample_settings *settings)
{
    weir_sample *sample = weir_alloc(1, sizeof *sample);
    sample->settings = *settings;
    sample->gap = (double)WEIR_HOUR / settings->rate;
    sample->outage_start =
        settings->start + (weir_time)((double)settings->count * sample->gap * 2 / 3);
    sample->next_payment = payment_record(sample, 0);
    for (size_t i = 0; i < DELAYS; i++) {
        double medians = -log2(1 - ((double)i + 0.5) / DELAYS);
        sample->delays[i] = (weir_time)(medians * (double)settings->label_delay);
        sample->next_labels[i] = label_record(sample, i, 0);
        if (settings->labels != WEIR_SAMPLE_LATE)
            sample->next_labels[i].time = WEIR_END_OF_TIME;
    }
    find_first_label(sample);
    return sample;
}

static bool is_reported(const weir_sample *sample, const weir_sample_record *record)
{
    weir_time into_outage = record->time - sample->outage_start;
    if (into_outage >= 0 && into_outage < sample->settings.label_outage)
        return false;
    return !sample->settings.frauds_only || draw(sample, record->payment).fraud;
}

bool weir_sample_next(weir_sample *sample, weir_sample_record *record)
{
    for (;;) {
        weir_sample_record *label = &sample->next_labels[sample->first_label];
        if (sample->next_payment.time <= label->time) {
            *record = sample->next_payment;
            if (record->time == WEIR_END_OF_TIME)
                return false;
            sample->next_payment = payment_record(sample, record->payment + 1);
            return true;
        }
        *record = *label;
        *label = label_record(sample, sample->first_label, label->payment / DELAYS + 1);
        find_first_label(sample);
        if (is_reported(sample, record))
            return true;
    }
}

static void add_number(weir_buffer *out, weir_text before, double number)
{
    weir_buffer_add(out, before);
    char *end = weir_buffer_reserve(out, WEIR_NUMBER_SIZE);
    out->size += weir_number_format(number, end);
}

static void add_word(weir_buffer *out, weir_text before, const char *word)
{
    weir_buffer_add(out, before);
    weir_buffer_add(out, weir_text_of(word));
    weir_buffer_add_byte(out, '"');
}

void weir_sample_write(const weir_sample *sample, const weir_sample_record *record,
                       weir_buffer *out)
{
    payment drawn = draw(sample, record->payment);
    int64_t milliseconds = record->time / WEIR_MILLISECOND;
    add_number(out, WEIR_TEXT("{\"id\":"), (double)(record->payment + 1));
    add_number(out, WEIR_TEXT(",\"ts\":"), (double)milliseconds / 1000);
    if (!record->is_label) {
        add_number(out, WEIR_TEXT(",\"score\":"), drawn.score);
        add_number(out, WEIR_TEXT(",\"amount\":"), drawn.amount);
        add_word(out, WEIR_TEXT(",\"country\":\""), drawn.country);
        add_word(out, WEIR_TEXT(",\"channel\":\""), drawn.channel);
    }
    if (record->is_label ||
        (sample->settings.labels == WEIR_SAMPLE_INLINE && is_reported(sample, record)))
        add_number(out, WEIR_TEXT(",\"label\":"), drawn.fraud);
    weir_buffer_add(out, WEIR_TEXT("}\n"));
}
