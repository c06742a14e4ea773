/* Four threads work all the time: 0.6 s in a pause, and 0.3 s after it. */
#include <epik_user.h>
#include <unistd.h>

static void __attribute__((noinline)) work(int microseconds)
{
    usleep(microseconds);
}

static void team(int microseconds)
{
#pragma omp parallel num_threads(4)
    work(microseconds);
}

int main(void)
{
    team(1);
    EPIK_PAUSE_START();
    team(600000);
    EPIK_PAUSE_END();
    team(300000);
}
