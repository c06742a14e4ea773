/* registry.h - calls the converter's modules (modules.def), and says which of them gets a record. */
#ifndef CONVERT_REGISTRY_H
#define CONVERT_REGISTRY_H
#include "convert/module.h"

/* By id; NULL for the core. */
extern const struct convert_module *const convert_modules[CONVERT_MODULES];
/* The order in which their hooks are called. */
extern const struct convert_module *const convert_call_order[CONVERT_MODULES - 1];

#define EACH_MODULE(hook, ...)                                                \
    for (size_t module_ = 0; module_ < LENGTH(convert_call_order); module_++) \
        if (convert_call_order[module_]->hook)                                \
    convert_call_order[module_]->hook(__VA_ARGS__)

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
