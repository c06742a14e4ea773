/* Signal handlers that depend on where they run. argv[1] names the scene; each prints what it finds. */
#define _GNU_SOURCE 1
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

enum { TICKS = 40, STACK_SIZE = 1 << 16, DEEP = 2 << 20, AUTODISARM = (int)(1U << 31) };

static volatile sig_atomic_t ticks, strays;
static volatile long sum;
static uintptr_t lowest, highest; /* where handlers must run */
static sigjmp_buf out;

static __attribute__((noinline)) void compute(void)
{
    while (ticks < TICKS)
        sum = sum + 1;
}

/* A timer on CPU time expires with the very tick that brings a sample. */
static void start(void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, found;
    sigaction(SIGVTALRM, &action, NULL);
    sigaction(SIGVTALRM, NULL, &found);
    strays += found.sa_handler != handler;
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 4000}, {0, 4000}}, NULL);
}

static void check_stack(int number)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    strays += here < lowest || here > highest || number != SIGVTALRM;
    ticks++;
}

static void check_given_stack(int number)
{
    stack_t present;
    sigaltstack(NULL, &present);
    strays += present.ss_flags != SS_ONSTACK || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0;
    check_stack(number);
}

static void go_deep(int number)
{
    volatile char filler[DEEP];
    for (size_t i = DEEP; i; i -= 1024)
        filler[i - 1] = (char)number;
    check_stack(filler[DEEP - 1]);
}

static void once(int number)
{
    strays += sysv_signal(SIGVTALRM, once) != SIG_DFL;
    check_stack(number);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 4000}}, NULL);
}

static void leave(int number)
{
    check_stack(number);
    siglongjmp(out, 1);
}

static void check_interrupted(int number, siginfo_t *info, void *context)
{
#ifdef __aarch64__
    uintptr_t stack = (uintptr_t)((ucontext_t *)context)->uc_mcontext.sp;
#else
    uintptr_t stack = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP];
#endif
    strays += stack < lowest || stack > highest || info->si_signo != number || info->si_code != SI_KERNEL;
    ticks++;
}

static void give_stack(char *stack, int flags)
{
    memset(stack, 0, STACK_SIZE);
    sigaltstack(&(stack_t){stack, flags, STACK_SIZE}, NULL);
}

static void expect_on(const char *stack)
{
    lowest = (uintptr_t)stack;
    highest = lowest + STACK_SIZE;
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    static char given[STACK_SIZE];
    char within[STACK_SIZE];
    highest = (uintptr_t)__builtin_frame_address(0);
    lowest = highest - 2 * DEEP;
    if (!strcmp(scene, "unused") || !strcmp(scene, "disarming")) {
        give_stack(given, strcmp(scene, "unused") ? AUTODISARM : 0);
        start(check_stack, 0);
    } else if (!strcmp(scene, "given")) {
        give_stack(given, 0);
        expect_on(given);
        start(check_given_stack, SA_ONSTACK);
    } else if (!strcmp(scene, "deep")) {
        start(go_deep, SA_ONSTACK);
    } else if (!strcmp(scene, "once")) {
        sysv_signal(SIGVTALRM, once);
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 4000}}, NULL);
    } else if (!strcmp(scene, "context")) {
        start(check_stack, 0);
        sigaction(SIGVTALRM, &(struct sigaction){.sa_sigaction = check_interrupted, .sa_flags = SA_SIGINFO}, NULL);
    } else { /* jumps down from a stack that lies above, and restores no mask */
        give_stack(within, 0);
        expect_on(within);
        if (!sigsetjmp(out, 0))
            start(leave, SA_ONSTACK | SA_NODEFER);
    }
    compute();
    signal(SIGVTALRM, SIG_IGN);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < STACK_SIZE && !strcmp(scene, "unused"); i++)
        strays += given[i] != 0;
    lowest = highest = 0;
    printf("strays %d blocked %d\n", strays, !sigisemptyset(&blocked));
    return 0;
}
