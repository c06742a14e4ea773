/* startup.h - the beginning and end of MPI in this process, by MPI_Init or by sessions. No message is sent. */
#ifndef EPIK_MPI_STARTUP_H
#define EPIK_MPI_STARTUP_H
#include "epik/mpi/library.h"

/* Starts the recorder, ahead of the real call. */
void startup_prepare(void);

/* Around each call that starts or ends MPI; startup_prepare includes the first. */
void startup_call_begins(void);
void startup_call_ends(void);

void startup_world_begins(void);
void startup_world_ended(void);

#ifdef MPI_SESSION_NULL
void startup_session_begins(MPI_Session session);
void startup_session_ends(const MPI_Session *session);
void startup_session_ended(void);
#endif
#endif
