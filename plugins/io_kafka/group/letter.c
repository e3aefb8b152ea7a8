#include "io_kafka/group/letter.h"

#include "base/memory.h"

#include <endian.h>
#include <msgpack.h>
#include <stdlib.h>
#include <xxhash.h>

#define FORMAT 1
#define CHECKSUM_AT 3 /* after the array's byte, the format, and the byte that says "uint 64" */
#define CHECKED_AT (CHECKSUM_AT + sizeof(uint64_t))

static int append(void *buffer, const char *bytes, size_t size)
{
    weir_buffer_add(buffer, (weir_text){bytes, size});
    return 0;
}

static uint64_t checksum_of(weir_text message)
{
    return htobe64(XXH3_64bits(message.data + CHECKED_AT, message.size - CHECKED_AT));
}

weir_text weir_letter_seal(json_t *head, weir_text body, weir_buffer *out)
{
    char *text = weir_must(json_dumps(weir_must(head), JSON_COMPACT));
    out->size = 0;
    msgpack_packer packer;
    msgpack_packer_init(&packer, out, append);
    msgpack_pack_array(&packer, 4);
    msgpack_pack_int(&packer, FORMAT);
    msgpack_pack_fix_uint64(&packer, 0);
    msgpack_pack_str_with_body(&packer, text, strlen(text));
    msgpack_pack_bin_with_body(&packer, body.data, body.size);
    uint64_t checksum = checksum_of(weir_buffer_text(out));
    memcpy(out->data + CHECKSUM_AT, &checksum, sizeof checksum);
    free(text);
    json_decref(head);
    return weir_buffer_text(out);
}

/* msgpack-c reserves memory on the word of an array's header, so it sees only strings and bytes. */
static bool read_bytes(weir_text message, size_t *at, weir_text *bytes)
{
    unsigned char type = *at < message.size ? (unsigned char)message.data[*at] : 0;
    bool is_string = (type >= 0xa0 && type <= 0xbf) || (type >= 0xd9 && type <= 0xdb);
    if (!is_string && (type < 0xc4 || type > 0xc6))
        return false;
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    int result = msgpack_unpack_next(&unpacked, message.data, message.size, at);
    if (result == MSGPACK_UNPACK_NOMEM_ERROR)
        weir_must(NULL); /* and not "damaged" */
    bool ok = result == MSGPACK_UNPACK_SUCCESS;
    if (ok)
        *bytes = is_string ? (weir_text){unpacked.data.via.str.ptr, unpacked.data.via.str.size}
                           : (weir_text){unpacked.data.via.bin.ptr, unpacked.data.via.bin.size};
    msgpack_unpacked_destroy(&unpacked);
    return ok;
}

bool weir_letter_open(weir_text message, weir_letter *letter, weir_error *error)
{
    const unsigned char *start = (const unsigned char *)message.data;
    *letter = (weir_letter){0};
    if (message.size >= 2 && start[0] >> 4 == 0x9 && start[1] > FORMAT && start[1] < 0x80)
        return weir_fail(error, WEIR_IO_FAILED,
                         "it has format %d, from a newer weir; this one reads format %d", start[1],
                         FORMAT);
    if (message.size > CHECKED_AT && start[0] == 0x94 && start[1] == FORMAT && start[2] == 0xcf) {
        uint64_t checksum = checksum_of(message);
        size_t at = CHECKED_AT;
        weir_text head;
        if (memcmp(start + CHECKSUM_AT, &checksum, sizeof checksum) == 0 &&
            read_bytes(message, &at, &head) && read_bytes(message, &at, &letter->body))
            letter->head = json_loadb(head.data, head.size, 0, NULL);
    }
    return letter->head || weir_fail(error, WEIR_IO_FAILED, "it is damaged, or is not weir's");
}
