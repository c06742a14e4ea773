/* Makes as many rounds of calls as it is told, or never ends, and keeps their number in a mapped file. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void __attribute__((noinline)) tick(volatile long *done)
{
    ++*done;
}

int main(int argc, char **argv)
{
    int file = open("done", O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, sizeof(long)) != 0)
        return 1;
    volatile long *done = mmap(NULL, sizeof *done, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : -1; rounds--;)
        tick(done);
}
