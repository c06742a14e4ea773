/* startup.h - what the ranks do together when MPI starts and ends, whether or not they are recording. */
#ifndef EPIK_MPI_STARTUP_H
#define EPIK_MPI_STARTUP_H

/* Wakes the recorder. Ends the process, with a message, if the caller uses another MPI than this library. */
void startup_prepare(const void *caller);
/* Collective over MPI_COMM_WORLD, once MPI is initialised. */
void startup_join(void);
void startup_finalized(void);
#endif
