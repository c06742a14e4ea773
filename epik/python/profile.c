/* Records a thread's Python calls through the interpreter's profile hook, with a shadow stack of its frames. Each
 * resumption of a generator is a call. */
#include "epik/python/python.h"

#include "journal/extras.h"

/* Outside the stable ABI, but the same in every version. */
typedef int profile_hook(PyObject *owner, PyFrameObject *frame, int event, PyObject *argument);
PyAPI_FUNC(void) PyEval_SetProfile(profile_hook *hook, PyObject *owner);
enum { EVENT_CALL = 0, EVENT_RETURN = 3, EVENT_C_CALL, EVENT_C_EXCEPTION, EVENT_C_RETURN };

enum { HOOKS_PER_NOTE = 1 << 16 }; /* of their cost, in the journal */

static unsigned hook_ns;

/* What the hook costs in the interpreter's own code, where no sample can tell it from work. Before 3.12 each
 * instruction takes a detour, and 3.11 also gives up its specialised ones. The figures are rough, from loops over
 * calls, numbers, attributes and dictionaries. */
void profile_note_cost(void)
{
    static const struct {
        const char *version;
        unsigned hook_ns, evaluator_percent;
    } costs[] = {{"3.9.", 10, 0}, {"3.10.", 15, 50}, {"3.11.", 15, 90}, {"", 55, 0}};
    size_t i = 0;
    while (strncmp(Py_GetVersion(), costs[i].version, strlen(costs[i].version)) != 0)
        i++;
    hook_ns = costs[i].hook_ns;
    epk_process()->evaluator_percent = costs[i].evaluator_percent;
}

static EPK_THREAD_LOCAL struct python_stack {
    struct python_visit *visits;
    size_t depth, capacity;
    PyObject *owner; /* a capsule, whose end tells that the hook was replaced or the thread is over */
} stack;

static bool has_room(void)
{
    if (EPK_LIKELY(stack.depth < stack.capacity))
        return true;
    size_t capacity = stack.capacity ? 2 * stack.capacity : 1024;
    struct python_visit *visits = epk_allocate(capacity * sizeof *visits), *old = stack.visits;
    if (!visits)
        return false;
    stack.visits = old ? memcpy(visits, old, stack.depth * sizeof *visits) : visits;
    atomic_signal_fence(memory_order_seq_cst); /* a sample asks for the line */
    epk_release(old, stack.capacity * sizeof *visits);
    stack.capacity = capacity;
    return true;
}

static bool is_in_opaque(void)
{
    return stack.depth && stack.visits[stack.depth - 1].function->is_opaque;
}

const struct function *profile_innermost(void)
{
    return stack.depth ? stack.visits[stack.depth - 1].function : NULL;
}

static void begin_visit(struct python_visit *visit)
{
    struct epk_thread *thread = visit->function->kind == FUNCTION_RECORDED && !epk_paused ? epk_thread() : NULL;
    if (thread)
        epk_call_begin_at(thread, visit->function->region, NULL, visit->begin = epk_now());
}

static void push(PyFrameObject *frame)
{
    if (is_in_opaque() || !has_room())
        return;
    struct python_visit visit = {.frame = frame, .function = function_of(frame)};
    if (EPK_UNLIKELY(visit.function->role))
        role_enter(&visit, stack.depth ? profile_innermost()->role : ROLE_NONE);
    begin_visit(&visit);
    Py_IncRef((PyObject *)frame);
    stack.visits[stack.depth] = visit;
    atomic_signal_fence(memory_order_seq_cst); /* a signal handler's I/O asks for the line */
    stack.depth++;
}

static void pop(PyObject *result)
{
    struct python_visit visit = stack.visits[--stack.depth];
    if (visit.is_needed) {
        visit.function->is_needed = true;
        profile_mark_needed();
    }
    struct epk_thread *thread = visit.begin ? epk_thread() : NULL;
    if (thread) {
        uint64_t end = epk_now();
        epk_call_end_at(thread, end);
        function_count_call(visit.function, end - visit.begin);
    }
    if (EPK_UNLIKELY(visit.thread))
        role_leave(&visit, result);
    Py_DecRef((PyObject *)visit.frame);
}

void profile_restart(bool continues)
{
    if (is_in_opaque()) /* the child may never leave it */
        Py_DecRef((PyObject *)stack.visits[--stack.depth].frame);
    for (struct python_visit *visit = stack.visits; visit < stack.visits + stack.depth; visit++) {
        *visit = (struct python_visit){.frame = visit->frame, .function = visit->function};
        if (continues)
            begin_visit(visit);
    }
}

void profile_leave_all(void)
{
    while (stack.depth)
        pop(NULL);
}

/* Frames above the returning one were switched away from, as greenlets are. */
static void pop_to(const PyFrameObject *frame, PyObject *result)
{
    size_t depth = stack.depth;
    if (is_in_opaque() && stack.visits[depth - 1].frame != frame)
        return;
    while (depth && stack.visits[depth - 1].frame != frame)
        depth--;
    while (depth && stack.depth >= depth)
        pop(stack.depth == depth ? result : NULL);
}

static int on_event(PyObject *owner, PyFrameObject *frame, int event, PyObject *argument)
{
    (void)owner;
    static uint64_t events, noted;
    /* Ever more rarely, so that a summary stays small. */
    if (EPK_UNLIKELY(++events - noted > HOOKS_PER_NOTE + noted / 8)) {
        epk_define(EXTRAS_DEFINE_OVERHEAD, EPK_FIELDS((events - noted) * hook_ns), NULL, 0);
        noted = events;
    }
    if (event == EVENT_CALL && epk_recording)
        push(frame);
    else if (event == EVENT_RETURN)
        pop_to(frame, argument);
    else if (event >= EVENT_C_CALL && event <= EVENT_C_RETURN)
        workers_builtin_event(argument, event == EVENT_C_CALL);
    return 0;
}

void profile_mark_needed(void)
{
    if (stack.depth)
        stack.visits[stack.depth - 1].is_needed = true;
}

/* The thread's own frames stand still while it is in a call, whoever holds the interpreter's lock. */
struct epk_region *profile_line(bool is_for_call)
{
    if (is_for_call)
        profile_mark_needed();
    size_t depth = stack.depth - is_in_opaque();
    const struct python_visit *visit = depth ? &stack.visits[depth - 1] : NULL;
    int line = visit && visit->function->region ? PyFrame_GetLineNumber(visit->frame) : 0;
    if (line <= 0)
        return NULL;
    return epk_named_region(&(struct epk_region){.name = "", .file = visit->function->region->file, .line = line}, 0);
}

static void release(PyObject *owner)
{
    if (owner != stack.owner)
        return;
    stack.owner = NULL;
    profile_leave_all();
    epk_release(stack.visits, stack.capacity * sizeof *stack.visits);
    stack = (struct python_stack){0};
}

static void push_open_frames(void)
{
    PyObject *frames = PyList_New(0), *frame = (PyObject *)PyEval_GetFrame();
    Py_XINCREF(frame);
    while (frames && frame && frame != Py_None && PyList_Append(frames, frame) == 0) {
        PyObject *caller = PyObject_GetAttrString(frame, "f_back");
        Py_DecRef(frame);
        frame = caller;
    }
    Py_DecRef(frame);
    PyErr_Clear();
    for (Py_ssize_t i = frames ? PyList_Size(frames) : 0; i--;)
        push((PyFrameObject *)PyList_GetItem(frames, i));
    Py_DecRef(frames);
}

static PyObject *reinstall_hook(PyObject *owner, PyObject *arguments)
{
    (void)owner, (void)arguments;
    profile_install_hook();
    return none();
}

void profile_install_hook(void)
{
    /* sys.getprofile returns the owner, and a profiler may later pass it to sys.setprofile. So the owner is a
     * function that installs this hook again. */
    static PyMethodDef method = {"follow", reinstall_hook, METH_VARARGS, NULL};
    release(stack.owner);
    PyObject *capsule = PyCapsule_New(&method, NULL, release);
    PyObject *owner = capsule ? PyCFunction_NewEx(&method, capsule, NULL) : NULL;
    if (owner) {
        PyEval_SetProfile(on_event, owner);
        stack.owner = capsule;
        push_open_frames();
    }
    Py_DecRef(owner);
    Py_DecRef(capsule);
    PyErr_Clear();
}

void profile_remove_hook(void)
{
    PyEval_SetProfile(NULL, NULL);
}
