/* Expressions: compiled, then evaluated on values of every type. The result is finite or an error.
 */
#include "rig.h"

#include "base/memory.h"

#include <math.h>

static void evaluate(const weir_expr *expr, size_t first)
{
    const weir_value kinds[] = {
        {.type = WEIR_NUMBER, .number = 2.5},
        {.type = WEIR_NUMBER, .number = 0},
        {.type = WEIR_NUMBER, .number = 1e308},
        {.type = WEIR_NUMBER, .number = NAN},
        {.type = WEIR_STRING, .text = WEIR_TEXT("EUR")},
        {.type = WEIR_STRING, .text = WEIR_TEXT("7")},
        {.type = WEIR_TRUE},
        {.type = WEIR_NULL},
        {.type = WEIR_ABSENT},
        {.type = WEIR_NESTED},
    };
    weir_value values[WEIR_MAX_FIELDS];
    for (size_t slot = 0; slot < WEIR_MAX_FIELDS; slot++)
        values[slot] = kinds[(first + slot * (first / WEIR_COUNT(kinds))) % WEIR_COUNT(kinds)];
    weir_error error = {0};
    double number = 0;
    CLAIM(weir_expr_eval(expr, values, &number, &error) ? isfinite(number) : error.message[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *tables = json_pack("{s:{s:f, s:i}}", "rate", "EUR", 1.1, "7", 3);
    weir_buffer source = {0};
    weir_fields fields = {0};
    weir_error error = {0};
    weir_buffer_add(&source, (weir_text){(const char *)data, size});
    weir_expr *expr = weir_expr_compile(weir_buffer_string(&source), tables, &fields, &error);
    CLAIM(expr || error.message[0]);
    for (size_t first = 0; expr && first < 30; first++)
        evaluate(expr, first);
    weir_expr_free(expr);
    weir_fields_free(&fields);
    weir_buffer_free(&source);
    json_decref(tables);
    return 0;
}
