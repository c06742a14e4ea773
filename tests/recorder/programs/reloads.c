/* Loads each library that its arguments name, calls its `run`, and unloads it. Prints where each lay. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        void (*run)(void) = (void (*)(void))dlsym(library, "run");
        printf("%p\n", (void *)run);
        run();
        dlclose(library);
    }
    return 0;
}
