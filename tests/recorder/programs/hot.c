/* Hot functions whose arguments and results fill every kind of register. Usage: hot CALLS DEPTH. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
typedef double pair __attribute__((vector_size(16)));

KEEP static double tiny(long a, long b, long c, long d, long e, long f, double x, double y)
{
    if (a % 3 == 0)
        return x - y;
    return (double)(a ^ b ^ c ^ d ^ e ^ f) * x + y;
}

KEEP static long double extended(long double x)
{
    return x * 1.0000001L;
}

KEEP static pair vector(pair x)
{
    return x * 0.5 + 1;
}

KEEP static long descend(long depth)
{
    static volatile long reached;
    if (depth)
        descend(depth - 1);
    return ++reached;
}

KEEP static double loop(long calls)
{
    double sum = 0;
    long double product = 1;
    pair both = {1, 2};
    for (long i = 0; i < calls; i++) {
        sum += tiny(i, i + 1, i * 2, i / 3, i % 5, -i, 1.0 / (double)(i + 1), sum / 1e9);
        product = extended(product);
        both = vector(both);
    }
    return sum + (double)product + both[0] * both[1];
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    long calls = strtol(argv[1], NULL, 10), depth = strtol(argv[2], NULL, 10);
    errno = EDOM;
    double result = loop(calls);
    printf("%a errno %d depth %ld\n", result, errno, descend(depth));
    return 0;
}
