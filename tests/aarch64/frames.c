/* A time-consuming function for each kind of frame that aarch64 has. Prints whether return addresses are signed. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile long sum;
static int is_signed;

KEEP static void leaf(void)
{
    for (int i = 0; i < 100000; i++)
        sum += i;
}

KEEP static void signing(void)
{
    uintptr_t saved = ((uintptr_t *)__builtin_frame_address(0))[1];
    is_signed |= saved != (uintptr_t)__builtin_return_address(0);
    leaf();
    sum++;
}

KEEP static void large(void)
{
    volatile char bytes[300000];
    bytes[0] = 1;
    leaf();
    sum += bytes[0];
}

KEEP static void growing(int size)
{
    volatile char bytes[size];
    bytes[0] = 1;
    leaf();
    sum += bytes[0];
}

/* Much of its time is spent in the PLT. */
KEEP static void linked(void)
{
    for (int i = 0; i < 10000; i++)
        sum += labs(i);
}

#define FOR_A_WHILE for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)

int main(int argc, char **argv)
{
    (void)argv;
    FOR_A_WHILE
    signing();
    FOR_A_WHILE
    large();
    FOR_A_WHILE
    growing(1000 * argc);
    FOR_A_WHILE
    linked();
    printf("signed %d\n", is_signed);
    return 0;
}
