/* Loads the libraries that its arguments name, and prints those of the names on its input that lead into Tarry. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (!dlopen(argv[i], RTLD_LAZY | RTLD_GLOBAL))
            return 1;
    Dl_info found;
    for (char name[256]; scanf("%255s", name) == 1;)
        if (dladdr1(dlsym(RTLD_DEFAULT, name), &found, &(void *){0}, 0) && strstr(found.dli_fname, "libtarry"))
            puts(name);
    return 0;
}
