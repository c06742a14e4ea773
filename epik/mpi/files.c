#include "epik/mpi/files.h"

static HANDLE_TABLE(files);
static _Atomic uint64_t last_transfer;

struct file *file_call(struct call *call, MPI_File handle)
{
    call->hides_inner_calls = mpi_thread.hides_inner_calls = true;
    return scope_find(&files, HANDLE_KEY(handle));
}

void file_opened(struct call *call, struct comm *comm, MPI_File handle, const char *path, int mode)
{
    if (!comm)
        return;
    uint64_t identity = comm_next_identity(comm);
    struct file *file = scope_create(&files, HANDLE_KEY(handle), sizeof *file);
    if (!file)
        return;
    epk_define(MPI_DEFINE_FILE, EPK_FIELDS(file->scope.number, comm->scope.number, identity), path, strlen(path));
    OTF2_IoAccessMode access = mode & MPI_MODE_RDONLY   ? OTF2_IO_ACCESS_MODE_READ_ONLY
                               : mode & MPI_MODE_WRONLY ? OTF2_IO_ACCESS_MODE_WRITE_ONLY
                                                        : OTF2_IO_ACCESS_MODE_READ_WRITE;
    OTF2_IoCreationFlag creation = (mode & MPI_MODE_CREATE ? OTF2_IO_CREATION_FLAG_CREATE : 0) |
                                   (mode & MPI_MODE_EXCL ? OTF2_IO_CREATION_FLAG_EXCLUSIVE : 0) |
                                   (mode & MPI_MODE_UNIQUE_OPEN ? OTF2_IO_CREATION_FLAG_UNIQUE : 0);
    OTF2_IoStatusFlag status = (mode & MPI_MODE_APPEND ? OTF2_IO_STATUS_FLAG_APPEND : 0) |
                               (mode & MPI_MODE_DELETE_ON_CLOSE ? OTF2_IO_STATUS_FLAG_DELETE_ON_CLOSE : 0);
    EPK_RECORD(call_at_end(call), MPI_RECORD_FILE_OPENED, file->scope.number, access, creation, status);
}

void file_closed(struct call *call, struct file *file)
{
    if (!file)
        return;
    EPK_RECORD(call_at_end(call), MPI_RECORD_FILE_CLOSED, file->scope.number);
    scope_destroy(&files, &file->scope);
}

void file_moved(struct call *call, const struct file *file, MPI_Offset offset, int whence)
{
    OTF2_IoSeekOption from = whence == MPI_SEEK_SET   ? OTF2_IO_SEEK_FROM_START
                             : whence == MPI_SEEK_CUR ? OTF2_IO_SEEK_FROM_CURRENT
                                                      : OTF2_IO_SEEK_FROM_END;
    if (file && call->entered)
        EPK_RECORD(call_at_end(call), MPI_RECORD_FILE_SEEK, file->scope.number, (uint64_t)offset, from,
                   whence == MPI_SEEK_SET ? (uint64_t)offset : OTF2_UNDEFINED_UINT64);
}

/* The operation's `sent` holds the number that its records share. */
void file_transfer_begins(struct call *call, struct request_operation *op, const struct file *file,
                          OTF2_IoOperationMode mode, OTF2_IoOperationFlag flags, uint64_t bytes)
{
    *op = (struct request_operation){0};
    if (file && flags & OTF2_IO_OPERATION_FLAG_COLLECTIVE)
        scope_join(call, &file->scope);
    if (!file || !call->entered)
        return;
    *op = (struct request_operation){
        .kind = REQUEST_FILE, .scope = file->scope.number, .code = mode, .sent = ++last_transfer};
    EPK_RECORD(call->thread, MPI_RECORD_FILE_BEGIN, op->scope, mode, flags, bytes, op->sent);
}

void file_transfer_issued(struct call *call, const struct request_operation *op, const MPI_Request *request)
{
    if (request)
        request_created(call, op, *request, REQUEST_ONCE);
    if (op->kind == REQUEST_FILE)
        EPK_RECORD(call_at_end(call), MPI_RECORD_FILE_ISSUED, op->scope, op->sent);
}

void file_transfer_ends(struct call *call, const struct request_operation *op, const MPI_Status *status)
{
    if (op->kind == REQUEST_FILE)
        EPK_RECORD(call_at_end(call), MPI_RECORD_FILE_COMPLETED, op->scope, status_bytes(status), op->sent, op->code);
}
