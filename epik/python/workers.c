/* Makes workers (epik/adapter/adapter.h) of the children of os.fork and of the interpreters that multiprocessing
 * starts, and records their beginning and end. A child that subprocess forks only to run a program is none. */
#include "epik/python/python.h"

#include "common/settings.h"
#include "epik/adapter/wakeups.h"

#include <otf2/OTF2_Definitions.h>

enum { KEY_OF_END = INT32_MAX - 1, KEY_OF_ANY_END }; /* scopes that are no process id */
enum { MOST_OPEN = 4 };
enum builtin_role { FORKS, EXITS, REPLACES, WAITS };

static struct builtin {
    const char *name;
    enum builtin_role role;
    PyObject *function;
} builtins[] = {{.name = "fork", FORKS},     {.name = "forkpty", FORKS},   {.name = "_exit", EXITS},
                {.name = "execv", REPLACES}, {.name = "execve", REPLACES}, {.name = "wait", WAITS},
                {.name = "waitpid", WAITS},  {.name = "waitid", WAITS},    {.name = "wait3", WAITS},
                {.name = "wait4", WAITS}};

#define EACH_BUILTIN(each) \
    for (struct builtin *each = builtins; each < builtins + sizeof builtins / sizeof *builtins; each++)

static uintptr_t lowest = UINTPTR_MAX, highest; /* of their addresses, since every builtin's call is looked up */
static pid_t parent;                            /* of this worker */
static bool has_children;                       /* that the script has forked itself */

/* They nest where a signal handler runs in one. */
static EPK_THREAD_LOCAL struct open_builtin {
    struct epk_thread *thread; /* NULL unless its call is recorded */
    pid_t pid;
    uint32_t number; /* of the child, as a POSIX thread */
} open_calls[MOST_OPEN];
static EPK_THREAD_LOCAL unsigned open_count;

void workers_start(void)
{
    PyObject *module = PyImport_ImportModule("posix");
    EACH_BUILTIN(each)
    {
        each->function = module ? PyObject_GetAttrString(module, each->name) : NULL;
        PyErr_Clear();
        uintptr_t address = (uintptr_t)each->function;
        lowest = address && address < lowest ? address : lowest;
        highest = address > highest ? address : highest;
    }
    Py_DecRef(module);
}

uint64_t workers_end_key(int pid)
{
    return epk_wakeup_key(KEY_OF_END, (uint32_t)pid);
}

uint64_t workers_any_end_key(int of_parent)
{
    return epk_wakeup_key(KEY_OF_ANY_END, (uint32_t)of_parent);
}

/* Without their waiting, workers would seem busy all the time. */
static void become_worker(uint32_t number)
{
    has_children = false;
    struct epk_thread *thread = setting_on(SETTING_PTHREADS) ? epk_become_worker() : NULL;
    if (thread)
        EPK_RECORD(thread, THREADS_BEGIN, number ? number : THREADS_FIRST_WORKER + (uint32_t)getpid());
}

void workers_join_parent(bool is_server)
{
    parent = getppid();
    epk_find_rank();
    if (!is_server)
        become_worker(0);
}

void workers_at_exit(void)
{
    static struct epk_region region = PYTHON_CALL("os._exit", WRAPPER);
    struct epk_thread *thread = epk_is_worker ? epk_waking_thread() : NULL;
    if (thread) {
        epk_call_begin(thread, &region, NULL);
        EPK_RECORD(thread, THREADS_PARAMETER, THREADS_NOTIFY, workers_end_key(getpid()));
        EPK_RECORD(thread, THREADS_PARAMETER, THREADS_NOTIFY, workers_any_end_key(parent));
        epk_call_end(thread);
    }
    if (epk_is_worker)
        epk_note_worker_end(getpid());
}

/* Whether the child of a fork goes on in the functions that are open. A fork server records nothing, so it has none;
 * and those below an import are not known. */
static bool forks_for_script(void)
{
    const struct function *caller = profile_innermost();
    return caller && caller->role != ROLE_STARTS_WORKER && !caller->is_opaque;
}

static struct open_builtin begin_fork(void)
{
    static struct epk_region region = PYTHON_CALL("os.fork", THREAD_CREATE);
    struct open_builtin call = {epk_waking_thread(), getpid(), 0};
    has_children |= forks_for_script();
    if (call.thread) {
        epk_call_begin(call.thread, &region, NULL);
        EPK_RECORD(call.thread, THREADS_CREATE, call.number = epk_next_pthread());
    }
    return call;
}

static void begin_child(struct open_builtin fork)
{
    parent = profile_innermost() ? fork.pid : parent;
    open_count = 0;
    become_worker(fork.number);
    profile_restart(forks_for_script());
}

/* The hook does not see which child is meant, so it is taken to be the one that has ended last. */
static struct open_builtin begin_wait(void)
{
    static struct epk_region region = PYTHON_CALL("os.wait", WRAPPER);
    const struct function *caller = profile_innermost();
    bool is_for_child =
        has_children && caller && caller->role != ROLE_REAPS_WORKER && caller->role != ROLE_AWAITS_PROGRAM;
    struct open_builtin call = {.thread = is_for_child ? epk_waking_thread() : NULL};
    if (call.thread)
        epk_wait_begin(call.thread, &region, NULL, 0);
    return call;
}

static void begin_builtin(enum builtin_role role)
{
    if (role == FORKS || role == WAITS) {
        if (++open_count <= MOST_OPEN)
            open_calls[open_count - 1] = role == FORKS ? begin_fork() : begin_wait();
    } else if (epk_is_worker && role == REPLACES) {
        epk_note_worker_end(getpid());
    } else if (epk_is_worker) {
        profile_leave_all();
        workers_at_exit();
    }
}

static void end_builtin(enum builtin_role role)
{
    if ((role != FORKS && role != WAITS) || !open_count || --open_count >= MOST_OPEN)
        return;
    struct open_builtin call = open_calls[open_count];
    if (role == FORKS && call.pid != getpid())
        begin_child(call);
    else if (role == FORKS && call.thread)
        epk_call_end(call.thread);
    else if (call.thread)
        epk_wait_end(call.thread, EPK_UNANNOUNCED, workers_any_end_key(getpid()));
}

void workers_builtin_event(PyObject *builtin, bool begins)
{
    if (EPK_LIKELY((uintptr_t)builtin < lowest || (uintptr_t)builtin > highest))
        return;
    EACH_BUILTIN(each)
    if (EPK_UNLIKELY(each->function == builtin))
        (begins ? begin_builtin : end_builtin)(each->role);
}
