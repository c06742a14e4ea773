/* operations.h - the MPI records of one process in one stretch, numbered within their series
 * (journal/stretches/series.h), with the records that belong together linked. */
#ifndef CONVERT_STRETCHES_OPERATIONS_H
#define CONVERT_STRETCHES_OPERATIONS_H
#include "convert/stretches/stretches.h"

/* What a process has of a series. */
struct series_part {
    struct series_count before; /* the stretch */
    uint64_t first, end;        /* the numbers of the operations that begin and end in it */
    uint64_t next;
    ARRAY(uint32_t) tag_sums; /* after each operation, up to the last that changes it */
    uint32_t listed;          /* by so many of the threads that list only the series that they use */
};

enum operation_fate {
    FATE_OF_SERIES, /* it stays if all partners have its number */
    FATE_OF_OTHER,  /* it stays if the other record does */
    FATE_STAYS,
    FATE_UNENDED, /* it stays only where the run ends */
    FATE_GOES,
};

struct stretch_operation {
    unsigned char *bytes; /* of its record */
    uint64_t time, number;
    uint32_t size, thread;
    uint32_t series, other; /* indices */
    enum operation_fate fate;
    bool is_open; /* a collective or an epoch that has not ended */
};

struct stretch_operations {
    ARRAY(struct stretch_operation) all; /* by time */
    ARRAY(struct series_part) series;
    struct map series_by_key;
    uint32_t partial_lists; /* how many such threads there are */
};

struct stretch_operations operations_find(const struct common_stretches *stretches, size_t process, uint32_t threads,
                                          size_t span);
uint32_t operations_series(struct stretch_operations *operations, uint64_t key); /* its index; adds it if it is new */
void operations_free(struct stretch_operations *operations);
#endif
