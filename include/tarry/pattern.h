/* tarry/pattern.h - patterns for scout, the trace analyzer.
 *
 * A pattern is a pure function over one matched message, or over one rank's part in a collective
 * operation. It charges values to calls, and they become a metric of the report. It must keep no
 * state: scout calls it on any of its ranks, in any order, and possibly more than once.
 *
 *     cc -shared -fPIC -I PREFIX/include mine.c -o mine.so
 *     scout --pattern ./mine.so EXPERIMENT
 *
 * Times are ticks from the start of the trace. Later releases only add fields at the end of
 * tarry_message, tarry_collective and tarry_sink, and values at the end of the enumerations. */
#ifndef TARRY_PATTERN_H
#define TARRY_PATTERN_H
#include <stdint.h>

#define TARRY_PATTERN_VERSION 1

enum tarry_call_kind {
    TARRY_OTHER_CALL,
    TARRY_SEND,  /* MPI_Send or MPI_Ssend */
    TARRY_WAIT,  /* MPI_Wait, MPI_Waitany, MPI_Waitsome or MPI_Waitall */
    TARRY_TEST,  /* a call that never blocks: the MPI_Test family, MPI_Iprobe, MPI_Improbe */
    TARRY_PROBE, /* MPI_Probe or MPI_Mprobe */
};

struct tarry_call {
    const char *name;
    uint64_t enter, leave;
    uint64_t polling_since; /* when the failed polls began that led up to this call; else `enter` */
    enum tarry_call_kind kind;
};

struct tarry_message {
    const struct tarry_call *send, *completion; /* the same call if the send blocks */
    const struct tarry_call *posting, *receive; /* the same call if the receive blocks */
    const struct tarry_call *probe;             /* the first probe that found the message, or null */
    uint64_t bytes;
    uint32_t sender, receiver; /* ranks in MPI_COMM_WORLD */
    uint32_t tag;
};

enum tarry_shape {
    TARRY_BARRIER,
    TARRY_ONE_TO_N,
    TARRY_N_TO_ONE,
    TARRY_N_TO_N,
    TARRY_PREFIX,
    TARRY_IRREGULAR, /* MPI_Alltoallv, MPI_Alltoallw and the neighbourhood collectives */
    TARRY_INIT,
    TARRY_FINALIZE,
    TARRY_WINDOW_CREATE,
    TARRY_WINDOW_FREE,
    TARRY_FENCE,
    TARRY_COMMUNICATOR,    /* its creation or release */
    TARRY_FILE_MANAGEMENT, /* MPI_File_open and MPI_File_close */
    TARRY_FILE_TRANSFER,   /* blocking collective reads and writes */
};

struct tarry_collective {
    const struct tarry_call *call; /* of a non-blocking operation, the call that completes it */
    uint64_t begin, end;           /* of this rank's part, within that call */
    uint64_t awaited;              /* when the last rank started whose part this one needs; else 0 */
    uint64_t released;             /* from when on all that remained was to complete; else `end` */
    uint64_t bytes_sent, bytes_received;
    uint32_t rank, size; /* the rank in MPI_COMM_WORLD, and the number of participants */
    enum tarry_shape shape;
};

struct tarry_sink {
    /* Adds a value to the call path and location of one of the instance's calls. */
    void (*charge)(struct tarry_sink *sink, const struct tarry_call *call, uint64_t value);
    uint64_t ticks_per_second;
};

enum tarry_unit { TARRY_TICKS, TARRY_OCCURRENCES, TARRY_BYTES };

struct tarry_pattern {
    int version;        /* TARRY_PATTERN_VERSION */
    const char *name;   /* of the metric: letters, digits and underscores */
    const char *parent; /* a metric of the same unit that includes this one's values, or null */
    const char *title, *meaning, *advice;
    enum tarry_unit unit; /* ticks are reported as seconds */
    void (*on_message)(struct tarry_sink *sink, const struct tarry_message *message);
    void (*on_collective)(struct tarry_sink *sink, const struct tarry_collective *collective);
};

/* What a file for --pattern defines. */
extern __attribute__((visibility("default"))) const struct tarry_pattern tarry_pattern;
#endif
