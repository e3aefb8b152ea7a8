/* Times, spans and numbers. What is read must survive being written, and agree with strtod. */
#include "rig.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>

static void check_time(weir_text text)
{
    char written[WEIR_TIME_SIZE];
    weir_error error;
    weir_time time = 0;
    weir_time again = 0;
    if (!weir_time_parse(text, &time, &error))
        return;
    CLAIM(weir_time_parse(weir_text_of(weir_time_format(time, written)), &again, &error));
    CLAIM(again == time);
}

static void check_span(weir_text text)
{
    char written[WEIR_TIME_SIZE];
    weir_error error;
    weir_span span;
    weir_span again;
    if (!weir_span_parse(text, &span, &error))
        return;
    CLAIM(weir_span_parse(weir_text_of(weir_span_format(span, written)), &again, &error));
    CLAIM(again.length == span.length && again.in_events == span.in_events);
}

static void check_number(weir_buffer *text)
{
    char written[WEIR_NUMBER_SIZE];
    double number = 0;
    if (!weir_number_parse(weir_buffer_text(text), &number))
        return;
    CLAIM(number == strtod(weir_buffer_string(text), NULL));
    if (isfinite(number)) {
        written[weir_number_format(number, written)] = '\0';
        CLAIM(strtod(written, NULL) == number);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_buffer text = {0};
    weir_buffer_add(&text, (weir_text){(const char *)data, size});
    check_time(weir_buffer_text(&text));
    check_span(weir_buffer_text(&text));
    check_number(&text);
    weir_buffer_free(&text);
    return 0;
}
