/* files.h - the hooks of MPI-IO. Each accepts a NULL communicator or file, and then does nothing. */
#ifndef EPIK_MPI_FILES_H
#define EPIK_MPI_FILES_H
#include "epik/mpi/requests.h"

struct file {
    struct scope scope;
    struct request_operation split; /* the split collective under way; there is at most one */
};

/* Marks the call as one whose inner workings are the library's own. */
struct file *file_call(struct call *call, MPI_File handle);

void file_opened(struct call *call, struct comm *comm, MPI_File handle, const char *path, int mode);
void file_closed(struct call *call, struct file *file);
void file_moved(struct call *call, const struct file *file, MPI_Offset offset, int whence);

/* Reads or writes, and is collective or not, as the call's name says. */
void file_transfer_begins(struct call *call, struct request_operation *op, const struct file *file,
                          OTF2_IoOperationMode mode, OTF2_IoOperationFlag flags, uint64_t bytes);
void file_transfer_issued(struct call *call, const struct request_operation *op, const MPI_Request *request);
void file_transfer_ends(struct call *call, const struct request_operation *op, const MPI_Status *status);
#endif
