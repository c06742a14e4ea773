/* What a sampler could break: the allocator, the loader, sleeps, and code with wrong unwinding rules. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void misdescribed(long steps);
#ifdef __aarch64__
__asm__(".globl misdescribed\nmisdescribed: .cfi_startproc\n"
        "mov x1, x29; mov x29, 8; .cfi_def_cfa x29, 16; .cfi_offset x30, -8\n"
        "1: subs x0, x0, 1; b.ne 1b\n"
        "mov x29, x1; ret; .cfi_endproc");
#else
__asm__(".globl misdescribed\nmisdescribed: .cfi_startproc\n"
        "push %rbp; mov $8, %rbp; .cfi_def_cfa rbp, 16\n"
        "1: dec %rdi; jnz 1b\n"
        "pop %rbp; ret; .cfi_endproc");
#endif

static void *churn(void *interruptions)
{
    struct timespec used;
    do {
        for (size_t size = 16; size < 100000; size += 97) {
            void *volatile block = malloc(size);
            free(block);
        }
        dlclose(dlopen("libz.so.1", RTLD_NOW));
        misdescribed(100000);
        *(int *)interruptions += nanosleep(&(struct timespec){0, 1000}, NULL) != 0 || poll(NULL, 0, 0) != 0;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec < 1);
    return NULL;
}

int main(void)
{
    int interruptions[2] = {0};
    pthread_t other;
    pthread_create(&other, NULL, churn, &interruptions[1]);
    churn(&interruptions[0]);
    pthread_join(other, NULL);
    printf("interrupted %d\n", interruptions[0] + interruptions[1]);
    return 0;
}
