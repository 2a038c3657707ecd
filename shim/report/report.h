/* The report, as a table or as JSON. */
#pragma once

#include <stdio.h>

/* The table is the family's, where this process is the one to print that. */
void report_table(FILE *out);
void report_json(FILE *out);

/* How the JSON begins: the process, and its calls on the GPU and on the CPU. */
#define REPORT_JSON_HEAD "{\"pid\": %d, \"gpu_calls\": %ld, \"cpu_calls\": %ld,"

/* What `write` writes, for the caller to free, or nullptr if there is no memory for it. */
char *report_text(void write(FILE *), size_t *length);
