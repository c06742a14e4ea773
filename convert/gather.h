/* gather.h - what the ranks of scout have to tell rank 0, sent in one gather.
 *
 * While it converts, each rank appends items to its send buffer. An item is a tag, the rank of the measured process
 * that it is about, and some bytes. At the end one collective brings all items to rank 0, which writes the results
 * from them. */
#ifndef CONVERT_GATHER_H
#define CONVERT_GATHER_H
#include "common/communicator.h"

/* What an item holds. */
enum gather_tag {
    GATHER_MODULE,       /* bytes for the part on rank 0 of the module that `kind` names */
    GATHER_COMMAND,      /* the arguments, each ended by a zero byte */
    GATHER_WARNING,      /* a sentence */
    GATHER_THROTTLED,    /* a throttled_item */
    GATHER_COST,         /* a struct process_cost */
    GATHER_LACKS_EVENTS, /* nothing */
    GATHER_LACKS_NAMES,  /* the binary's path */
    GATHER_FILTER_USE,   /* a byte for each of the filter's patterns: whether it matched */
    GATHER_LINE,         /* a line_item */
    GATHER_LIBRARY,      /* a library_item */
    GATHER_FAILURE,      /* a failure_item */
    /* For a trace */
    GATHER_LOCATION,   /* a location_item */
    GATHER_DEFINITION, /* an identity; `kind` is its OTF2_MappingType */
    /* For a summary. Each sender numbers its paths and its counters in the order in which it adds them. */
    GATHER_PATH,    /* a path_item */
    GATHER_COUNTER, /* name, unit and description, each ended by a zero byte */
    GATHER_THREAD,  /* a thread_item */
};

struct gather_item {
    enum gather_tag tag;
    unsigned kind;     /* 0 unless the tag gives it a meaning */
    uint32_t rank;     /* of the measured process */
    int sender;        /* the rank of scout */
    const void *bytes; /* aligned for any type, and followed by a zero byte */
    size_t size;
};

/* Zeroed, it is empty. It owns the items' bytes. */
struct gather {
    byte_array send_buffer;
    /* On rank 0, after gather_to_root */
    byte_array *receive_buffers;
    ARRAY(struct gather_item) received; /* by the measured process's rank, then by sender, then in the order added */
};

/* Both copy the bytes. */
void gather_add(struct gather *gather, enum gather_tag tag, uint32_t rank, const void *bytes, size_t size);
void gather_add_of_kind(struct gather *gather, enum gather_tag tag, unsigned kind, uint32_t rank, const void *bytes,
                        size_t size);

void gather_to_root(struct gather *gather, const struct communicator *world); /* collective; once */
void gather_free(struct gather *gather, const struct communicator *world);
#endif
