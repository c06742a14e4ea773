/* store.h - what the files of cube_writer share of a cube: a metric's values are a list of cells, sorted by call path
 * at the first read, plus a source and a sum of other metrics. */
#ifndef CUBE_WRITER_STORE_H
#define CUBE_WRITER_STORE_H
#include "common/intern.h"
#include "cube_writer/source.h"

struct cube_cell {
    uint32_t path, location;
    double value;
};

struct cube_term {
    uint32_t metric;
    double sign;
};

struct cube_values {
    ARRAY(struct cube_cell) cells;
    size_t *row_starts; /* into the cells, once they are sorted by call path; else NULL */
    uint32_t indexed_paths;
    cube_row_function *source;
    void *source_state;
    ARRAY(struct cube_term) terms;
    bool sums_children;
};

struct cube_store {
    struct intern texts;
    struct map metric_by_name; /* by the name's number among the texts */
    ARRAY(void *) blocks;
    uint32_t last_root_path, last_root_node, last_root_metric;
    void *mapping; /* of the file that was read */
    size_t mapping_size;
    bool failed;
    struct error failure;
};

/* A cleaned copy that lives as long as the cube. Equal texts have the same address. */
const char *cube_text(struct cube *cube, const char *text);

/* Adds another metric to this one, or takes it off. CUBE_NONE counts as zero. */
void cube_add_term(struct cube *cube, uint32_t metric, uint32_t term, double sign);
/* Hides a metric under a new name, so that its old one is free. */
void cube_set_aside(struct cube *cube, uint32_t metric, enum metric_id as);
/* Hangs a root metric below another one, unless that would make a cycle or displace the first root. */
void cube_adopt_metric(struct cube *cube, uint32_t metric, uint32_t parent);

/* cube_accumulate() without the metric's formula. For `time` that is the time as measured. */
bool cube_accumulate_own(struct cube *cube, uint32_t metric, uint32_t path, double factor, double *row);
#endif
