/* run_json.h - what the journals and scan's launch.json say about the run as a whole: how it ended, its warnings,
 * what was throttled and what each process used. doc/experiment.md lists the keys. */
#ifndef CONVERT_RUN_JSON_H
#define CONVERT_RUN_JSON_H
#include "convert/conversion.h"

/* A function that one process has throttled. */
struct throttled_item {
    uint64_t time, line;
    char texts[]; /* name, zero byte, file */
};

/* On rank 0, after the gather: adds to conversion->run. */
void run_json_describe(struct conversion *conversion);
/* Gives the run.json of a thinned run's archive what only that of its summary knows. */
void run_json_take_totals(json_t *run, json_t *totals);
#endif
