#include "tools/scan/child.h"

#include "common/files.h"
#include "tools/command/command.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { GRACE_SECONDS = 5, POLL_NANOSECONDS = 20 * 1000 * 1000 };
typedef ARRAY(pid_t) pid_array;

static sigset_t awaited, inherited_mask;
static pid_array inherited_children; /* of a shell that became scan; they are not ours to end */

static bool holds(const pid_array *pids, pid_t pid)
{
    ARRAY_EACH (held, pids)
        if (*held == pid)
            return true;
    return false;
}

static pid_array list_children(void)
{
    pid_array children = {0};
    string_array entries = {0};
    struct error ignored; /* processes come and go */
    directory_list("/proc", &entries, &ignored);
    ARRAY_EACH (entry, &entries) {
        pid_t pid = (pid_t)strtol(*entry, NULL, 10);
        siginfo_t state;
        if (pid > 0 && waitid(P_PID, pid, &state, WEXITED | WNOHANG | WNOWAIT) == 0 && !holds(&inherited_children, pid))
            array_push(&children, pid);
    }
    string_array_free(&entries);
    return children;
}

void child_take_signals(void)
{
    static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < LENGTH(passed_on); i++) {
        struct sigaction action;
        if (sigaction(passed_on[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&awaited, passed_on[i]);
    }
    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGPIPE); /* `scan ... | head` still gets its analysis */
    sigprocmask(SIG_BLOCK, &blocked, &inherited_mask);
    inherited_children = list_children();
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* ranks that lose their launcher become our children */
}

static _Noreturn void become(string_array *command, struct child_setup setup)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (setup.variables)
        ARRAY_EACH (variable, setup.variables)
            putenv(*variable);
    int nothing = setup.no_input ? open("/dev/null", O_RDONLY | O_CLOEXEC) : -1;
    if (nothing >= 0)
        dup2(nothing, STDIN_FILENO);
    if (setup.output)
        dup2(setup.output, STDOUT_FILENO);
    if (setup.errors)
        dup2(setup.errors, STDERR_FILENO);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    command_exec(command);
}

/* Asks first, so that a launcher can take its remote ranks along. */
static void end_orphans(void)
{
    pid_array asked = {0};
    time_t deadline = time(NULL) + GRACE_SECONDS;
    for (bool any = true; any;) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        pid_array orphans = list_children();
        any = false;
        ARRAY_EACH (orphan, &orphans) {
            bool is_new = !holds(&asked, *orphan);
            if (is_new)
                array_push(&asked, *orphan);
            any |= kill(*orphan, time(NULL) > deadline ? SIGKILL : is_new ? SIGTERM : 0) == 0;
        }
        array_free(&orphans);
        if (any)
            nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    }
    array_free(&asked);
}

static bool reap(pid_t child, int *status)
{
    for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
        if (ended == child)
            return true;
    return false;
}

/* A key on the terminal signals the whole process group, and launchers take a second signal as an order to quit. */
static bool has_reached(pid_t child, const siginfo_t *sender)
{
    bool is_key = sender->si_code == SI_KERNEL && (sender->si_signo == SIGINT || sender->si_signo == SIGQUIT);
    return is_key && getpgid(child) == getpgrp();
}

static void note_signal(struct ending *ending, int number)
{
    if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2)
        *ending = (struct ending){.signal = number, .interrupted = true};
}

struct ending child_run(string_array *command, struct child_setup setup)
{
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        return (struct ending){.status = program_complain(command->items[0])};
    if (child == 0)
        become(command, setup);

    struct ending ending = {0};
    int status = 0;
    while (!reap(child, &status)) {
        siginfo_t sender;
        int number = sigtimedwait(&awaited, &sender, &(struct timespec){.tv_sec = 1});
        if (setup.heartbeat)
            utimensat(AT_FDCWD, setup.heartbeat, NULL, 0);
        if (setup.on_poll)
            setup.on_poll(setup.context);
        if (number < 0 || number == SIGCHLD)
            continue;
        if (!has_reached(child, &sender))
            kill(child, number);
        note_signal(&ending, number);
    }
    /* What was meant for this command must not end the next one. */
    for (int number; (number = sigtimedwait(&awaited, NULL, &(struct timespec){0})) > 0;)
        note_signal(&ending, number);
    ending.status = status_of_wait(status);
    if (!ending.signal && WIFSIGNALED(status))
        ending.signal = WTERMSIG(status);
    if (ending.status || ending.signal)
        end_orphans();
    return ending;
}
