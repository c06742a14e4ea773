/* qemu has no vDSO. So this is a library that stands in for one, and a program that says so to the recorder. */
#include <dlfcn.h>
#include <sys/auxv.h>
#include <time.h>

#define KEEP __attribute__((noinline))

long leaf(void), framed(void), nested(void);

#ifdef LIBRARY
static volatile long sequence, value;

/* As a clock is read: the loop's way out is a branch. */
static inline __attribute__((always_inline)) long read_value(void)
{
    for (long sum = 0;;) {
        long before = sequence;
        for (int i = 0; i < 20; i++)
            sum += value;
        if (__builtin_expect(sequence == before, 0))
            return sum;
    }
}

long leaf(void)
{
    return read_value();
}

KEEP static long with_array(void)
{
    volatile long array[100];
    array[0] = read_value();
    return array[0];
}

long framed(void)
{
    return with_array();
}

long nested(void)
{
    long first = with_array();
    return first + with_array() + read_value();
}
#else
unsigned long __getauxval(unsigned long type);
static unsigned long library_start;
static volatile long sum;

unsigned long getauxval(unsigned long type)
{
    return type == AT_SYSINFO_EHDR ? library_start : __getauxval(type);
}

#define CALLER(function)                                                 \
    KEEP static void calls_##function(void)                              \
    {                                                                    \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 5; clock() < end;) \
            for (int i = 0; i < 10000; i++)                              \
                sum += function();                                       \
    }
CALLER(leaf)
CALLER(framed)
CALLER(nested)

int main(void)
{
    Dl_info library;
    dladdr(leaf, &library);
    library_start = (unsigned long)library.dli_fbase;
    calls_leaf();
    calls_framed();
    calls_nested();
    return 0;
}
#endif
