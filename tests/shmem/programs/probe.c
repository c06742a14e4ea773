/* Looks for OpenSHMEM as a library with optional support would, and uses it if it is there. */
#include <dlfcn.h>
#include <stdio.h>

extern void shmem_barrier_all(void) __attribute__((weak));

int main(int argc, char **argv)
{
    printf("weak %d, dlsym %d\n", shmem_barrier_all != NULL, dlsym(RTLD_DEFAULT, "shmem_init") != NULL);
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    const char *const names[] = {"shmem_init", "shmem_barrier_all", "shmem_finalize"};
    for (int i = 0; library && i < 3; i++)
        ((void (*)(void))dlsym(library, names[i]))();
    return argc > 1 && !library;
}
