#include "io_kafka/tray.h"

#include "base/memory.h"

#include <stdlib.h>

#define MOST_BYTES ((size_t)1 << 20)
#define MOST_PARCELS 4096

static weir_text copy(weir_tray *tray, weir_text text)
{
    if (!text.data)
        return text;
    text.data = memcpy(tray->bytes + tray->size, text.data, text.size);
    tray->size += text.size;
    return text;
}

bool weir_tray_add(weir_tray *tray, const weir_parcel *parcel)
{
    if (tray->count == MOST_PARCELS ||
        parcel->key.size + parcel->value.size > MOST_BYTES - tray->size)
        return false;
    if (!tray->bytes)
        tray->bytes = weir_alloc(MOST_BYTES, 1);
    tray->parcels = weir_grow(tray->parcels, &tray->capacity, tray->count + 1, sizeof *parcel);
    weir_parcel *kept = &tray->parcels[tray->count++];
    *kept = *parcel;
    kept->key = copy(tray, parcel->key);
    kept->value = copy(tray, parcel->value);
    kept->headers = parcel->headers ? rd_kafka_headers_copy(parcel->headers) : NULL;
    return true;
}

void weir_tray_clear(weir_tray *tray)
{
    for (size_t i = 0; i < tray->count; i++)
        if (tray->parcels[i].headers)
            rd_kafka_headers_destroy((rd_kafka_headers_t *)tray->parcels[i].headers);
    tray->count = tray->size = 0;
}

void weir_tray_free(weir_tray *tray)
{
    weir_tray_clear(tray);
    free(tray->parcels);
    free(tray->bytes);
}
