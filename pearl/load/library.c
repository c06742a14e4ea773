#include "pearl/load/library.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static _Thread_local OTF2_ErrorCode last_error;

static OTF2_ErrorCode keep_error(void *data, const char *file, uint64_t line, const char *function, OTF2_ErrorCode code,
                                 const char *format, va_list arguments)
{
    (void)data, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS)
        last_error = code;
    return code;
}

OTF2_Reader *pearl_open_reader(const char *anchor)
{
    static bool silenced;
    if (!silenced) {
        OTF2_Error_RegisterCallback(keep_error, NULL);
        silenced = true;
    }
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    if (reader && OTF2_Reader_SetSerialCollectiveCallbacks(reader) != OTF2_SUCCESS) {
        OTF2_Reader_Close(reader);
        return NULL;
    }
    return reader;
}

const char *pearl_library_error(void)
{
    return last_error ? OTF2_Error_GetDescription(last_error) : "unreadable";
}

enum pearl_file_state pearl_inspect_file(const char *path, uint64_t *size)
{
    *size = 0;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return PEARL_FILE_MISSING;
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode))
        *size = (uint64_t)status.st_size;
    /* A finished file ends with the library's markers for the end of the file and of the buffer. */
    unsigned char tail[2] = {0};
    bool whole = *size >= sizeof tail && pread(file, tail, sizeof tail, (off_t)(*size - sizeof tail)) == sizeof tail &&
                 tail[0] == 2 && tail[1] == 1;
    close(file);
    if (!*size)
        return PEARL_FILE_EMPTY;
    return whole ? PEARL_FILE_COMPLETE : PEARL_FILE_TRUNCATED;
}
