/* experiment.h - the files of an experiment directory. */
#ifndef COMMON_EXPERIMENT_H
#define COMMON_EXPERIMENT_H
#include <stdbool.h>

#define EXPERIMENT_JOURNALS "journal" /* there until the archive or the summary is whole */
#define EXPERIMENT_ARCHIVE "traces"
#define EXPERIMENT_ANCHOR "traces.otf2"
#define EXPERIMENT_DEFINITIONS "traces.def"
#define EXPERIMENT_REPORT "trace.cubex"
#define EXPERIMENT_STATISTICS "trace.stat"
#define EXPERIMENT_SUMMARY "summary.cubex"
#define EXPERIMENT_PAGE "report.html"
#define EXPERIMENT_LAUNCH "launch.json" /* by scan: the command and how it ended */
#define EXPERIMENT_RUN "run.json"       /* by the converter: what the journals said about the run */
#define EXPERIMENT_HEARTBEAT "running"  /* "<host> <pid>"; scan touches it every second while the launcher lives */
#define EXPERIMENT_FILTER "epik.filt"
#define EXPERIMENT_LOG "epik.log"
#define EXPERIMENT_ANALYSIS_LOG "scout.log"

/* A journal directory per process, which holds this file and one journal per thread. The process keeps a
 * lock on the file for as long as it lives. */
#define EXPERIMENT_PROCESS_FILE "process"

/* Whether any measured process, or the scan that started them, is still alive. */
bool experiment_is_running(const char *directory);
#endif
