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

/* A call of ours in the place of one of Python's. common/calls.def says what it means. */
#define PYTHON_CALL(name, role_)                                                             \
    {                                                                                        \
        name, "PTHREAD", .paradigm = OTF2_PARADIGM_PTHREAD, .role = OTF2_REGION_ROLE_##role_ \
    }

enum function_kind {
    FUNCTION_RECORDED,
    FUNCTION_SKIPPED, /* throttled, or internal to Python or Tarry: its callees count as its caller's */
};

/* What a function of Python's library, or of mpi4py, means for waiting. */
enum function_role {
    ROLE_NONE,
    /* These are recorded as a call of their own, and what runs below them is not followed. */
    ROLE_RECEIVE,
    ROLE_SEND,
    ROLE_SELECT,
    ROLE_ACCEPT,
    ROLE_CONNECT,
    ROLE_JOIN,
    ROLE_SPAWN,
    ROLE_BACKOFF,

    ROLE_MAKES_PIPE,
    ROLE_STARTS_WORKER, /* it forks, and the child never returns from it */
    ROLE_KILLS_WORKER,
    ROLE_REAPS_WORKER,
    ROLE_AWAITS_PROGRAM, /* which is no worker */
    ROLE_POOL_LOOP,
    ROLE_TAKES_TASK,    /* if that loop calls it */
    ROLE_DELIVERS_TASK, /* likewise */
    ROLE_RUNS_TASK,
};

struct function {
    struct epk_region *region;
    enum function_kind kind;
    enum function_role role;
    bool is_opaque; /* what runs below it is not followed */
    bool is_needed; /* it has led to a recorded call */
    uint64_t calls, ticks;
};

struct python_visit {
    PyFrameObject *frame; /* owned */
    struct function *function;
    uint64_t begin; /* 0 if it is not recorded */
    bool is_needed;
    /* For its role */
    struct epk_thread *thread; /* NULL if there is nothing to do at its end */
    uint64_t subject;          /* a key or a process id */
    uint64_t since;
    bool needs_wait; /* it has been woken only if it took long */
};

/* library.c: sets the kind and role of a function that it knows. */
void library_classify(struct function *function, const char *name, const char *file);

/* waits.c: around the visit of a function that has a role. `result` is NULL after an exception. */
void role_enter(struct python_visit *visit, enum function_role of_caller);
void role_leave(const struct python_visit *visit, PyObject *result);

/* workers.c */
void workers_start(void);
void workers_join_parent(bool is_server); /* in an interpreter that multiprocessing has started */
void workers_at_exit(void);
void workers_builtin_event(PyObject *builtin, bool begins);
/* What a worker notifies at its end (epik/adapter/wakeups.h) */
uint64_t workers_end_key(int pid);
uint64_t workers_any_end_key(int of_parent);

/* functions.c. The result is never NULL, and lasts as long as the frame's code. */
struct function *function_of(PyFrameObject *frame);
void function_count_call(struct function *function, uint64_t ticks); /* and throttles it */

/* profile.c: records the calling thread from now on, beginning with the frames that it is in. */
void profile_note_cost(void);
void profile_install_hook(void);
void profile_remove_hook(void);
void profile_mark_needed(void);
const struct function *profile_innermost(void); /* or NULL */
/* In a forked child, whose open functions were recorded by its parent. If it `continues` them, they begin anew. */
void profile_restart(bool continues);
void profile_leave_all(void);
struct epk_region *profile_line(bool is_for_call); /* for epk_follow_script; needs no lock */
#endif
