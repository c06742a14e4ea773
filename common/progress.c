#include "common/progress.h"

#include "common/error.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { STACK_SIZE = 256 << 10 }; /* the default would count against `ulimit -d` */
enum { LONGEST_TEXT = 128 };
#define WIPE "\r\033[K"

static bool is_in_place, has_thread;
static double quiet;
static pthread_t thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all below, which only the main thread changes */
static pthread_cond_t stop_signal;
static bool is_stopping;
static const char *current_phase;
static int pass, percent; /* 0 and 0 until the phase says how far it is */

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void describe(char *text, size_t size)
{
    if (pass > 1)
        snprintf(text, size, "%s, pass %d, %d %%", current_phase, pass, percent);
    else if (pass)
        snprintf(text, size, "%s, %d %%", current_phase, percent);
    else
        snprintf(text, size, "%s", current_phase);
}

static void show(const char *phase, int new_pass, int new_percent)
{
    bool was_shown = current_phase;
    pthread_mutex_lock(&lock);
    current_phase = phase;
    pass = new_pass;
    percent = new_percent;
    pthread_mutex_unlock(&lock);
    if (is_in_place && phase) {
        char text[LONGEST_TEXT];
        describe(text, sizeof text);
        fprintf(stderr, WIPE "%s: %s", program_invocation_short_name, text);
    } else if (is_in_place && was_shown) {
        fputs(WIPE, stderr);
    }
}

/* False if progress_stop comes first. */
static bool sleep_until(double seconds)
{
    struct timespec time = {.tv_sec = (time_t)seconds};
    time.tv_nsec = (long)(1e9 * (seconds - (double)time.tv_sec));
    while (!is_stopping && pthread_cond_timedwait(&stop_signal, &lock, &time) == 0)
        continue;
    return !is_stopping;
}

/* The pauses grow with the time spent, so that hours of work do not fill a job's log. */
static void *write_lines(void *unused)
{
    (void)unused;
    double started = now(), spent = 0;
    pthread_mutex_lock(&lock);
    while (sleep_until(started + spent + (spent / 4 > quiet ? spent / 4 : quiet))) {
        spent = now() - started;
        if (!current_phase)
            continue;
        char text[LONGEST_TEXT];
        describe(text, sizeof text);
        complain(PROGRESS_MARK "%s (%.0f s so far)", text, spent);
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

void progress_start(bool as_on_terminal, double quiet_seconds)
{
    is_in_place = as_on_terminal;
    if (is_in_place)
        return;
    quiet = quiet_seconds;
    is_stopping = false;
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&stop_signal, &clock);
    pthread_condattr_destroy(&clock);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    has_thread = pthread_create(&thread, &attributes, write_lines, NULL) == 0; /* the work can do without */
    pthread_attr_destroy(&attributes);
}

void progress_stop(void)
{
    progress_begin(NULL);
    if (has_thread) {
        pthread_mutex_lock(&lock);
        is_stopping = true;
        pthread_cond_signal(&stop_signal);
        pthread_mutex_unlock(&lock);
        pthread_join(thread, NULL);
        pthread_cond_destroy(&stop_signal);
    }
    is_in_place = has_thread = false;
}

void progress_begin(const char *phase)
{
    show(phase, 0, 0);
}

void progress_reach(double fraction)
{
    int reached = fraction < 1 ? (int)(100 * fraction) : 100;
    if (current_phase && (!pass || reached != percent))
        show(current_phase, pass + (!pass || reached < percent), reached);
}
