/* python.h - the adapter for Python, the extension module _tarry. It keeps to Python's stable ABI, so one build
 * serves every CPython from 3.9 on. All functions need the interpreter's lock. */
#ifndef EPIK_PYTHON_PYTHON_H
#define EPIK_PYTHON_PYTHON_H
#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include "epik/user/named.h"

/* The headers' macros count references as their own version does, so only the interpreter's functions are used. */
#undef Py_INCREF
#undef Py_DECREF
#undef Py_XDECREF
#undef Py_RETURN_NONE

static inline PyObject *none(void)
{
    Py_IncRef(Py_None);
    return Py_None;
}

enum function_kind {
    FUNCTION_RECORDED,
    FUNCTION_SKIPPED, /* throttled, or internal to Python or Tarry: its callees count as its caller's */
};

struct function {
    struct epk_region *region;
    enum function_kind kind;
    bool is_import; /* what runs below it is not followed */
    bool is_needed; /* it has led to a recorded call */
    uint64_t calls, ticks;
};

/* functions.c. The result is never NULL, and lasts as long as the frame's code. */
struct function *function_of(PyFrameObject *frame);
void function_count_call(struct function *function, uint64_t ticks); /* and throttles it */

/* profile.c: records the calling thread from now on, beginning with the frames that it is in. */
void profile_install_hook(void);
void profile_remove_hook(void);
void profile_mark_needed(void);
struct epk_region *profile_line(bool is_for_call); /* for epk_script_line; needs no lock */
#endif
