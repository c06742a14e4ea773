/* source.h - metrics whose rows come from elsewhere: a file, a rule, another cube. */
#ifndef CUBE_WRITER_SOURCE_H
#define CUBE_WRITER_SOURCE_H
#include "cube_writer/cube.h"

/* As cube_accumulate(). */
typedef bool cube_row_function(struct cube *cube, void *state, uint32_t path, double factor, double *row);

/* A metric is the sum of its given values, its source and its formula. */
void cube_set_source(struct cube *cube, uint32_t metric, cube_row_function *function, void *state);

/* Zeroed memory that is freed with the cube. */
void *cube_allocate(struct cube *cube, size_t count, size_t size) __attribute__((returns_nonnull));

/* Keeps the first failure for cube_check(). Returns false. */
bool cube_fail(struct cube *cube, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* True only if the metric is zero everywhere; known without reading a row. */
bool cube_metric_is_empty(const struct cube *cube, uint32_t metric);

/* Two values of one metric taken together. Zero means "no value" to a minimum or maximum. */
static inline double cube_combine(enum cube_type type, double a, double b)
{
    if ((type != CUBE_MINIMUM && type != CUBE_MAXIMUM) || a == 0 || b == 0)
        return a + b;
    return (a < b) == (type == CUBE_MINIMUM) ? a : b;
}
#endif
