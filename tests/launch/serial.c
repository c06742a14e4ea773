/* Calls `step` five times, says so, and then waits for the end of its input. */
#include <stdio.h>

static __attribute__((noinline)) void step(int number)
{
    printf("%d", number);
}

int main(void)
{
    for (int number = 0; number < 5; number++)
        step(number);
    puts("");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
