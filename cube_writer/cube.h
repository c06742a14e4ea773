/* cube.h - the CUBE4 model: metrics x call paths x locations, with sparse
 * values.
 *
 * Define regions, call paths and locations first, then metrics, then give
 * values in any order. Entries count from 0 in the order of definition; a parent is
 * defined before its children. All text is copied and cleaned (text.h), and
 * NULL stands for "". The first bad id or damaged row is kept for cube_check()
 * and cube_write(), so callers need not test each call. A cube is for one
 * thread at a time. Nothing here recurses along the call tree. */
#ifndef CUBE_WRITER_CUBE_H
#define CUBE_WRITER_CUBE_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "cube_writer/metrics.h"

#define CUBE_NONE UINT32_MAX

/* Where an entry stands in its tree. Roots are siblings too; the first root is entry 0. */
struct cube_links {
    uint32_t parent, first_child, last_child, next_sibling;
};

struct cube_region {
    const char *name, *mangled_name, *file;
    const char *paradigm, *role;         /* CUBE's lower-case words; see otf2_words.h */
    int begin_line, end_line;            /* 0 if unknown */
    struct region_properties properties; /* give `origin`; the rest follows from the words */
};

struct cube_path {
    struct cube_links links;
    uint32_t region;
    int line;         /* of the call site; 0 if unknown */
    const char *file; /* of the call site; "" if unknown */
};

struct cube_node {
    struct cube_links links;
    const char *name, *class_name; /* "machine", "node", ... */
};

struct cube_process {
    const char *name;
    uint32_t node;
    int rank;
};

enum cube_location_type { CUBE_THREAD, CUBE_GPU, CUBE_METRIC_SOURCE };

struct cube_location {
    const char *name;
    uint32_t process;
    int thread; /* 0 is the master */
    enum cube_location_type type;
    bool is_left_out;
};

struct cube_dimension {
    const char *name;
    uint32_t size;
    bool periodic;
};

struct cube_topology {
    const char *name;
    size_t dimension_count;
    const struct cube_dimension *dimensions;
    size_t location_count;
    const uint32_t *locations;
    const uint32_t *coordinates; /* dimension_count for each of the locations */
};

struct cube_metric_definition {
    const char *name;   /* unique */
    const char *parent; /* its name; NULL for a root. A parent's values include its children's. */
    const char *title, *description;
    const char *unit; /* "sec", "occ", "bytes", "#"; NULL takes unit and type from the parent */
    enum cube_type type;
};

struct cube_metric {
    struct cube_links links;
    const char *name, *title, *description, *unit;
    enum cube_type type;
    enum metric_id id; /* METRIC_none if it is not in the table */
    bool hidden;       /* a source for other metrics: not written, not shown */
    struct cube_values *values;
};

struct cube_attribute {
    const char *key, *value;
};

/* Another file inside the report, such as run.json. */
struct cube_member {
    const char *name;
    const char *bytes;
    size_t size;
};

/* Read the fields freely; change them only through the functions. Arrays move when they grow. */
struct cube {
    struct cube_region *regions;
    struct cube_path *paths;
    struct cube_node *nodes;
    struct cube_process *processes;
    struct cube_location *locations;
    struct cube_topology *topologies;
    struct cube_metric *metrics;
    struct cube_attribute *attributes;
    struct cube_member *members;
    uint32_t region_count, path_count, node_count, process_count, location_count, topology_count, metric_count,
        attribute_count, member_count;
    uint32_t metric_by_id[METRIC_COUNT];
    bool has_left_out;
    struct cube_store *store;
};

struct cube *cube_create(void);
void cube_free(struct cube *cube); /* accepts NULL */

/* False if anything has failed since the cube was made. */
bool cube_check(const struct cube *cube, struct error *err);

uint32_t cube_add_region(struct cube *cube, const struct cube_region *region);
/* parent is CUBE_NONE for a root. pyCubexR reads only reports with a single root path and a single root node. */
uint32_t cube_add_path(struct cube *cube, uint32_t parent, uint32_t region, const char *site_file, int site_line);
uint32_t cube_add_node(struct cube *cube, uint32_t parent, const char *name, const char *class_name);
uint32_t cube_add_process(struct cube *cube, uint32_t node, const char *name, int rank);
uint32_t cube_add_location(struct cube *cube, uint32_t process, const char *name, int thread,
                           enum cube_location_type type);
void cube_add_topology(struct cube *cube, const struct cube_topology *topology);
void cube_set_attribute(struct cube *cube, const char *key, const char *value);
void cube_add_member(struct cube *cube, const char *name, const void *bytes, size_t size);

/* From now on the location is no thread, and all its values read as zero. */
void cube_leave_out(struct cube *cube, uint32_t location);

/* If the name exists, returns that metric unchanged. If the parent does not, defines nothing and returns CUBE_NONE: so
 * a pattern drops out together with the subtree of an unused paradigm. tree.h defines those of the table. */
uint32_t cube_add_metric(struct cube *cube, const struct cube_metric_definition *definition);

/* Adds to one cell (for CUBE_MINIMUM and CUBE_MAXIMUM: keeps the extreme). A value leaves out the callees and includes
 * the child metrics. Metric CUBE_NONE and value 0 are ignored. A metric with a formula, or one that follows from
 * regions, takes values too: they are added to its result. */
void cube_add_value(struct cube *cube, uint32_t metric, uint32_t path, uint32_t location, double value);

/* The cube's number for a metric of the table, or CUBE_NONE. */
static inline uint32_t cube_metric(const struct cube *cube, enum metric_id id)
{
    return cube->metric_by_id[id];
}

uint32_t cube_find_metric(const struct cube *cube, const char *name); /* by a name that a user or a file gives */
const char *cube_attribute(const struct cube *cube, const char *key); /* or NULL */
const struct cube_member *cube_find_member(const struct cube *cube, const char *name); /* or NULL */

/* The call path after this one in depth-first order, staying below `top` (CUBE_NONE: the whole forest); CUBE_NONE at
 * the end. */
uint32_t cube_next_path(const struct cube *cube, uint32_t path, uint32_t top);

/* Adds factor x the metric's exclusive values on one call path to row[location_count]. False means that nothing was
 * added. Metric CUBE_NONE is zero. */
bool cube_accumulate(struct cube *cube, uint32_t metric, uint32_t path, double factor, double *row);

/* Sets totals[path_count] to each call path's exclusive value over all locations. */
void cube_path_totals(struct cube *cube, uint32_t metric, double *totals);
/* Turns exclusive sums per call path into inclusive ones, in place. */
void cube_make_inclusive(const struct cube *cube, double *totals);
#endif
