/* Maps Python's code objects to regions, in a hash table with linear probing, and throttles the functions that are
 * short and called very often. */
#include "epik/python/python.h"

#include "common/settings.h"
#include "journal/extras.h"

#include <otf2/OTF2_Definitions.h>

enum { TABLE_SIZE = 1 << 16, MOST_CODES = TABLE_SIZE * 3 / 4, LEAST_CALLS = 10000, LONGEST_MEAN_NS = 10000 };

/* The table owns a reference, so that no other code comes to have the address. */
static struct code_entry {
    PyObject *code;
    struct function *function;
} table[TABLE_SIZE];
static size_t code_count;

static struct function functions[MOST_CODES], *spares[MOST_CODES];
static size_t function_count, spare_count;

static struct epk_region import_region = {.name = "import",
                                          .file = "",
                                          .paradigm = OTF2_PARADIGM_COMPILER,
                                          .role = OTF2_REGION_ROLE_FUNCTION,
                                          .flags = JOURNAL_RUNS_PROGRAM};
static struct function import = {.region = &import_region, .kind = FUNCTION_RECORDED, .is_opaque = true};
static struct function unknown = {.kind = FUNCTION_SKIPPED};

/* A bytes object, or NULL. */
static PyObject *text_of(PyObject *code, const char *attribute)
{
    PyObject *text = PyObject_GetAttrString(code, attribute);
    PyObject *bytes = text ? PyUnicode_EncodeFSDefault(text) : NULL;
    Py_DecRef(text);
    PyErr_Clear();
    return bytes;
}

static uint32_t first_line(PyObject *code)
{
    PyObject *number = PyObject_GetAttrString(code, "co_firstlineno");
    long line = number ? PyLong_AsLong(number) : 0;
    Py_DecRef(number);
    PyErr_Clear();
    return line > 0 ? (uint32_t)line : 1;
}

static struct function *describe(const char *name, const char *file, uint32_t line)
{
    if (!strncmp(file, "<frozen importlib.", strlen("<frozen importlib.")) || !strcmp(file, "<frozen zipimport>"))
        return &import;
    struct epk_region like = {.name = strcmp(name, "<module>") ? name : basename(file),
                              .file = file,
                              .line = line,
                              .last_line = line,
                              .paradigm = OTF2_PARADIGM_COMPILER,
                              .role = OTF2_REGION_ROLE_FUNCTION,
                              .flags = JOURNAL_RUNS_PROGRAM};
    struct epk_region *region = epk_named_region(&like, strlen(like.name));
    if (!region)
        return &unknown;
    struct function *function = spare_count ? spares[--spare_count] : &functions[function_count++];
    *function = (struct function){.region = region};
    library_classify(function, name, file);
    return function;
}

static struct function *learn(PyObject *code)
{
    PyObject *name = text_of(code, "co_qualname"), *file = text_of(code, "co_filename");
    name = name ? name : text_of(code, "co_name");
    uint32_t line = first_line(code);
    struct function *function = name && file && code_count < MOST_CODES
                                    ? describe(PyBytes_AsString(name), PyBytes_AsString(file), line)
                                    : &unknown;
    Py_DecRef(name);
    Py_DecRef(file);
    return function;
}

static size_t place_of(const PyObject *code)
{
    size_t place = hash_add(0, (uintptr_t)code) % TABLE_SIZE;
    while (table[place].code && table[place].code != code)
        place = (place + 1) % TABLE_SIZE;
    return place;
}

/* Each eval and exec makes a code object, which soon nobody but the table holds. */
static void forget_dead_codes(void)
{
    static struct code_entry old[TABLE_SIZE];
    memcpy(old, table, sizeof table);
    memset(table, 0, sizeof table);
    size_t dead = 0;
    for (size_t i = 0; i < TABLE_SIZE; i++) {
        struct code_entry entry = old[i];
        if (entry.code && Py_REFCNT(entry.code) > 1) {
            table[place_of(entry.code)] = entry;
        } else if (entry.code) {
            if (entry.function != &import && entry.function != &unknown)
                spares[spare_count++] = entry.function;
            old[dead++] = entry;
        }
    }
    while (dead) { /* last, as freeing may run Python code, and so let other threads in */
        Py_DecRef(old[--dead].code);
        code_count--;
    }
}

static bool has_room(void)
{
    static size_t refusals;
    static bool is_forgetting;
    if (code_count == MOST_CODES && !is_forgetting && refusals++ % (MOST_CODES / 8) == 0) {
        is_forgetting = true;
        forget_dead_codes();
        is_forgetting = false;
        refusals = code_count > MOST_CODES / 8 * 7;
    }
    return code_count < MOST_CODES;
}

struct function *function_of(PyFrameObject *frame)
{
    PyObject *code = (PyObject *)PyFrame_GetCode(frame);
    struct function *function = table[place_of(code)].function;
    if (EPK_UNLIKELY(!function && has_room())) {
        function = learn(code);
        size_t place = place_of(code);
        table[place].code = code;
        code_count++;
        return table[place].function = function;
    }
    Py_DecRef(code);
    return function ? function : &unknown;
}

static void throttle(struct function *function)
{
    const struct epk_region *region = function->region;
    char texts[8192];
    int length = snprintf(texts, sizeof texts, "%.4000s%c%.4000s", region->name, 0, region->file);
    epk_define(EXTRAS_DEFINE_THROTTLED, EPK_FIELDS(region->line, epk_now()), texts, (size_t)length);
    function->kind = FUNCTION_SKIPPED;
}

void function_count_call(struct function *function, uint64_t ticks)
{
    function->ticks += ticks;
    if (EPK_LIKELY(++function->calls % LEAST_CALLS) || function->is_needed || function->kind == FUNCTION_SKIPPED ||
        !setting_on(SETTING_THROTTLE))
        return;
    const struct journal_clock *start = &epk_process()->first_clock;
    double ns_per_tick = (double)(epk_monotonic_ns() - start->monotonic_ns) / (double)(epk_now() - start->ticks);
    if ((double)function->ticks * ns_per_tick <= (double)LONGEST_MEAN_NS * LEAST_CALLS)
        throttle(function);
    function->ticks = 0;
}
