/* Records what the functions with a role mean: waiting for pipes, workers and mpi4py.futures' polls, and the tasks of
 * pools. Python's locks, and all that is built on them, are semaphores, which opari/semaphores.c records. */
#include "epik/python/python.h"

#include "epik/adapter/wakeups.h"

#include <otf2/OTF2_Definitions.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { LEAST_WAIT_NS = 200000 };

#define ALL_ASLEEP (UINT64_C(1) << 62)

static struct epk_region calls[] = {
    [ROLE_RECEIVE] = PYTHON_CALL("pipe.recv", WRAPPER),         [ROLE_SEND] = PYTHON_CALL("pipe.send", WRAPPER),
    [ROLE_SELECT] = PYTHON_CALL("pipe.wait", WRAPPER),          [ROLE_ACCEPT] = PYTHON_CALL("socket.accept", WRAPPER),
    [ROLE_CONNECT] = PYTHON_CALL("pipe.connect", WRAPPER),      [ROLE_JOIN] = PYTHON_CALL("Process.join", WRAPPER),
    [ROLE_SPAWN] = PYTHON_CALL("Process.start", THREAD_CREATE), [ROLE_BACKOFF] = PYTHON_CALL("backoff.sleep", WRAPPER),
};

/* -1 unless the attribute is there and an integer. */
static int number_of(PyObject *object, const char *attribute)
{
    PyObject *value = object ? PyObject_GetAttrString(object, attribute) : NULL;
    long number = value && PyLong_Check(value) ? PyLong_AsLong(value) : -1;
    Py_DecRef(value);
    PyErr_Clear();
    return (int)number;
}

/* A new reference, or NULL. */
static PyObject *self_of(const struct python_visit *visit)
{
    PyObject *locals = PyObject_GetAttrString((PyObject *)visit->frame, "f_locals");
    PyObject *self = locals ? PyMapping_GetItemString(locals, "self") : NULL;
    Py_DecRef(locals);
    PyErr_Clear();
    return self;
}

static int number_of_self(const struct python_visit *visit, const char *attribute)
{
    PyObject *self = self_of(visit);
    int number = number_of(self, attribute);
    Py_DecRef(self);
    return number;
}

static bool has_been_reaped(const struct python_visit *visit)
{
    PyObject *self = self_of(visit), *status = self ? PyObject_GetAttrString(self, "returncode") : NULL;
    bool is_reaped = status != Py_None;
    Py_DecRef(status);
    Py_DecRef(self);
    PyErr_Clear();
    return is_reaped;
}

/* Neither socket of a duplex pipe tells which the other is, and they may be handed to any process. So each gets its own
 * inode number and the other's as its times, which the kernel keeps but does not use. */
static void pair_ends(PyObject *ends)
{
    int saved_errno = errno, files[2];
    struct stat status[2];
    bool are_sockets = PyTuple_Check(ends) && PyTuple_Size(ends) == 2;
    for (int i = 0; are_sockets && i < 2; i++) {
        files[i] = number_of(PyTuple_GetItem(ends, i), "_handle");
        are_sockets = fstat(files[i], &status[i]) == 0 && S_ISSOCK(status[i].st_mode);
    }
    for (int i = 0; are_sockets && i < 2; i++)
        futimens(files[i],
                 (struct timespec[]){{.tv_sec = (time_t)status[i].st_ino}, {.tv_sec = (time_t)status[!i].st_ino}});
    errno = saved_errno;
}

/* Of all sockets whose other end is not known. */
static uint64_t socket_key(void)
{
    return epk_wakeup_key(S_IFSOCK, 0);
}

static uint64_t connecting_key(void)
{
    return epk_wakeup_key(S_IFSOCK, 1);
}

/* The key for the data that goes out of a connection or comes into it, or 0. */
static uint64_t data_key(int file, bool sends)
{
    int saved_errno = errno, domain = AF_UNSPEC;
    struct stat status = {0};
    if (fstat(file, &status) == 0 && S_ISSOCK(status.st_mode))
        getsockopt(file, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    errno = saved_errno;
    if (domain != AF_UNIX)
        return S_ISFIFO(status.st_mode) ? epk_wakeup_key(S_IFIFO, status.st_ino) : 0;
    bool is_paired = (ino_t)status.st_atime == status.st_ino;
    return is_paired ? epk_wakeup_key(S_IFIFO, sends ? (ino_t)status.st_mtime : status.st_ino) : socket_key();
}

/* The key for room in it. */
static uint64_t room_key(uint64_t data)
{
    return data ? epk_wakeup_key(data, 0) : 0;
}

/* Of what connection.wait has returned. A bare descriptor is a worker's sentinel. */
static uint64_t ready_key(PyObject *ready)
{
    PyObject *first = PyList_Check(ready) && PyList_Size(ready) ? PyList_GetItem(ready, 0) : NULL;
    return first && PyLong_Check(first) ? workers_any_end_key(getpid()) : data_key(number_of(first, "_handle"), false);
}

/* A reader makes room as it begins, and a writer gives data. */
static void begin_transfer(struct python_visit *visit, bool sends)
{
    uint64_t data = data_key(number_of_self(visit, "_handle"), sends);
    visit->subject = sends ? room_key(data) : data;
    visit->needs_wait = sends || data == socket_key();
    visit->since = epk_monotonic_ns();
    if (data)
        EPK_RECORD(visit->thread, THREADS_PARAMETER, THREADS_NOTIFY, sends ? data : room_key(data));
}

/* After a poll that has failed, all the time until the next one belongs to their run (epik/mpi/polling.h). */
static bool sleeps_between_polls(void)
{
    if (!epk_sleeps.is_counted || epk_sleeps.ticks >= ALL_ASLEEP)
        return false;
    epk_sleeps.ticks = ALL_ASLEEP;
    return true;
}

static void mark_task(struct epk_thread *thread, enum threads_task_mark mark)
{
    epk_advance(thread, epk_now());
    EPK_RECORD(thread, THREADS_PARAMETER, THREADS_POOL_TASK, mark);
}

void role_enter(struct python_visit *visit, enum function_role of_caller)
{
    enum function_role role = visit->function->role;
    struct epk_thread *thread = epk_waking_thread();
    if (!thread || (role == ROLE_BACKOFF && sleeps_between_polls()) ||
        (role == ROLE_REAPS_WORKER && has_been_reaped(visit)) ||
        ((role == ROLE_TAKES_TASK || role == ROLE_DELIVERS_TASK) && of_caller != ROLE_POOL_LOOP))
        return;
    visit->thread = thread;
    if (visit->function->is_opaque)
        epk_wait_begin(thread, &calls[role], NULL, 0);
    if (role == ROLE_RECEIVE || role == ROLE_SEND)
        begin_transfer(visit, role == ROLE_SEND);
    else if (role == ROLE_CONNECT)
        EPK_RECORD(thread, THREADS_PARAMETER, THREADS_NOTIFY, connecting_key());
    else if (role == ROLE_RUNS_TASK)
        mark_task(thread, THREADS_TASK_BEGINS);
    else if (role == ROLE_DELIVERS_TASK)
        mark_task(thread, THREADS_TASK_DELIVERS);
}

/* Returns the key that has woken the thread, or 0. */
static uint64_t finish(const struct python_visit *visit, PyObject *result)
{
    enum function_role role = visit->function->role;
    if (role == ROLE_RECEIVE || role == ROLE_SEND)
        return !visit->needs_wait || epk_monotonic_ns() - visit->since > LEAST_WAIT_NS ? visit->subject : 0;
    if (role == ROLE_ACCEPT)
        return connecting_key();
    if (role == ROLE_SELECT)
        return ready_key(result);
    if (role == ROLE_TAKES_TASK || role == ROLE_DELIVERS_TASK || role == ROLE_RUNS_TASK)
        mark_task(visit->thread, role == ROLE_TAKES_TASK ? THREADS_TASK_BEGINS : THREADS_TASK_ENDS);
    if (role == ROLE_MAKES_PIPE)
        pair_ends(result);
    if (role == ROLE_SPAWN) /* at the time of the call's beginning, which is before the worker's */
        EPK_RECORD(visit->thread, THREADS_CREATE, THREADS_FIRST_WORKER + (uint32_t)number_of_self(visit, "pid"));
    bool has_status = (role == ROLE_JOIN || role == ROLE_REAPS_WORKER) && result != Py_None;
    if (!has_status && role != ROLE_KILLS_WORKER)
        return 0;
    int pid = number_of_self(visit, "pid");
    epk_note_worker_end(pid);
    return workers_end_key(pid);
}

void role_leave(const struct python_visit *visit, PyObject *result)
{
    uint64_t key = result ? finish(visit, result) : 0;
    if (visit->function->is_opaque)
        epk_wait_end(visit->thread, EPK_UNANNOUNCED, key);
}
