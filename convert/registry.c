#include "convert/registry.h"

const struct convert_module *const convert_modules[CONVERT_MODULES] = {
#define MODULE(id, module, ...) [id] = &(module),
#include "convert/modules.def"
#undef MODULE
};
