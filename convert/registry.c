#include "convert/registry.h"

const struct convert_module *const convert_modules[CONVERT_MODULES] = {
#define MODULE(id, module, ...) [id] = &(module),
#include "convert/modules.def"
#undef MODULE
};

const struct convert_module *const convert_call_order[CONVERT_MODULES - 1] = {
#define MODULE(id, module, ...) &(module),
#include "convert/modules.def"
#undef MODULE
};
