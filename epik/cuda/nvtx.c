/* NVTX's ranges as the user's regions. NVTX loads this library itself, so they need neither CUPTI nor a GPU. The
 * handles of strings and the ids of ranges are their regions. */
#include "epik/devices/devices.h"
#include "epik/user/named.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>
#include <string.h>

enum { MOST_NESTED = 64, LONGEST_WIDE_NAME = 256 };

/* Each domain nests by itself. */
static _Thread_local struct nvtx_stack {
    struct {
        nvtxDomainHandle_t domain;
        struct epk_region *region; /* NULL if it was not begun */
    } ranges[MOST_NESTED];
    size_t depth, too_deep;
} pushed;

static struct epk_region *named(const char *name)
{
    struct epk_region like = {name ? name : "NVTX range", "NVTX", .paradigm = OTF2_PARADIGM_USER,
                              .role = OTF2_REGION_ROLE_CODE, .flags = JOURNAL_RUNS_PROGRAM};
    return epk_named_region(&like, strlen(like.name));
}

static struct epk_region *named_wide(const wchar_t *name)
{
    char narrow[LONGEST_WIDE_NAME] = "";
    for (size_t i = 0; name && name[i] && i + 1 < sizeof narrow; i++)
        narrow[i] = (char)(name[i] > 0 && name[i] < 0x80 ? name[i] : '?');
    return named(name ? narrow : NULL);
}

static struct epk_region *described(const nvtxEventAttributes_t *attributes)
{
    int32_t type = attributes ? attributes->messageType : NVTX_MESSAGE_UNKNOWN;
    return type == NVTX_MESSAGE_TYPE_REGISTERED ? (struct epk_region *)attributes->message.registered
           : type == NVTX_MESSAGE_TYPE_UNICODE
               ? named_wide(attributes->message.unicode)
               : named(type == NVTX_MESSAGE_TYPE_ASCII ? attributes->message.ascii : NULL);
}

static struct epk_region *begin(struct epk_region *region, const void *site)
{
    struct epk_thread *thread = region ? epk_device_thread() : NULL;
    if (!thread)
        return NULL;
    epk_device_polls_flush(thread);
    epk_region_begin(thread, region, site, epk_now());
    return region;
}

static void end(struct epk_region *region)
{
    struct epk_thread *thread = region && epk_self ? epk_thread() : NULL;
    if (!thread)
        return;
    epk_device_polls_flush(thread);
    epk_region_end(thread, region, epk_now());
}

/* Both give what they would without a tool. */
static int push(nvtxDomainHandle_t domain, struct epk_region *region, const void *site)
{
    if (pushed.depth == MOST_NESTED) {
        pushed.too_deep++;
    } else {
        pushed.ranges[pushed.depth].domain = domain;
        pushed.ranges[pushed.depth++].region = begin(region, site);
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int NVTX_API pop_in(nvtxDomainHandle_t domain)
{
    size_t above = pushed.depth;
    while (above && pushed.ranges[above - 1].domain != domain)
        above--;
    if (pushed.too_deep) {
        pushed.too_deep--;
    } else if (above) {
        end(pushed.ranges[above - 1].region);
        memmove(&pushed.ranges[above - 1], &pushed.ranges[above], (pushed.depth-- - above) * sizeof *pushed.ranges);
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int NVTX_API pop(void)
{
    return pop_in(NULL);
}

#define RANGES(way, domain, region, ...)                              \
    static int NVTX_API push_##way(__VA_ARGS__)                       \
    {                                                                 \
        return push(domain, region, __builtin_return_address(0));     \
    }                                                                 \
    static nvtxRangeId_t NVTX_API start_##way(__VA_ARGS__)            \
    {                                                                 \
        (void)(domain);                                               \
        return (uintptr_t)begin(region, __builtin_return_address(0)); \
    }
RANGES(narrow, NULL, named(name), const char *name)
RANGES(wide, NULL, named_wide(name), const wchar_t *name)
RANGES(described, NULL, described(attributes), const nvtxEventAttributes_t *attributes)
RANGES(in, domain, described(attributes), nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)

static void NVTX_API end_range(nvtxRangeId_t id)
{
    end((struct epk_region *)(uintptr_t)id);
}

static void NVTX_API end_range_in(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    end_range(id);
}

static struct epk_region *NVTX_API register_narrow(nvtxDomainHandle_t domain, const char *name)
{
    (void)domain;
    return named(name);
}

static struct epk_region *NVTX_API register_wide(nvtxDomainHandle_t domain, const wchar_t *name)
{
    (void)domain;
    return named_wide(name);
}

EPK_EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
#define ENTRY(module, id, function)                                                         \
    {                                                                                       \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)(function) \
    }
    static const struct {
        NvtxCallbackModule module;
        unsigned id;
        NvtxFunctionPointer function;
    } entries[] = {
        ENTRY(CORE, RangePushA, push_narrow),
        ENTRY(CORE, RangePushW, push_wide),
        ENTRY(CORE, RangePushEx, push_described),
        ENTRY(CORE, RangePop, pop),
        ENTRY(CORE, RangeStartA, start_narrow),
        ENTRY(CORE, RangeStartW, start_wide),
        ENTRY(CORE, RangeStartEx, start_described),
        ENTRY(CORE, RangeEnd, end_range),
        ENTRY(CORE2, DomainRangePushEx, push_in),
        ENTRY(CORE2, DomainRangePop, pop_in),
        ENTRY(CORE2, DomainRangeStartEx, start_in),
        ENTRY(CORE2, DomainRangeEnd, end_range_in),
        ENTRY(CORE2, DomainRegisterStringA, register_narrow),
        ENTRY(CORE2, DomainRegisterStringW, register_wide),
        ENTRY(CORE2, DomainCreateA, named),
        ENTRY(CORE2, DomainCreateW, named_wide),
    };
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < sizeof entries / sizeof *entries; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(entries[i].module, &table, &size) && entries[i].id < size &&
            table[entries[i].id])
            *table[entries[i].id] = entries[i].function;
    }
    return callbacks != NULL;
}

/* A range may begin in one form and end in the other, as NCCL's do. The payloads themselves are not read. */
static int NVTX_API push_with_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    (void)payloads, (void)count;
    return push(domain, named(NULL), __builtin_return_address(0));
}

static int NVTX_API pop_with_payload(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    (void)payloads, (void)count;
    return pop_in(domain);
}

static void NVTX_API end_with_payload(nvtxDomainHandle_t domain, nvtxRangeId_t id, const nvtxPayloadData_t *payloads,
                                      size_t count)
{
    (void)payloads, (void)count;
    end_range_in(domain, id);
}

EPK_EXPORT int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module);
int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module)
{
    if (module->moduleId == NVTX_EXT_PAYLOAD_MODULEID && module->segmentsCount &&
        module->segments->slotCount > NVTX3EXT_CBID_nvtxRangeEndPayload) {
        intptr_t *slots = module->segments->functionSlots;
        slots[NVTX3EXT_CBID_nvtxRangePushPayload] = (intptr_t)push_with_payload;
        slots[NVTX3EXT_CBID_nvtxRangePopPayload] = (intptr_t)pop_with_payload;
        slots[NVTX3EXT_CBID_nvtxRangeEndPayload] = (intptr_t)end_with_payload;
    }
    return 1;
}
