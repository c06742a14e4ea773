/* A time-consuming function for each kind of frame whose size depends on the length of SVE's vectors. */
#include <arm_sve.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile double sum;
double numbers[32];

KEEP static void leaf(void)
{
    for (int i = 0; i < 100000; i++)
        sum += i;
}

KEEP static void spilling(void)
{
    volatile svfloat64_t vector = svld1(svptrue_b64(), numbers);
    leaf();
    sum += svaddv(svptrue_b64(), (svfloat64_t)vector);
}

/* With such a parameter, it has to save most vector registers for its caller. */
KEEP static void preserving(svfloat64_t vector)
{
    void (*volatile unknown)(void) = leaf;
    unknown();
    sum += svaddv(svptrue_b64(), vector);
}

KEEP static void growing(int size)
{
    volatile svfloat64_t vector = svld1(svptrue_b64(), numbers);
    volatile char bytes[size];
    bytes[0] = 1;
    leaf();
    sum += svaddv(svptrue_b64(), (svfloat64_t)vector) + bytes[0];
}

KEEP static void vector_leaf(void)
{
    volatile svfloat64_t vector = svld1(svptrue_b64(), numbers);
    for (int i = 0; i < 10000; i++)
        sum += svaddv(svptrue_b64(), (svfloat64_t)vector);
}

#define FOR_A_WHILE for (clock_t end = clock() + CLOCKS_PER_SEC / 7; clock() < end;)

int main(int argc, char **argv)
{
    (void)argv;
    FOR_A_WHILE
    spilling();
    FOR_A_WHILE
    preserving(svld1(svptrue_b64(), numbers));
    FOR_A_WHILE
    growing(1000 * argc);
    FOR_A_WHILE
    vector_leaf();
    return 0;
}
