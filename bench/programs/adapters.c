/* Prints the nanoseconds that one operation takes: adapters call|region|write|malloc COUNT */
#include <epik_user.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *volatile sink;

static void __attribute__((noinline)) call(void)
{
    sink = NULL;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    EPIK_USER_REG(region, "region");
    long count = strtol(argv[2], NULL, 10);
    int file = open("/dev/null", O_WRONLY);
    char kind = argv[1][0];
    double start = now();
    for (long i = 0; i < count; i++) {
        if (kind == 'c') {
            call();
        } else if (kind == 'r') {
            EPIK_USER_START(region);
            sink = NULL;
            EPIK_USER_END(region);
        } else if (kind == 'm') {
            free(sink = malloc(64));
        } else if (write(file, "x", 1) != 1) {
            return 1;
        }
    }
    printf("ns each: %g\n", (now() - start) / count);
}
