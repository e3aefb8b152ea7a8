#include "unit.h"

#include "base/utf8.h"

#include <jansson.h>

static void agrees_with_jansson_on_what_is_well_formed(void **state)
{
    (void)state;
    for (int lead = 0x80; lead < 0x100; lead++) {
        for (int second = 0x70; second < 0xd0; second++) {
            char bytes[] = {(char)lead, (char)second, '\x80', '\xbf'};
            size_t wanted = 0;
            for (size_t size = 1; size <= sizeof bytes; size++) {
                json_t *string = json_stringn(bytes, size);
                wanted = string ? size : wanted;
                json_decref(string);
                assert_int_equal(weir_utf8_length((weir_text){bytes, size}), wanted);
            }
        }
    }
}

static void mends_and_cuts_between_characters(void **state)
{
    (void)state;
    weir_buffer out = {0};
    weir_utf8_mend(WEIR_TEXT("caf\xe9 \u20ac\u20ac"), 12, &out);
    assert_string_equal(weir_buffer_string(&out), "caf\ufffd \u20ac");
    weir_buffer_free(&out);

    char shown[WEIR_EXCERPT_SIZE];
    assert_string_equal(weir_utf8_excerpt(WEIR_TEXT("a\0z"), shown), "a\ufffdz");
    char bad[100];
    memset(bad, 0xff, sizeof bad);
    weir_utf8_excerpt((weir_text){bad, sizeof bad}, shown);
    assert_string_equal(shown + strlen(shown) - 6, "\ufffd...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_jansson_on_what_is_well_formed),
        cmocka_unit_test(mends_and_cuts_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
