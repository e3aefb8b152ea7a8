/* MessagePack through the whole filter. msgpack-c reads the output, which holds the input. */
#include "rig.h"

#include <msgpack.h>

static const msgpack_object *member(const msgpack_object *map, weir_text key)
{
    for (size_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR &&
            weir_text_equal(key, (weir_text){pair->key.via.str.ptr, pair->key.via.str.size}))
            return &pair->val;
    }
    return NULL;
}

static void check_output(weir_text out)
{
    msgpack_unpacked record;
    msgpack_unpacked_init(&record);
    for (size_t at = 0; at < out.size;) {
        msgpack_unpack_return result = msgpack_unpack_next(&record, out.data, out.size, &at);
        if (result == MSGPACK_UNPACK_NOMEM_ERROR)
            break; /* it stops at a depth of 32 */
        CLAIM(result == MSGPACK_UNPACK_SUCCESS && record.data.type == MSGPACK_OBJECT_MAP);
        CLAIM(member(&record.data, WEIR_TEXT("decision")) != NULL);

        const msgpack_object *score = member(&record.data, WEIR_TEXT("score"));
        const msgpack_object *decision = member(&record.data, WEIR_TEXT("decision"));
        if (score && !member(&record.data, WEIR_TEXT("weir_error")) &&
            (score->type == MSGPACK_OBJECT_FLOAT64 || score->type == MSGPACK_OBJECT_FLOAT32))
            CLAIM(decision->via.str.ptr[0] == (score->via.f64 >= 0.5 ? 'f' : 'p'));
    }
    msgpack_unpacked_destroy(&record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    weir_buffer out = {0};
    rig_exercise("msgpack", (weir_text){(const char *)data, size}, &out);
    check_output(weir_buffer_text(&out));
    weir_buffer_free(&out);
    return 0;
}
