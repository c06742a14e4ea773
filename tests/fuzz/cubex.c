/* A libFuzzer target for the report reader. An input is a whole report, or, if it starts with '<', only its anchor:
 * inside an archive, hardly any change of the anchor's length would get past the tar header. */
#include "common/array.h"
#include "cube_writer/layout.h"
#include "cube_writer/read.h"
#include "cube_writer/tar.h"
#include "cube_writer/tree.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_everything(const void *bytes, size_t size)
{
    struct error err;
    struct cube *cube = cube_read_bytes(bytes, size, "input", &err);
    if (!cube)
        return;
    if (cube_find_metric(cube, "time") != CUBE_NONE && cube_find_metric(cube, "execution") == CUBE_NONE)
        cube_add_standard_metrics(cube, CUBE_FROM_TRACE);
    double *totals = xcalloc(cube->path_count, sizeof *totals);
    for (uint32_t metric = 0; metric < cube->metric_count; metric++)
        cube_path_totals(cube, metric, totals);
    free(totals);
    cube_free(cube);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size || data[0] != '<') {
        read_everything(data, size);
        return 0;
    }
    FILE *stream = tmpfile();
    if (!stream)
        abort();
    off_t start = tar_begin_member(stream);
    fwrite(data, 1, size, stream);
    tar_end_member(stream, start, CUBE_ANCHOR, '\n');
    tar_finish(stream);
    size_t length = ftello(stream);
    char *archive = xmalloc(length);
    rewind(stream);
    read_everything(archive, fread(archive, 1, length, stream));
    free(archive);
    fclose(stream);
    return 0;
}
