/* Copies of parcels that wait to be sent, in order. Zeroed, it is empty and ready. */
#pragma once

#include "io_kafka/courier.h"

typedef struct {
    weir_parcel *parcels; /* each owns its headers */
    size_t count;
    size_t capacity;
    char *bytes; /* of their keys and values */
    size_t size;
} weir_tray;

/* False if there is no room for it. */
bool weir_tray_add(weir_tray *tray, const weir_parcel *parcel);

void weir_tray_clear(weir_tray *tray);
void weir_tray_free(weir_tray *tray);
