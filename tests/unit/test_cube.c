#include "common/array.h"
#include "cube_writer/read.h"
#include "cube_writer/text.h"
#include "cube_writer/tree.h"
#include "cube_writer/write.h"
#include "tests/unit/unit.h"

static uint32_t add_call(struct cube *cube, uint32_t parent, const char *name, const char *paradigm, const char *role)
{
    struct cube_region region = {.name = name, .paradigm = paradigm, .role = role};
    return cube_add_path(cube, parent, cube_add_region(cube, &region), NULL, 0);
}

/* Ranks alternate between two hosts, so the file must order them differently. */
static struct cube *with_ranks(int ranks, int threads)
{
    struct cube *cube = cube_create();
    cube_add_node(cube, CUBE_NONE, "machine", "machine");
    cube_add_node(cube, 0, "even", "node");
    cube_add_node(cube, 0, "odd", "node");
    for (int rank = 0; rank < ranks; rank++) {
        cube_add_process(cube, 1 + rank % 2, "rank", rank);
        for (int thread = 0; thread < threads; thread++)
            cube_add_location(cube, rank, "thread", thread, CUBE_THREAD);
    }
    return cube;
}

static struct cube *through_file(struct cube *cube, enum cube_encoding encoding)
{
    struct error err;
    assert_true(cube_write(cube, "test.cubex", encoding, &err));
    cube_free(cube);
    cube = cube_read("test.cubex", &err);
    assert_non_null(cube);
    return cube;
}

static double value(struct cube *cube, const char *metric, uint32_t path, int rank, int thread)
{
    double *row = xcalloc(cube->location_count, sizeof *row), found = -1;
    cube_accumulate(cube, cube_find_metric(cube, metric), path, 1, row);
    for (uint32_t i = 0; i < cube->location_count; i++)
        if (cube->processes[cube->locations[i].process].rank == rank && cube->locations[i].thread == thread)
            found = row[i];
    free(row);
    return found;
}

TEST(values_follow_their_paths_and_ranks_into_the_files_order)
{
    struct cube *cube = with_ranks(3, 1);
    uint32_t root = add_call(cube, CUBE_NONE, "main", "compiler", "function");
    uint32_t solve = add_call(cube, root, "solve", "compiler", "function");
    add_call(cube, root, "MPI_Barrier", "mpi", "barrier");
    uint32_t receive = add_call(cube, solve, "MPI_Recv", "mpi", "point2point"), ids[4];
    cube_add_topology(cube, &(struct cube_topology){"line", 1, &(struct cube_dimension){"x", 3, false}, 1,
                                                    (uint32_t[]){1}, (uint32_t[]){2}});
    cube_add_standard_metrics(cube, CUBE_FROM_TRACE);
    cube_add_value(cube, cube_find_metric(cube, "time"), receive, 1, 2);
    cube_add_value(cube, cube_find_metric(cube, "time"), receive, 1, 3);
    cube_file_path_ids(cube, ids);
    assert_int_equal(ids[receive], 2);

    cube = through_file(cube, CUBE_ZLIB);
    assert_true(value(cube, "mpi_point2point", 2, 1, 0) == 5);
    assert_true(value(cube, "mpi_point2point", 2, 2, 0) == 0);
    assert_true(value(cube, "comp", 2, 1, 0) == 0);
    assert_int_equal(cube->locations[cube->topologies[0].locations[0]].process, 2);
    assert_int_equal(cube->processes[2].rank, 1);
    cube_free(cube);
}

TEST(further_metrics_join_the_tree_with_sums_and_differences)
{
    struct cube *cube = with_ranks(1, 1);
    add_call(cube, CUBE_NONE, "MPI_Recv", "mpi", "point2point");
    cube_add_standard_metrics(cube, CUBE_FROM_TRACE);
    cube_add_metric_groups(cube, METRICS_ANALYSIS | METRICS_CAUSES);
    uint32_t wait = cube_metric(cube, METRIC_mpi_latesender);
    uint32_t indirect = cube_metric(cube, METRIC_mpi_wait_indirect_latesender);
    uint32_t peak =
        cube_add_metric(cube, &(struct cube_metric_definition){"peak", .unit = "bytes", .type = CUBE_MAXIMUM});
    assert_int_equal(cube_add_metric(cube, &(struct cube_metric_definition){"lock", .parent = "omp_critical"}),
                     CUBE_NONE);
    cube_add_value(cube, wait, 0, 0, 7);
    cube_add_value(cube, indirect, 0, 0, 3);
    cube_add_value(cube, peak, 0, 0, 9);
    cube_add_value(cube, peak, 0, 0, 4);

    cube = through_file(cube, CUBE_PLAIN);
    assert_true(value(cube, "mpi_wait_direct_latesender", 0, 0, 0) == 4);
    assert_true(value(cube, "waitstates_direct_vs_indirect", 0, 0, 0) == 7);
    assert_true(value(cube, "peak", 0, 0, 0) == 9);
    cube_free(cube);
}

TEST(a_call_tree_may_be_100000_deep)
{
    enum { DEPTH = 100000 };
    struct cube *cube = with_ranks(1, 2);
    add_call(cube, CUBE_NONE, "!$omp parallel", "openmp", "parallel");
    add_call(cube, 0, "recurse", "compiler", "function");
    for (uint32_t path = 1; path < DEPTH; path++)
        cube_add_path(cube, path, 1, "a.c", 3);
    cube_add_standard_metrics(cube, CUBE_FROM_PROFILE);
    cube_add_value(cube, cube_find_metric(cube, "time"), DEPTH, 0, 2);

    cube = through_file(cube, CUBE_PLAIN);
    assert_int_equal(cube->paths[DEPTH].line, 3);
    assert_true(value(cube, "omp_limited_parallelism", 0, 0, 1) == 2);
    assert_true(value(cube, "imbalance_above", DEPTH, 0, 0) == 1);
    cube_free(cube);
}

TEST(a_failed_write_keeps_the_earlier_report)
{
    struct error err;
    struct cube *cube = with_ranks(1, 1);
    add_call(cube, CUBE_NONE, "main", "compiler", "function");
    cube_add_standard_metrics(cube, CUBE_FROM_PROFILE);
    assert_true(cube_write(cube, "kept.cubex", CUBE_PLAIN, &err));
    cube_add_value(cube, 0, 5, 0, 1);
    assert_false(cube_write(cube, "kept.cubex", CUBE_PLAIN, &err));
    cube_free(cube);
    cube = cube_read("kept.cubex", &err);
    assert_non_null(cube);
    cube_free(cube);
}

TEST(cleaning_keeps_characters_and_drops_the_rest)
{
    char text[] = "\xc3\xa4\t\x1b\xc2\x9b\xed\xa0\x80\xf0\x9f\x90\xa2\xe2\x82";
    cube_clean_text(text, strlen(text));
    assert_string_equal(text, "\xc3\xa4 ??????\xf0\x9f\x90\xa2??");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_follow_their_paths_and_ranks_into_the_files_order),
        cmocka_unit_test(further_metrics_join_the_tree_with_sums_and_differences),
        cmocka_unit_test(a_call_tree_may_be_100000_deep),
        cmocka_unit_test(a_failed_write_keeps_the_earlier_report),
        cmocka_unit_test(cleaning_keeps_characters_and_drops_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
