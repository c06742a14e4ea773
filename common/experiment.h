/* experiment.h - the files of an experiment directory. */
#ifndef COMMON_EXPERIMENT_H
#define COMMON_EXPERIMENT_H
#include "common/array.h"

#include <stdbool.h>

#define EXPERIMENT_JOURNALS "journal" /* there until the archive or the summary is whole */
#define EXPERIMENT_ARCHIVE "traces"
#define EXPERIMENT_ANCHOR "traces.otf2"
#define EXPERIMENT_DEFINITIONS "traces.def"
#define EXPERIMENT_REPORT "trace.cubex"
#define EXPERIMENT_STATISTICS "trace.stat"
#define EXPERIMENT_SUMMARY "summary.cubex"
#define EXPERIMENT_PAGE "report.html"
#define EXPERIMENT_COMPARISON "diff.html"
#define EXPERIMENT_SCALING "scaling.html"
#define EXPERIMENT_LAUNCH "launch.json" /* by scan: the command and how it ended */
#define EXPERIMENT_RUN "run.json"       /* by the converter: what the journals said about the run */
#define EXPERIMENT_HEARTBEAT "running"  /* "<host> <pid>"; scan touches it every second while the launcher lives */
#define EXPERIMENT_FILTER "epik.filt"
#define EXPERIMENT_LOG "epik.log"
#define EXPERIMENT_ANALYSIS_LOG "scout.log"
#define EXPERIMENT_LOCK ".tarry-lock" /* there while results are being written or cleared away */
#define EXPERIMENT_STAGING ".converting"
#define EXPERIMENT_RESULTS "tarry-results" /* takes the results where other files have their names */
#define EXPERIMENT_JOB "job-"              /* with a number: the experiment of a further MPI job of the run */
#define EXPERIMENT_JOB_MARK ".tarry-job"   /* tells such an experiment from a folder of the user's */
#define EXPERIMENT_LEFT_OVER "unconverted" /* the experiment of further processes that are not ranks of this run */

/* Marks among the journals */
#define EXPERIMENT_UNWARNED EXPERIMENT_JOURNALS "/.unwarned"     /* no process has said that recording has stopped */
#define EXPERIMENT_MPI_LIBRARY EXPERIMENT_JOURNALS "/.mpi"       /* its path, for the scout that scan starts */
#define EXPERIMENT_UNMEASURED EXPERIMENT_JOURNALS "/.unmeasured" /* a process has said why it cannot be measured */
#define EXPERIMENT_KEPT EXPERIMENT_JOURNALS "/.kept"           /* there is a result, but they may yield a better one */
#define EXPERIMENT_CONVERTED EXPERIMENT_JOURNALS "/.converted" /* they are being removed */

/* A journal directory per process, which holds this file and one journal per thread. The process keeps a
 * lock on each file for as long as it writes to it. */
#define EXPERIMENT_PROCESS_FILE "process"
#define EXPERIMENT_TOTALS_SUFFIX ".totals" /* after the number of a thread whose journal is thinned */
#define EXPERIMENT_STRETCHES_SUFFIX ".stretches"
#define EXPERIMENT_WORKER_FILE EXPERIMENT_PROCESS_FILE "." /* and a number */

/* Whether any measured process, or the scan that started them, may still be alive. */
bool experiment_is_running(const char *directory);
bool experiment_has_live_process(const char *directory); /* for certain */
bool experiment_file_is_locked(const char *path);

/* Keeps out whoever else would write or remove results there, also on other hosts. Returns what experiment_unlock
 * takes, or EXPERIMENT_IS_LOCKED if it may not wait. Where there can be no lock, the work goes on without. */
enum { EXPERIMENT_IS_LOCKED = -2 };
int experiment_lock(const char *directory, bool may_wait);
void experiment_unlock(const char *directory, int lock);

/* Whether it holds journals that can be converted. */
bool experiment_has_journals(const char *directory);
/* The names of the experiments of the run's further MPI jobs, which lie inside this one. */
string_array experiment_list_jobs(const char *directory);

/* The property of an archive that lacks part of its run. It holds run.json's "coverage". */
#define EXPERIMENT_COVERAGE_PROPERTY "TARRY::COVERAGE"

/* scout's exit status where its results do not fit on the disk. */
enum { EXPERIMENT_STATUS_NO_ROOM = 3 };
#endif
