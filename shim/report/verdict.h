/* The report's opening, in plain words, and the wording that the rest shares with it. */
#pragma once

#include "shim/report/ledger.h"

#include <stdio.h>

extern const char *const reason_names[REASONS];
extern const char verdict_nothing_seen[];

/* A value in units, to so many places. What is not 0 never reads as 0, but as the least that can be
 * written: after a "<", unless the places are JSON's. */
enum { JSON_PLACES = 6 };
const char *report_decimal(char text[32], int64_t value, int64_t unit, int places);

bool verdict_has_calls(const ledger *l);

/* One line of text, with no line end. */
void verdict_write(FILE *out, const ledger *l);
