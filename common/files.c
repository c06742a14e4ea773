#include "common/files.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

char *path_join(const char *directory, const char *name)
{
    size_t length = strlen(directory);
    return xformat("%s%s%s", directory, length && directory[length - 1] != '/' ? "/" : "", name);
}

bool path_exists(const char *directory, const char *name)
{
    char *path = path_join(directory, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

char *file_read(const char *path, size_t *size, struct error *err)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream) {
        error_errno(err, "cannot read %s", path);
        return NULL;
    }
    ARRAY(char) contents = {0};
    do {
        array_reserve(&contents, contents.count + BUFSIZ);
        contents.count += fread(contents.items + contents.count, 1, contents.capacity - contents.count, stream);
    } while (contents.count == contents.capacity);
    contents.items[contents.count] = '\0';
    if (ferror(stream)) {
        error_errno(err, "cannot read %s", path);
        array_free(&contents);
    }
    fclose(stream);
    if (size)
        *size = contents.count;
    return contents.items;
}

bool output_open(struct output *output, const char *path, struct error *err)
{
    *output = (struct output){.path = xstrdup(path), .temporary = xformat("%s.%ld.tmp", path, (long)getpid())};
    output->stream = fopen(output->temporary, "wbe");
    if (output->stream)
        return true;
    error_errno(err, "cannot write %s", path);
    output_discard(output);
    return false;
}

bool output_commit(struct output *output, struct error *err)
{
    bool ok = !ferror(output->stream);
    ok = fclose(output->stream) == 0 && ok;
    output->stream = NULL;
    ok = (ok && rename(output->temporary, output->path) == 0) || error_errno(err, "cannot write %s", output->path);
    output_discard(output);
    return ok;
}

void output_discard(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
    *output = (struct output){0};
}

bool file_write(const char *path, const void *bytes, size_t size, struct error *err)
{
    struct output output;
    if (!output_open(&output, path, err))
        return false;
    fwrite(bytes, 1, size, output.stream);
    return output_commit(&output, err);
}

bool directory_make(const char *path, struct error *err)
{
    char *parent = xstrdup(path);
    for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parent, 0777); /* a failure shows in the last step */
        *slash = '/';
    }
    free(parent);
    struct stat status;
    return mkdir(path, 0777) == 0 || (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode)) ||
           error_errno(err, "cannot create the directory %s", path);
}

bool directory_list(const char *path, string_array *names, struct error *err)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0)
        return error_errno(err, "cannot read %s", path);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            array_push(names, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

bool tree_remove(const char *path, struct error *err)
{
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           error_errno(err, "cannot remove %s", path);
}
