/* Says at exit that the program has used OpenCL or CUDA without reaching an adapter. Having the library is no use of
 * it: MPI libraries load both to look at the hardware. */
#include "common/linkage.h"
#include "common/settings.h"
#include "epik/devices/devices.h"

#include <elf.h>
#include <string.h>

static _Atomic bool is_loaded[DEVICE_MODELS];

struct device_libraries {
    bool launches_opencl, has_opencl_driver;
    int (*current_cuda_context)(void **context);
};

void epk_device_adapter_loaded(enum device_model model)
{
    is_loaded[model] = true;
}

static bool imports(const struct linkage *module, const char *name)
{
    for (size_t table = 0; table < 2; table++)
        for (size_t i = 0; i < module->relocations[table].count; i++) {
            const ElfW(Sym) *symbol = &module->symbols[ELF64_R_SYM(module->relocations[table].items[i].r_info)];
            if (symbol->st_shndx == SHN_UNDEF && symbol->st_name && !strcmp(module->names + symbol->st_name, name))
                return true;
        }
    return false;
}

static int find_drivers(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct device_libraries *found = context;
    struct linkage module = linkage_read(info);
    const ElfW(Sym) *current = linkage_symbol(&module, "cuCtxGetCurrent");
    if (current)
        found->current_cuda_context = (int (*)(void **))(module.bias + current->st_value);
    /* A loader opens the drivers at the first call. */
    found->has_opencl_driver |= linkage_symbol(&module, "clGetExtensionFunctionAddress") &&
                                strncmp(module.soname, "libOpenCL", strlen("libOpenCL")) != 0;
    return 0;
}

static int find_launches(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct linkage module = linkage_read(info);
    return ((struct device_libraries *)context)->launches_opencl = imports(&module, "clEnqueueNDRangeKernel");
}

static bool has_started_cuda(const struct device_libraries *found)
{
    enum { DEINITIALIZED = 4 };
    void *context = NULL;
    int result = found->current_cuda_context ? found->current_cuda_context(&context) : 0;
    return context || result == DEINITIALIZED;
}

static void at_exit(void)
{
    struct device_libraries found = {0};
    if (!setting_on(SETTING_DEVICES))
        return;
    dl_iterate_phdr(find_drivers, &found);
    if (found.has_opencl_driver && !is_loaded[DEVICE_OPENCL] && dl_iterate_phdr(find_launches, &found))
        epk_device_warn("OpenCL's calls, kernels and copies were not recorded: %s",
                        HAS_OPENCL ? "that takes scan, and an OpenCL loader with layers, such as ocl-icd 2.3"
                                   : "Tarry was built without the header CL/cl_layer.h");
    if (!is_loaded[DEVICE_CUDA] && has_started_cuda(&found))
        epk_device_warn("CUDA's calls, kernels and copies were not recorded: %s",
                        HAS_CUPTI ? "that takes scan, and no other tool in CUDA_INJECTION64_PATH"
                                  : "Tarry was built without CUPTI's headers");
}

static void __attribute__((constructor)) register_absence(void)
{
    static struct epk_adapter adapter = {.at_exit = at_exit};
    epk_register(&adapter);
}
