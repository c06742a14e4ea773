/* Has no OpenMP runtime of its own, and runs the plug-ins that it is given. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **paths)
{
    for (int i = 1; i < count; i++) {
        void *plugin = dlopen(paths[i], RTLD_NOW | RTLD_LOCAL);
        if (!plugin)
            return 1;
        printf("%d\n", ((int (*)(void))dlsym(plugin, "untranslated"))());
#ifdef UNLOAD
        dlclose(plugin);
#endif
    }
    return dlerror() != NULL;
}
