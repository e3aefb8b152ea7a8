/* The page of --report: findings, and the script that draws them, in one file. */
#pragma once

#include "history/study.h"

/* Takes over `plots`. report.js says what the page expects. */
bool weir_write_page(const weir_study *study, json_t *findings, json_t *plots, weir_error *error);
