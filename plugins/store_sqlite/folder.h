/* A state folder and its lock, which the system lets go of however its holder ends. */
#pragma once

#include "base/error.h"

/* Makes the folder and its parents, if need be. Returns 0, or the errno of why it could not. */
int weir_folder_make(const char *folder);

/* Whether it is, or could be made, a folder that this user can write in. Makes nothing. */
bool weir_folder_is_usable(const char *folder, weir_error *error);

/* Makes it and locks it. Returns a descriptor to close, or -1. */
int weir_folder_claim(const char *folder, weir_error *error);

bool weir_folder_is_claimed(const char *folder);
