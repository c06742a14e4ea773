/* The functions of Python's library and of mpi4py that are not recorded as a script's own are. They are known by file
 * and name, so no module is imported or changed. */
#include "epik/python/python.h"

#include <fnmatch.h>

/* Both are patterns. A name is without its class, which a code object has only from Python 3.11 on. */
static const struct known_function {
    const char *file, *name;
    enum function_kind kind;
    enum function_role role;
} known[] = {
    /* Comprehensions are part of their function, as they are to Python itself from 3.12 on. */
    {"*", "@(*comp>|<genexpr>)", FUNCTION_SKIPPED, ROLE_NONE},
    {"@(<frozen runpy>|<frozen site>|*/runpy.py|*/tarry/python/@(tarry|sitecustomize).py)", "*", FUNCTION_SKIPPED,
     ROLE_NONE},
    /* The call paths of a thread or worker begin with its target. */
    {"*/@(threading|multiprocessing/process).py", "@(_bootstrap*|run)", FUNCTION_SKIPPED, ROLE_NONE},
    {"*/multiprocessing/@(spawn|forkserver).py", "@(spawn_main|_main|_serve_one)", FUNCTION_SKIPPED, ROLE_NONE},

    {"*/multiprocessing/connection.py", "_recv_bytes", FUNCTION_SKIPPED, ROLE_RECEIVE},
    {"*/multiprocessing/connection.py", "_send_bytes", FUNCTION_SKIPPED, ROLE_SEND},
    {"*/multiprocessing/connection.py", "wait", FUNCTION_SKIPPED, ROLE_SELECT},
    {"*/multiprocessing/connection.py", "Pipe", FUNCTION_RECORDED, ROLE_MAKES_PIPE},
    {"*/python3*/socket.py", "accept", FUNCTION_SKIPPED, ROLE_ACCEPT},
    {"*/multiprocessing/connection.py", "SocketClient", FUNCTION_SKIPPED, ROLE_CONNECT},
    {"*/multiprocessing/popen_fork.py", "wait", FUNCTION_SKIPPED, ROLE_JOIN},
    {"*/multiprocessing/popen_@(spawn_posix|forkserver).py", "_launch", FUNCTION_SKIPPED, ROLE_SPAWN},
    {"*/multiprocessing/popen_fork.py", "_launch", FUNCTION_SKIPPED, ROLE_STARTS_WORKER},
    {"*/multiprocessing/popen_fork.py", "_send_signal", FUNCTION_RECORDED, ROLE_KILLS_WORKER},
    {"*/multiprocessing/popen_@(fork|forkserver).py", "poll", FUNCTION_RECORDED, ROLE_REAPS_WORKER},
    {"*/subprocess.py", "@(_try_wait|_internal_poll)", FUNCTION_RECORDED, ROLE_AWAITS_PROGRAM},

    {"*/multiprocessing/pool.py", "worker", FUNCTION_RECORDED, ROLE_POOL_LOOP},
    {"*/concurrent/futures/process.py", "_process_worker", FUNCTION_RECORDED, ROLE_POOL_LOOP},
    {"*/multiprocessing/queues.py", "get", FUNCTION_RECORDED, ROLE_TAKES_TASK},
    {"*/multiprocessing/queues.py", "put", FUNCTION_RECORDED, ROLE_DELIVERS_TASK},
    {"*/concurrent/futures/process.py", "_sendback_result", FUNCTION_RECORDED, ROLE_DELIVERS_TASK},
    {"*/concurrent/futures/thread.py", "run", FUNCTION_RECORDED, ROLE_RUNS_TASK},

    /* An event between two polls would end their run. */
    {"*/mpi4py/futures/_@(lib|core).py", "sleep", FUNCTION_SKIPPED, ROLE_BACKOFF},
    {"*/mpi4py/futures/_@(lib|core).py", "@(iprobe|wrapper|reset)", FUNCTION_SKIPPED, ROLE_NONE},
};

void library_classify(struct function *function, const char *name, const char *file)
{
    const char *dot = strrchr(name, '.');
    for (const struct known_function *row = known; row < known + sizeof known / sizeof *known; row++)
        if (!fnmatch(row->name, dot ? dot + 1 : name, FNM_EXTMATCH) && !fnmatch(row->file, file, FNM_EXTMATCH)) {
            function->kind = row->kind;
            function->role = row->role;
            function->is_opaque = row->role >= ROLE_RECEIVE && row->role <= ROLE_BACKOFF;
            return;
        }
    if (epk_is_worker && !strcmp(file, "<string>") && !strcmp(name, "<module>")) /* what starts a spawned one */
        function->kind = FUNCTION_SKIPPED;
}
