#include "history/folds.h"

#include "base/random.h"

static weir_folds too_few(weir_history *history, size_t count)
{
    weir_history_note(history,
                      "There are too few rows to cross-validate: %zu folds need as many positives "
                      "and as many negatives.",
                      count);
    return (weir_folds){0};
}

static bool can_split(const weir_history *history, size_t positives, size_t count)
{
    return positives >= count && history->count - positives >= count;
}

weir_folds weir_folds_stratify(weir_history *history, size_t count)
{
    size_t positives = weir_history_positives(history);
    if (!can_split(history, positives, count))
        return too_few(history, count);

    /* Each row draws one of the places that its class has left. */
    size_t left[2] = {history->count - positives, positives}, places[2][WEIR_MAX_FOLDS] = {0};
    for (size_t fold = 0; fold < count; fold++) {
        places[0][fold] = (left[0] + fold) / count;
        places[1][fold] = (left[1] + count - 1 - fold) / count;
    }
    weir_random random = {0};
    for (weir_past *row = history->rows; row < history->rows + history->count; row++) {
        bool positive = row->label == WEIR_POSITIVE;
        size_t drawn = (weir_random_next(&random) >> 32) * left[positive]-- >> 32, fold = 0;
        for (size_t i = 0, passed = 0; i < count; i++)
            fold += (passed += places[positive][i]) <= drawn;
        places[positive][fold]--;
        row->fold = (uint8_t)fold;
    }
    return (weir_folds){.count = count};
}

weir_folds weir_folds_by_time(weir_history *history, size_t count)
{
    if (!can_split(history, weir_history_positives(history), count))
        return too_few(history, count);
    if (weir_history_end(history) == WEIR_NO_TIME)
        weir_history_note(history, "Events have no times (see --time-field), so --by-time goes by "
                                   "the order of the rows.");
    weir_history_sort(history);
    for (size_t i = 0; i < history->count; i++)
        history->rows[i].fold = (uint8_t)(i * (count + 1) / history->count);
    return (weir_folds){.count = count + 1, .forwards = true};
}

weir_folds weir_folds_as_read(weir_history *history)
{
    uint8_t numbers[WEIR_MAX_FOLDS] = {0}, count = 0; /* from 1 */
    for (weir_past *row = history->rows; row < history->rows + history->count; row++) {
        if (!numbers[row->fold])
            numbers[row->fold] = ++count;
        row->fold = (uint8_t)(numbers[row->fold] - 1);
    }
    if (count < 2)
        weir_history_note(history,
                          "There is nothing to cross-validate: --fold-field has one value.");
    return (weir_folds){.count = count < 2 ? 0 : count};
}
