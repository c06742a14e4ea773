/* raw_defs.h - definitions as the archive gives them. They may come in any order, so references
 * are resolved only after all have been read. Private to the reading of definitions. */
#ifndef PEARL_LOAD_RAW_DEFS_H
#define PEARL_LOAD_RAW_DEFS_H
#include "pearl/defs.h"

enum raw_type {
    RAW_REGION,
    RAW_SITE,
    RAW_CONTEXT,
    RAW_ATTRIBUTE,
    RAW_PARAMETER,
    RAW_NODE,
    RAW_PROCESS,
    RAW_LOCATION,
    RAW_GROUP,
    RAW_COMM,
    RAW_WINDOW,
    RAW_FILE,
    RAW_COUNTER,
    RAW_COUNTER_SET,
    RAW_COUNTER_INSTANCE,
    RAW_DIMENSION,
    RAW_TOPOLOGY,
    RAW_COORDINATE,
    RAW_TYPE_COUNT
};

struct raw_def {
    uint64_t id;
    uint32_t name;
    union {
        struct {
            uint32_t canonical_name, description, file, begin_line, end_line;
            uint8_t paradigm, role;
        } region;
        struct {
            uint32_t line;
        } site;
        struct {
            uint32_t region, parent;
        } context;
        struct {
            uint32_t class_name, parent;
        } node;
        struct {
            uint32_t node, creator;
        } process;
        struct {
            uint64_t events;
            uint32_t process;
            uint8_t type;
        } location;
        struct {
            uint32_t flags;
            uint8_t type, paradigm;
        } group;
        struct {
            uint32_t group, other_group;
        } comm;
        struct {
            uint32_t description, unit;
            uint8_t mode, value_type;
            double scale;
        } counter;
        struct {
            uint32_t size;
            bool periodic;
        } dimension;
        uint32_t
            refers_to; /* the communicator of a window, file or topology, an instance's class, a coordinate's rank */
    };
    tick_array members;
};

struct raw_defs {
    struct pearl_defs *defs;
    ARRAY(struct raw_def) of[RAW_TYPE_COUNT];
    index_array string_ids; /* all that are defined */
    struct pearl_ids location_ids;
};

bool raw_defs_read(struct raw_defs *raw, struct error *err);
void raw_defs_free(struct raw_defs *raw);

void pearl_ids_set(struct pearl_ids *ids, uint64_t id, uint32_t index);
void pearl_ids_free(struct pearl_ids *ids);
const char *pearl_keep_text(struct pearl_defs *defs, const char *text);
const char *pearl_string(const struct pearl_defs *defs, uint32_t id); /* "" if undefined */

void resolve_regions(struct raw_defs *raw);
void resolve_system(struct raw_defs *raw);
void resolve_communicators(struct raw_defs *raw); /* after the system */
#endif
