/* The copy of a checkpoint in a state folder: its letters, each after its size, seal first. */
#pragma once

#include "io_kafka/group/letter.h"

#include <stdio.h>

/* Zeroed, it is closed. */
typedef struct {
    FILE *file;
    int folder;
    const char *folder_name;
    int cause; /* the errno of the first failure to write */
    weir_buffer bytes;
    weir_letter letter; /* the last one read */
} weir_copy;

/* Starts a new copy beside the old. Failures show when it is kept. */
void weir_copy_create(weir_copy *copy, int folder, const char *folder_name);
void weir_copy_write(weir_copy *copy, weir_text letter);

/* Puts it in the old one's place, once it is on disk. */
bool weir_copy_keep(weir_copy *copy, weir_error *error);

/* Reads the seal. If there is no copy, `letter.head` is NULL. */
bool weir_copy_open(weir_copy *copy, int folder, const char *folder_name, weir_error *error);
bool weir_copy_read(weir_copy *copy, weir_error *error);

void weir_copy_close(weir_copy *copy);
