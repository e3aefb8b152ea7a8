#include "io_file/io_file.h"
