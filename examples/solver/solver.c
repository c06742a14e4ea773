/* A flame in a slab: heat diffuses over a 2D grid, and a layer of fuel at one end burns.
 * Each rank owns a strip of rows. The chemistry is stiff and takes many small steps, but only where there is
 * fuel, so strips of equal height are unequal work. --balanced cuts strips of equal work; the result is the same.
 *
 *     solver [--balanced] [STEPS]
 */
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 480, COLUMNS = 256, FUEL_ROWS = 120, SUBSTEPS = 12, DEFAULT_STEPS = 300, REPORTS = 4 };
enum { FUEL_ROW_COST = 16 * SUBSTEPS }; /* in rows without fuel */

/* Small programs like this one would otherwise be inlined into main as a whole. */
#define KERNEL __attribute__((noinline))

typedef double grid_row[COLUMNS];

/* Rows 1 to `rows` are this rank's; row 0 and the last one mirror its neighbours'. */
struct strip {
    int first, rows, above, below;
    grid_row *heat, *next, *fuel;
};

static int row_cost(int row, bool balanced)
{
    return balanced && row < FUEL_ROWS ? FUEL_ROW_COST : 1;
}

static int first_row_of(int rank, int ranks, bool balanced)
{
    long total = 0, before = 0;
    for (int row = 0; row < ROWS; row++)
        total += row_cost(row, balanced);
    int row = 0;
    while (before * ranks < total * rank)
        before += row_cost(row++, balanced);
    return row;
}

static struct strip make_strip(int rank, int ranks, bool balanced)
{
    struct strip strip = {.first = first_row_of(rank, ranks, balanced)};
    strip.rows = first_row_of(rank + 1, ranks, balanced) - strip.first;
    strip.above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    strip.below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    strip.heat = calloc(strip.rows + 2, sizeof(grid_row));
    strip.next = calloc(strip.rows + 2, sizeof(grid_row));
    strip.fuel = calloc(strip.rows + 2, sizeof(grid_row));
    if (!strip.heat || !strip.next || !strip.fuel) {
        perror("solver");
        exit(EXIT_FAILURE);
    }
    for (int i = 1; i <= strip.rows && strip.first + i <= FUEL_ROWS; i++) {
        for (int j = 1; j < COLUMNS - 1; j++) {
            strip.fuel[i][j] = 1;
            strip.heat[i][j] = abs(j - COLUMNS / 2) < 8 ? 1 : 0.01; /* the spark */
        }
    }
    return strip;
}

static KERNEL void exchange_halos(struct strip *strip)
{
    MPI_Request requests[4];
    MPI_Irecv(strip->heat[0], COLUMNS, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(strip->heat[strip->rows + 1], COLUMNS, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(strip->heat[1], COLUMNS, MPI_DOUBLE, strip->above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(strip->heat[strip->rows], COLUMNS, MPI_DOUBLE, strip->below, 0, MPI_COMM_WORLD, &requests[3]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
}

static KERNEL void diffuse(struct strip *strip)
{
    grid_row *heat = strip->heat, *next = strip->next;
    for (int i = 1; i <= strip->rows; i++)
        for (int j = 1; j < COLUMNS - 1; j++)
            next[i][j] = 0.2 * (heat[i][j] + heat[i - 1][j] + heat[i + 1][j] + heat[i][j - 1] + heat[i][j + 1]);
    strip->heat = next;
    strip->next = heat;
}

/* One-step Arrhenius kinetics. */
static KERNEL void react(struct strip *strip)
{
    for (int i = 1; i <= strip->rows && strip->first + i <= FUEL_ROWS; i++) {
        for (int j = 1; j < COLUMNS - 1; j++) {
            for (int substep = 0; substep < SUBSTEPS; substep++) {
                double burnt = 0.5 / SUBSTEPS * strip->fuel[i][j] * exp(-2 / (strip->heat[i][j] + 0.1));
                strip->fuel[i][j] -= burnt;
                strip->heat[i][j] += 2 * burnt;
            }
        }
    }
}

static KERNEL long count_hot_cells(const struct strip *strip)
{
    long own = 0, all;
    for (int i = 1; i <= strip->rows; i++)
        for (int j = 0; j < COLUMNS; j++)
            own += strip->heat[i][j] > 0.5;
    MPI_Allreduce(&own, &all, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

static KERNEL void solve(struct strip *strip, long steps, bool prints)
{
    for (long step = 1; step <= steps; step++) {
        exchange_halos(strip);
        diffuse(strip);
        react(strip);
        if (step * REPORTS % steps >= REPORTS)
            continue;
        long hot = count_hot_cells(strip);
        if (prints)
            printf("step %5ld: %6ld hot cells\n", step, hot);
    }
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    bool balanced = argc > 1 && strcmp(argv[1], "--balanced") == 0;
    long steps = argc > 1 + balanced ? strtol(argv[1 + balanced], NULL, 10) : DEFAULT_STEPS;
    if (steps < 1 || ranks > FUEL_ROWS) {
        if (rank == 0)
            fprintf(stderr, "Usage: solver [--balanced] [STEPS], on at most %d ranks\n", FUEL_ROWS);
        MPI_Finalize();
        return EXIT_FAILURE;
    }

    struct strip strip = make_strip(rank, ranks, balanced);
    double start = MPI_Wtime();
    solve(&strip, steps, rank == 0);
    if (rank == 0)
        printf("solved in %.3f s\n", MPI_Wtime() - start);
    free(strip.heat);
    free(strip.next);
    free(strip.fuel);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
