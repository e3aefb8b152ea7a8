#include "io_file/tail.h"

#include "io_file/io_file.h"

#define READ_SIZE ((size_t)256 << 10)

/* Drops each whole piece from `unread`. */
static bool drop_pieces(const weir_format *format, void *cutter, weir_buffer *unread)
{
    weir_text rest = weir_buffer_text(unread);
    while (rest.size) {
        weir_piece piece;
        weir_error unused;
        weir_cut cut = format->cut(cutter, rest, false, &piece, &unused);
        if (cut == WEIR_CUT_REFUSED)
            return false;
        if (cut == WEIR_CUT_MORE)
            break;
        rest = (weir_text){rest.data + piece.bytes.size, rest.size - piece.bytes.size};
    }
    if (rest.size)
        memmove(unread->data, rest.data, rest.size);
    unread->size = rest.size;
    return true;
}

/* Nothing marks the start of such a record, so only a walk from the first can find the last. */
size_t weir_file_torn_tail(const char *path, const weir_format *format, const weir_shape *shape)
{
    weir_error unused;
    weir_source *source = weir_file_source(path, &unused);
    if (!source)
        return 0;
    void *cutter = format->cutter_new(shape);
    weir_buffer unread = {0};
    bool followed = true;
    for (bool ended = false; followed && !ended;)
        followed = source->calls->read(source, &unread, READ_SIZE, &ended, &unused) &&
                   drop_pieces(format, cutter, &unread);
    size_t size = followed ? unread.size : 0;
    weir_buffer_free(&unread);
    format->cutter_free(cutter);
    source->calls->close(source);
    return size;
}
