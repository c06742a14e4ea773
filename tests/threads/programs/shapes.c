/* Teams of changing size, nested teams, tasks and pauses, each with known waits. The argument chooses. */
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

/* In each team all but thread 0 wait 0.1 s: 0.3 + 0.1 + 0 + 0.3 s. */
static APART void changing(void)
{
    static const int sizes[] = {4, 2, 1, 4};
    for (int round = 0; round < 4; round++) {
#pragma omp parallel num_threads(sizes[round] + (sizes[round] == 1)) if (sizes[round] > 1)
        usleep(omp_get_thread_num() ? 1000 : 101000);
    }
}

static APART void alternating(void)
{
    for (int round = 0; round < 100; round++) {
#pragma omp parallel num_threads(round % 2 ? 2 : 4)
        usleep(2000);
    }
}

/* Thread N runs N rounds, also after libgomp has replaced most of them. */
static APART void round_of_work(void)
{
    usleep(100);
}

static APART void numbered(void)
{
    for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(round == 1 ? 2 : 8)
        for (int i = 0; i < omp_get_thread_num(); i++)
            round_of_work();
        usleep(200000);
    }
}

/* The inner teams wait 0.2 s and 0.5 s, and so the outer one 0.3 s. */
static APART void nested(void)
{
    omp_set_max_active_levels(2);
#if __GNUC__ < 11 && !defined __clang__
    omp_set_nested(1);
#endif
#pragma omp parallel num_threads(2)
    {
        int outer = omp_get_thread_num();
#pragma omp parallel num_threads(2)
        usleep(omp_get_thread_num() ? 201000 + 300000 * outer : 1000);
    }
}

/* Two threads run tasks of 0.2, 0.2 and 0.3 s in the closing barrier, the last after the others: 0.3 s of waiting. */
static APART void tasks(void)
{
    static char first, second;
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task depend(out : first)
        usleep(200000);
#pragma omp task depend(out : second)
        usleep(200000);
#pragma omp task depend(in : first, second)
        usleep(300000);
    }
    first = second;
}

/* Every thread waits for dependences in both ways, also in teams that follow its first. */
static APART void dependences(void)
{
    int total = 0;
    for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(3) reduction(+ : total)
        {
            int value = 0;
#pragma omp task depend(out : value) shared(value)
            value = 1;
#pragma omp taskwait depend(in : value)
#pragma omp task depend(inout : value) shared(value) if (0)
            value++;
            total += value;
        }
    }
    printf("%d\n", total);
}

static APART void killed(void)
{
#pragma omp parallel num_threads(2)
#pragma omp master
#pragma omp task
    {
        usleep(100000);
        raise(SIGKILL);
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {
        {"changing", changing}, {"alternating", alternating}, {"nested", nested},           {"tasks", tasks},
        {"killed", killed},     {"numbered", numbered},       {"dependences", dependences},
    };
    for (size_t i = 0; count > 1 && i < sizeof shapes / sizeof *shapes; i++)
        if (!strcmp(arguments[1], shapes[i].name))
            shapes[i].run();
    usleep(300000); /* the workers have left their last barrier */
    return 0;
}
