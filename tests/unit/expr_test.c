#include "unit.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/random.h"
#include "expr/expr.h"

#include <math.h>

static const char record_text[] =
    "{\"amount\": 200, \"fee\": \"2.5\", \"zero\": 0, \"currency\": \"EUR\", \"mcc\": 5411,"
    " \"vip\": true, \"new\": \"False\", \"nothing\": null, \"empty\": \"\", \"code\": \"007\","
    " \"price\": \"19.90\", \"limit\": 19.9, \"`order total`\": 7, \"proba[1]\": 0.25,"
    " \"model.parts[0].w\": 3, \"list\": [], \"whole\": \"41.0\"}";

static const char tables_text[] =
    "{\"rate\": {\"EUR\": 1.25, \"USD\": 1}, \"risk\": {\"5411\": 2, \"7\": 70, \"19.9\": 9,"
    " \"41.0\": 4, \"true\": 6}}";

/* `record` is flat: its keys are the paths as an expression writes them. */
static weir_value value_in(const json_t *record, const char *path)
{
    const json_t *json = json_object_get(record, path);
    if (json_is_number(json))
        return (weir_value){.type = WEIR_NUMBER, .number = json_number_value(json)};
    if (json_is_string(json))
        return (weir_value){.type = WEIR_STRING, .text = weir_text_of(json_string_value(json))};
    if (json_is_boolean(json))
        return (weir_value){.type = json_is_true(json) ? WEIR_TRUE : WEIR_FALSE};
    return (weir_value){.type = !json ? WEIR_ABSENT : json_is_null(json) ? WEIR_NULL : WEIR_NESTED};
}

static bool evaluate(const char *source, double *number, weir_error *error)
{
    json_t *record = json_loads(record_text, 0, NULL), *tables = json_loads(tables_text, 0, NULL);
    weir_fields fields = {0};
    weir_expr *expr = weir_expr_compile(source, tables, &fields, error);
    json_decref(tables);
    weir_value values[WEIR_MAX_FIELDS];
    for (size_t slot = 0; slot < fields.count; slot++)
        values[slot] = value_in(record, fields.items[slot].name);
    bool good = expr && weir_expr_eval(expr, values, number, error);
    weir_expr_free(expr);
    weir_fields_free(&fields);
    json_decref(record);
    return good;
}

static void assert_gives(const char *source, double expected)
{
    double number = NAN;
    weir_error error;
    if (!evaluate(source, &number, &error))
        fail_msg("%s: %s", source, error.message);
    if (number != expected)
        fail_msg("%s gave %.17g, not %.17g", source, number, expected);
}

static void assert_fails(const char *source, weir_status status, const char *message)
{
    double number = NAN;
    weir_error error = {0};
    if (evaluate(source, &number, &error))
        fail_msg("%s gave %.17g", source, number);
    if (error.status != status || !strstr(error.message, message))
        fail_msg("%.80s: status %d, %s", source, error.status, error.message);
}

static void gives_the_values_of_the_manual(void **state)
{
    (void)state;
    static const struct {
        const char *source;
        double value;
    } cases[] = {
        {"1 + 2 * 3 - 8 / 4 / 2", 6},
        {"-2 * -(1+2) - -1", 7},
        {"010 + .5 + 1e-1*10", 11.5},
        {"amount-fee", 197.5},
        {"min(amount, 50, 70) + MAX(fee, 1) + abs(-3)", 55.5},
        {"`order total` + proba[1] + model.parts[0].w", 10.25},
        {"not 1 > 2 and 0 or 3", 1},
        {"(amount >= 200) * 5", 5},
        {"if(currency == 'EUR', 1, 2) + (currency != \"eur\")", 2},
        {"mcc == '5411' and mcc == 5411 and whole == '41' and whole == '41.0'", 1},
        {"code == '7' or code == mcc", 0},
        {"code == 7 and price == limit and nothing == '' and empty == ''", 1},
        {"vip and not new and vip == true and new == false", 1},
        {"if(absent ?? false, 1, 2)", 2},
        {"amount * rate[currency]", 250},
        {"risk[mcc] + risk[5411] + risk['7'] + risk[3 + 4]", 144},
        {"risk[price] + risk[41] + risk[whole] + risk[vip]", 23},
        {"rate[absent ?? 'USD'] + rate[if(vip, 'EUR', 'USD')]", 2.25},
        {"2 * absent ?? 3 + 1", 7},
        {"absent ?? nothing ?? empty ?? -4", -4},
        {"zero ?? 9", 0},
        {"if(vip, amount, 1 < 2) + (if(vip, amount, 1 < 2) == 200)", 201},
        {"rate[mcc] ?? risk[code] ?? rate[absent] ?? rate['GBP'] ?? 8", 8},
        {"if(zero, amount / zero, 3) + (zero and absent) + (vip or absent)", 4},
    };
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_gives(cases[i].source, cases[i].value);
}

static void a_record_that_gives_no_number_is_told_why(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"1 + absent + nothing", "absent is missing"},
        {"currency * 2", "currency is \"EUR\", not a number"},
        {"currency ?? 1", "not a number"},
        {"vip + 1", "vip is true"},
        {"absent == 'a'", "absent is missing"},
        {"list == 'a'", "list is neither text nor a number"},
        {"min(1, amount / zero)", "amount / zero divides by zero"},
        {"amount * 1e308 > 0", "amount * 1e308 is too large"},
        {"risk[code]", "code is \"007\", which the table risk lacks"},
        {"rate[list] ?? 1", "list is neither"},
    };
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_fails(cases[i][0], WEIR_BAD_RECORD, cases[i][1]);
}

static void a_mistake_is_shown_at_its_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"amount + * 2", "column 10, at \"* 2\""},
        {"größe +", "column 8, at the end"},
        {"", "column 1, at the end"},
        {"(1 + 2", "expected a )"},
        {"1 + 2)", "column 6"},
        {"order total", "`backquotes`"},
        {"'order total' * 2", "`backquotes`"},
        {"`order total", "not closed"},
        {"a == 'b", "not closed"},
        {"1,5", "decimal point"},
        {"5%", "0.02"},
        {"1.2.3", "finite number"},
        {"0x10", "finite number"},
        {"1e999", "finite number"},
        {"NaN", "finite number"},
        {"a = 1", "equality is =="},
        {"a && b", "write and"},
        {"1 < a < 3", "do not chain"},
        {"sqrt(a)", "unknown function"},
        {"min(a)", "two values"},
        {"if(a, 1)", "if(condition, a, b)"},
        {"if(a, 1, 'b')", "not a string"},
        {"(a + 1) ?? 2", "before ??"},
        {"rates[currency]", "no table"},
        {"amount + rate['GBP']", "which the table rate lacks"},
        {"amount + 1 / (2 - 2)", "divides by zero"},
    };
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_fails(cases[i][0], WEIR_BAD_USAGE, cases[i][1]);
}

static void constants_fold_and_only_numbers_are_converted(void **state)
{
    (void)state;
    json_t *tables = json_loads(tables_text, 0, NULL);
    weir_fields fields = {0};
    weir_error error;
    double number = 0;
    weir_expr *constant =
        weir_expr_compile("if('a' == 'a', 4 * rate['EUR'], 0)", tables, &fields, &error);
    weir_expr *field = weir_expr_compile(" (amount) ", tables, &fields, &error);
    weir_expr *lookup = weir_expr_compile("rate[currency]", tables, &fields, &error);
    assert_true(weir_expr_constant(constant, &number) && number == 5);
    assert_false(weir_expr_constant(field, &number));
    assert_int_equal(weir_expr_slot(field), 0);
    assert_int_equal(weir_expr_slot(lookup), WEIR_NO_SLOT);
    assert_true(fields.items[0].numeric && !fields.items[1].numeric);
    weir_expr_free(constant);
    weir_expr_free(field);
    weir_expr_free(lookup);
    weir_fields_free(&fields);
    json_decref(tables);
}

static const char *repeated(weir_buffer *out, const char *before, const char *after, size_t times)
{
    out->size = 0;
    for (size_t i = 0; i <= 2 * times; i++)
        weir_buffer_add(out, weir_text_of(i < times ? before : i == times ? "fee" : after));
    return weir_buffer_string(out);
}

static void the_limits_are_as_stated(void **state)
{
    (void)state;
    weir_buffer text = {0};
    assert_gives(repeated(&text, "(", ")", WEIR_MAX_EXPR_NESTING), 2.5);
    assert_gives(repeated(&text, "", "+1", 4094), 4096.5);
    assert_fails(repeated(&text, "(", ")", WEIR_MAX_EXPR_NESTING + 1), WEIR_BAD_USAGE, "nested");
    assert_fails(repeated(&text, "-", "", 8000), WEIR_BAD_USAGE, "nested");
    assert_fails(repeated(&text, "a??", "", 2000), WEIR_BAD_USAGE, "nested");
    assert_fails(repeated(&text, "(", ")", 100000), WEIR_BAD_USAGE, "too long");
    /* Were a key found once to test it and again to use it, this would take 2^100 steps. */
    assert_gives(repeated(&text, "risk[", "] ?? 7", 101), 7);
    weir_buffer_free(&text);
}

/*
 * The oracle makes an expression from the top down, and works out its value as it writes it. It
 * writes only the parentheses that precedence needs. NaN stands for a fault of the record.
 */
typedef struct {
    weir_random random;
    weir_buffer text;
} oracle;

static double invent(oracle *o, int depth, int least);

static double invent_leaf(oracle *o)
{
    static const struct {
        const char *source;
        double value;
    } leaves[] = {
        {"amount", 200},
        {"fee", 2.5},
        {"zero", 0},
        {"proba[1]", 0.25},
        {"3", 3},
        {"0.1", 0.1},
        {"2.5", 2.5},
        {"0", 0},
        {"rate[currency]", 1.25},
        {"absent ?? 3", 3},
        {"rate[mcc] ?? fee", 2.5},
        {"(currency == 'USD')", 0},
        {"absent", NAN},
    };
    size_t pick = weir_random_below(&o->random, WEIR_COUNT(leaves));
    weir_buffer_printf(&o->text, "%s", leaves[pick].source);
    return leaves[pick].value;
}

static double invent_call(oracle *o, int depth)
{
    static const char *const names[] = {"abs", "min", "max", "if"};
    size_t pick = weir_random_below(&o->random, WEIR_COUNT(names));
    double x[3] = {0};
    for (size_t i = 0; i < (pick + 3) / 2; i++) {
        weir_buffer_printf(&o->text, i ? ", " : "%s(", names[pick]);
        x[i] = invent(o, depth - 1, 0);
    }
    weir_buffer_add_byte(&o->text, ')');
    const double results[] = {fabs(x[0]), fmin(x[0], x[1]), fmax(x[0], x[1]),
                              x[0] != 0 ? x[1] : x[2]};
    return isnan(x[0]) || (pick < 3 && isnan(x[1])) ? NAN : results[pick];
}

static double invent(oracle *o, int depth, int least)
{
    static const struct {
        const char *spelling;
        int level;
    } operators[] = {{" or ", 1}, {" and ", 2}, {"==", 4},   {"!=", 4}, {"<", 4},
                     {"<=", 4},   {">", 4},     {">=", 4},   {"+", 5},  {"-", 5},
                     {"*", 6},    {"/", 6},     {"not ", 3}, {"-", 7}};
    enum {
        OR = 0,
        AND = 1,
        EQUAL = 2,
        UNEQUAL = 3,
        DIVIDE = 11,
        NOT = 12
    };
    size_t pick = weir_random_below(&o->random, WEIR_COUNT(operators) + 6);
    if (!depth || pick >= WEIR_COUNT(operators) + 4)
        return invent_leaf(o);
    if (pick >= WEIR_COUNT(operators))
        return invent_call(o, depth);

    int level = operators[pick].level;
    weir_buffer_printf(&o->text, "%s", level < least ? "(" : "");
    /* "0+" makes both sides of an equality numbers, whatever else they are. */
    bool equality = pick == EQUAL || pick == UNEQUAL;
    weir_buffer_printf(&o->text, "%s", equality ? "0+" : "");
    double a = pick >= NOT ? 0 : invent(o, depth - 1, equality ? 6 : level + (level == 4));
    weir_buffer_printf(&o->text, "%s%s", operators[pick].spelling, equality ? "0+" : "");
    double b = invent(o, depth - 1, equality ? 6 : level + (pick < NOT));
    weir_buffer_printf(&o->text, "%s", level < least ? ")" : "");

    if ((pick == OR && a != 0 && !isnan(a)) || (pick == AND && a == 0))
        return a != 0;
    if (isnan(a) || isnan(b) || (pick == DIVIDE && b == 0))
        return NAN;
    const double results[] = {b != 0, b != 0, a == b, a != b, a<b, a <= b, a> b,
                              a >= b, a + b,  a - b,  a * b,  pick == DIVIDE ? a / b : 0,
                              b == 0, -b};
    return results[pick];
}

static void agrees_with_an_independent_evaluator(void **state)
{
    (void)state;
    oracle o = {.random = {1}};
    size_t compared = 0, trials = 10000;
    for (size_t trial = 0; trial < trials; trial++) {
        o.text.size = 0;
        double expected = invent(&o, 1 + (int)(trial % 5), 0), number = NAN;
        const char *source = weir_buffer_string(&o.text);
        weir_error error = {0};
        bool good = evaluate(source, &number, &error);
        /* A constant that divides by zero is refused at once, even in a branch that is not taken.
         */
        if (error.status == WEIR_BAD_USAGE && strstr(error.message, "divides by zero"))
            continue;
        if (good ? number != expected : !isnan(expected) || error.status != WEIR_BAD_RECORD)
            fail_msg("%s gave %.17g, not %.17g: %s", source, number, expected, error.message);
        compared++;
    }
    assert_true(compared > trials * 9 / 10);
    weir_buffer_free(&o.text);
}

static void any_jumble_of_tokens_gets_a_finite_number_or_a_message(void **state)
{
    (void)state;
    static const char *const tokens[] = {
        "(",     ")",     "[",   "]",    ",",     "??",    "==",    "<", "-",   "/",
        " and ", " not ", "if(", "min(", "rate[", "risk[", "'EUR'", "'", "`",   ".",
        "1",     "0",     "e",   "fee",  "vip",   "list",  "true",  " ", "\xff"};
    weir_random random = {2};
    weir_buffer text = {0};
    for (int trial = 0; trial < 20000; trial++) {
        text.size = 0;
        for (int i = 0; i <= trial % 9; i++)
            weir_buffer_printf(&text, "%s", tokens[weir_random_below(&random, WEIR_COUNT(tokens))]);
        double number = NAN;
        weir_error error = {0};
        assert_true(evaluate(weir_buffer_string(&text), &number, &error) ? isfinite(number)
                                                                         : error.message[0]);
    }
    weir_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_values_of_the_manual),
        cmocka_unit_test(a_record_that_gives_no_number_is_told_why),
        cmocka_unit_test(a_mistake_is_shown_at_its_place),
        cmocka_unit_test(constants_fold_and_only_numbers_are_converted),
        cmocka_unit_test(the_limits_are_as_stated),
        cmocka_unit_test(agrees_with_an_independent_evaluator),
        cmocka_unit_test(any_jumble_of_tokens_gets_a_finite_number_or_a_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
