/* registry.h - calls the converter's modules (modules.def), and says which of them gets a record. */
#ifndef CONVERT_REGISTRY_H
#define CONVERT_REGISTRY_H
#include "convert/module.h"

/* By id; NULL for the core. */
extern const struct convert_module *const convert_modules[CONVERT_MODULES];

/* In the order of modules.def. */
#define EACH_MODULE(hook, ...)                                                    \
    for (size_t module_ = CONVERT_CORE + 1; module_ < CONVERT_MODULES; module_++) \
        if (convert_modules[module_]->hook)                                       \
    convert_modules[module_]->hook(__VA_ARGS__)

/* The format gives each adapter a range of record types. */
static inline enum convert_module_id module_of_type(unsigned type)
{
#define MODULE(id, module, first, end)   \
    if (type >= (first) && type < (end)) \
        return id;
#include "convert/modules.def"
#undef MODULE
    return CONVERT_CORE;
}
#endif
