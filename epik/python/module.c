/* The functions that sitecustomize.py and tarry.py call. No hook is set, and a script runs at full speed, until its
 * process begins to record. */
#include "epik/python/python.h"

#include "common/launch.h"
#include "common/settings.h"

#include <dlfcn.h>
#include <otf2/OTF2_Definitions.h>

/* A profiler of the program's own keeps its place. */
static int follow_main_thread(void *unused)
{
    (void)unused;
    PyObject *getter = PySys_GetObject("getprofile"), *present = getter ? PyObject_CallObject(getter, NULL) : NULL;
    if (present == Py_None)
        profile_install_hook();
    Py_DecRef(present);
    PyErr_Clear();
    return 0;
}

static int begin_functions_anew(void *unused)
{
    (void)unused;
    profile_restart(true);
    return 0;
}

/* It may run inside MPI_Init, without the interpreter's lock. */
static void on_start(void)
{
    if (!Py_IsInitialized())
        return;
    epk_follow_script(dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault"), profile_line);
    profile_note_cost();
    static bool has_started; /* then a child has become a rank, with a new journal */
    Py_AddPendingCall(has_started && !epk_is_worker ? begin_functions_anew : follow_main_thread, NULL);
    has_started = true;
}

static PyObject *start(PyObject *module, PyObject *arguments)
{
    (void)module;
    int is_target, is_helper; /* of multiprocessing */
    if (!PyArg_ParseTuple(arguments, "pp", &is_target, &is_helper))
        return NULL;
    static struct epk_adapter adapter = {.start = on_start, .at_exit = workers_at_exit, .runs_in_workers = true};
    static bool is_registered;
    if (!is_registered) {
        workers_start();
        epk_register(&adapter);
    }
    is_registered = true;
    if (!is_helper && (is_target || (launch_place().ranks && *setting_text(SETTING_DIRECTORY))))
        epk_start_recording();
    return none();
}

static PyObject *join_parent(PyObject *module, PyObject *is_server)
{
    (void)module;
    workers_join_parent(is_server == Py_True);
    if (epk_may_become_worker)
        follow_main_thread(NULL);
    return none();
}

static PyObject *follow_thread(PyObject *module, PyObject *arguments)
{
    (void)module, (void)arguments;
    if (epk_recording)
        profile_install_hook();
    else
        profile_remove_hook();
    return none();
}

/* Returns a handle for begin and end. */
static PyObject *define(PyObject *module, PyObject *arguments)
{
    (void)module;
    struct epk_region like = {
        .paradigm = OTF2_PARADIGM_USER, .role = OTF2_REGION_ROLE_CODE, .flags = JOURNAL_RUNS_PROGRAM};
    if (!PyArg_ParseTuple(arguments, "yyI", &like.name, &like.file, &like.line))
        return NULL;
    like.last_line = like.line;
    struct epk_region *region = epk_named_region(&like, strlen(like.name));
    return region ? PyCapsule_New(region, "region", NULL) : PyErr_NoMemory();
}

static PyObject *begin(PyObject *module, PyObject *handle)
{
    (void)module;
    struct epk_region *region = PyCapsule_GetPointer(handle, "region");
    if (!region)
        return NULL;
    struct epk_thread *thread = epk_paused ? NULL : epk_thread();
    if (thread) {
        profile_mark_needed();
        epk_region_begin(thread, region, NULL, epk_now());
    }
    return none();
}

static PyObject *end(PyObject *module, PyObject *handle)
{
    (void)module;
    struct epk_region *region = PyCapsule_GetPointer(handle, "region");
    if (!region)
        return NULL;
    struct epk_thread *thread = epk_thread();
    if (thread)
        epk_region_end(thread, region, epk_now());
    return none();
}

static PyObject *set_paused(PyObject *module, PyObject *paused)
{
    (void)module;
    epk_set_paused(paused == Py_True);
    return none();
}

PyMODINIT_FUNC PyInit__tarry(void);
PyMODINIT_FUNC PyInit__tarry(void)
{
    static PyMethodDef functions[] = {
        {"start", start, METH_VARARGS, NULL},
        {"join_parent", join_parent, METH_O, NULL},
        {"follow_thread", follow_thread, METH_VARARGS, NULL},
        {"define", define, METH_VARARGS, NULL},
        {"begin", begin, METH_O, NULL},
        {"end", end, METH_O, NULL},
        {"set_paused", set_paused, METH_O, NULL},
        {0},
    };
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_tarry", .m_size = -1,
                                        .m_methods = functions};
    return PyModule_Create(&module);
}
