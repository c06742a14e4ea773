/* Known amounts of I/O and allocation. Rank 1 waits while rank 0 reads a pipe that its child is slow to fill. */
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION static void __attribute__((noinline))

static char block[4096];
static void *volatile kept;

static void expect(int condition)
{
    if (!condition)
        MPI_Abort(MPI_COMM_WORLD, 3);
}

FUNCTION with_posix(void)
{
    int file = open("posix.dat", O_RDWR | O_CREAT, 0600), copy = dup(file);
    for (int i = 0; i < 10; i++)
        expect(write(i % 2 ? file : copy, block, 1000) == 1000);
    expect(pread(file, block, sizeof block, 9000) == 1000);
    close(file);
    close(copy);
    expect(read(file, block, 1) == -1 && errno == EBADF);
}

FUNCTION with_stdio(void)
{
    FILE *stream = fopen("stdio.txt", "w+");
    char word[16];
    fprintf(stream, "%s %d\n", "words", 12345);
    fwrite(block, 100, 3, stream);
    fseek(stream, 0, SEEK_SET);
    expect(fscanf(stream, "%15s", word) == 1 && !strcmp(word, "words"));
    expect(fgets(word, sizeof word, stream) != NULL);
    fclose(stream);
}

FUNCTION with_mpi_io(void)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "mpi.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write(file, block, 777, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

FUNCTION slow_input(void)
{
    int ends[2];
    expect(pipe(ends) == 0);
    if (fork() == 0) {
        sleep(1);
        _exit(write(ends[1], block, 1) != 1);
    }
    expect(read(ends[0], block, 1) == 1);
}

FUNCTION many_small(void)
{
    for (int i = 0; i < 100; i++)
        free(kept = malloc(50));
}

FUNCTION one_large(void)
{
    void *aligned = NULL;
    kept = realloc(calloc(1000, 1000), 50000000);
    expect(posix_memalign(&aligned, 64, 3000) == 0);
    free(aligned);
    free(kept);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        with_posix();
        with_stdio();
        with_mpi_io();
    }
    one_large();
    many_small();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        slow_input();
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
