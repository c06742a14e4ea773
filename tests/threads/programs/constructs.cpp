// Uses every construct that the adapters intercept, and prints results that do not depend on the schedule.
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <omp.h>
#include <vector>

#define PRAGMA(text) _Pragma(#text)

static volatile long limit = 100;
static long total;

#define LOOP(type, clauses)                                   \
    {                                                         \
        long sum = 0;                                         \
        type count = limit;                                   \
        PRAGMA(omp parallel)                                  \
        {                                                     \
            PRAGMA(omp for reduction(+ : sum) clauses)        \
            for (type i = 3; i < count; i += 2)               \
                sum += i;                                     \
            PRAGMA(omp for reduction(+ : sum) clauses nowait) \
            for (type i = count; i > 7; i--)                  \
                sum += i * i;                                 \
        }                                                     \
        printf("%s %s %ld\n", #type, #clauses, sum);          \
    }
#define COMBINED(clauses)            \
    PRAGMA(omp parallel for clauses) \
    for (int i = 0; i < 90; i += 3)  \
        __atomic_add_fetch(&total, i, __ATOMIC_RELAXED);
#define SCHEDULE(clauses) LOOP(long, clauses) LOOP(unsigned long long, clauses) COMBINED(clauses)

#define IN_ORDER(type, clauses)                          \
    {                                                    \
        unsigned long hash = 0, chain[101] = {1};        \
        type count = limit;                              \
        PRAGMA(omp parallel)                             \
        {                                                \
            PRAGMA(omp for ordered clauses)              \
            for (type i = 0; i < count; i++) {           \
                PRAGMA(omp ordered)                      \
                hash = hash * 31 + i;                    \
            }                                            \
            PRAGMA(omp for ordered(1) clauses)           \
            for (type i = 1; i < count - 92; i++) {      \
                PRAGMA(omp ordered depend(sink : i - 1)) \
                chain[i] = chain[i - 1] * 3 + i;         \
                PRAGMA(omp ordered depend(source))       \
            }                                            \
        }                                                \
        printf("ordered %lu %lu\n", hash, chain[7]);     \
    }
#define ORDERED(clauses) IN_ORDER(long, clauses) IN_ORDER(unsigned long long, clauses)

static void loops()
{
    SCHEDULE(schedule(static))
    SCHEDULE(schedule(dynamic, 3))
    SCHEDULE(schedule(guided, 2))
    SCHEDULE(schedule(runtime))
    SCHEDULE(schedule(monotonic : dynamic, 3))
    SCHEDULE(schedule(monotonic : guided))
    SCHEDULE(schedule(monotonic : runtime))
    SCHEDULE(schedule(nonmonotonic : runtime))
    ORDERED(schedule(static, 2))
    ORDERED(schedule(dynamic))
    ORDERED(schedule(guided))
    ORDERED(schedule(runtime))
    printf("combined %ld\n", total);
}

static void sharing()
{
    long sum = 0, copied = 0;
    double wide = 0;
#pragma omp parallel sections reduction(+ : sum)
    {
        sum += 1;
#pragma omp section
        sum += 20;
    }
#pragma omp parallel reduction(+ : copied, wide)
    {
#pragma omp sections reduction(+ : sum)
        {
            sum += 300;
#pragma omp section
            sum += 4000;
        }
#pragma omp sections nowait
        {
            wide += 0.5;
        }
        long value = 0;
#pragma omp single copyprivate(value)
        value = 7;
        copied += value;
#pragma omp single
        sum *= 2;
#pragma omp master
        sum += 1;
#pragma omp barrier
    }
    printf("sharing %ld %ld %g\n", sum, copied, wide);
}

static void exclusion()
{
    long plain = 0, named = 0, locked = 0, nested = 0;
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
#pragma omp parallel for
    for (int i = 0; i < 60; i++) {
#pragma omp critical
        {
            plain++;
#pragma omp critical(inner)
            named++;
        }
        if (!omp_test_lock(&lock))
            omp_set_lock(&lock);
        locked++;
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        nested += omp_test_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
    }
    omp_destroy_lock(&lock);
    omp_destroy_nest_lock(&nest);
    printf("exclusion %ld %ld %ld %ld\n", plain, named, locked, nested);
}

static long fibonacci(int n)
{
    long a, b;
    if (n < 2)
        return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b) if (n > 5) final(n < 4)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

#ifdef __clang__ // it does not honour more in a task's data
#define WIDEST 16
#else
#define WIDEST 128
#endif
struct alignas(WIDEST) Wide {
    long value;
};

static void tasks()
{
    std::vector<long> values(50, 2);
    Wide wide{5};
    long fib = 0, chain = 1, copied = 0, aligned = 0, late = 0;
#pragma omp parallel
#pragma omp single
    {
        fib = fibonacci(12);
        for (int i = 0; i < 20; i++) {
#pragma omp task depend(inout : chain) priority(i)
            chain = chain * 3 + i;
        }
#pragma omp taskwait depend(in : chain)
        chain++;
#pragma omp taskgroup
        {
#pragma omp task firstprivate(values) untied
            {
                copied = std::accumulate(values.begin(), values.end(), 0L);
#pragma omp taskyield
                copied++;
            }
#pragma omp task firstprivate(wide)
            aligned = wide.value + (long)((uintptr_t)&wide % alignof(Wide));
        }
#if __GNUC__ >= 11 || defined __clang__
        omp_event_handle_t event;
#pragma omp task detach(event)
        {
            late += 1;
            omp_fulfill_event(event);
        }
#pragma omp taskwait
#pragma omp task detach(event) firstprivate(values)
        {
            late += values[3];
            omp_fulfill_event(event);
        }
#pragma omp taskwait
#else
        late += 1 + values[3];
#endif
    }
    printf("tasks %ld %ld %ld %ld %ld\n", fib, chain, copied, aligned, late);
}

static void task_reductions()
{
    std::vector<long> values(100, 3);
    long loop = 0, copied = 0, last = 0, team = 0, shared = 0;
    unsigned long long count = limit;
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskloop reduction(+ : loop) grainsize(7) lastprivate(last)
        for (long i = 0; i < 100; i++)
            loop += last = i;
#pragma omp taskloop reduction(+ : copied) firstprivate(values) num_tasks(5)
        for (unsigned long long i = 0; i < count; i++)
            copied += values[i];
#pragma omp taskloop nogroup if (0)
        for (int i = 0; i < 10; i++)
            __atomic_add_fetch(&loop, i, __ATOMIC_RELAXED);
    }
#pragma omp parallel reduction(task, + : team)
    {
#pragma omp task in_reduction(+ : team)
        team += 2;
    }
#pragma omp parallel
    {
#pragma omp for reduction(task, + : shared) schedule(dynamic)
        for (unsigned long long i = 0; i < count; i++) {
#pragma omp task in_reduction(+ : shared)
            shared += i;
        }
#pragma omp sections reduction(task, + : shared)
        {
#pragma omp task in_reduction(+ : shared)
            shared += 10000;
        }
    }
    printf("reductions %ld %ld %ld %ld %ld\n", loop, copied, last, team, shared);
}

static void cancellation()
{
    int after_loop = 0, after_team = 0, after_group = 0;
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < 100; i++) {
#pragma omp cancel for
            __atomic_add_fetch(&after_loop, 1, __ATOMIC_RELAXED);
        }
#pragma omp sections
        {
#pragma omp section
            {
#pragma omp cancel sections
            }
        }
    }
    // A team of its own: after a cancelled loop or sections in the same team, LLVM 14's runtime sometimes deadlocks.
#pragma omp parallel
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
#ifndef __clang__ // its runtime may let a thread past
        __atomic_add_fetch(&after_team, 1, __ATOMIC_RELAXED);
#endif
    }
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    {
#pragma omp task depend(out : after_group)
        {
#pragma omp cancel taskgroup
        }
#pragma omp task depend(inout : after_group)
        after_group++;
    }
    printf("cancelled %d %d %d\n", after_loop, after_team, after_group);
}

int main()
{
    loops();
    sharing();
    exclusion();
    tasks();
    task_reductions();
    cancellation();
    return 0;
}
