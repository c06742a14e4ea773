/* Preloaded into every emulated process, so that it can start other aarch64 programs on a system that has no binfmt
 * handler for them. It puts qemu before such a program, also on mpirun's line, and moves LD_PRELOAD to where only the
 * emulated loader sees it. Large pages are only for the measured program, as qemu 7.2 fails to exec with them. */
#include <dlfcn.h>
#include <elf.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_WORDS = 1024, LONGEST_VALUE = 8192 };

struct launch {
    char *words[MOST_WORDS], *variables[MOST_WORDS], preload[LONGEST_VALUE], agent[LONGEST_VALUE];
};

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static bool is_emulated(const char *path)
{
    Elf64_Ehdr header;
    FILE *file = access(path, X_OK) == 0 ? fopen(path, "r") : NULL;
    bool is_read = file && fread(&header, sizeof header, 1, file) == 1;
    if (file)
        fclose(file);
    return is_read && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
}

/* Returns whether the variables name an agent, which then starts the ranks. */
static bool translate_variables(struct launch *launch, char *const *variables)
{
    static const char agent[] = "OMPI_MCA_orte_fork_agent=";
    bool has_agent = false;
    char **next = launch->variables;
    for (size_t i = 0; variables[i] && i < MOST_WORDS - 2; i++) {
        if (starts_with(variables[i], "LD_PRELOAD=")) {
            snprintf(*next++ = launch->preload, LONGEST_VALUE, "QEMU_SET_ENV=%s", variables[i]);
            if (strstr(variables[i], "libtarry") && getenv("MEASURED_ON_LARGE_PAGES"))
                *next++ = "QEMU_PAGESIZE=65536";
        } else if (starts_with(variables[i], agent)) {
            snprintf(*next++ = launch->agent, LONGEST_VALUE, "%sqemu-aarch64 %s", agent, variables[i] + strlen(agent));
            has_agent = true;
        } else if (!starts_with(variables[i], "QEMU_SET_ENV=")) {
            *next++ = variables[i];
        }
    }
    *next = NULL;
    return has_agent;
}

static const struct launch *translate(const char *path, char *const *words, char *const *variables)
{
    static struct launch launch;
    bool is_launcher = !translate_variables(&launch, variables) && !strcmp(basename(path), "mpirun"), may_follow = true;
    char **next = launch.words;
    for (size_t i = 0; words[i] && i < MOST_WORDS - 2; i++) {
        char *word = i ? words[i] : (char *)path;
        bool is_program = may_follow && is_emulated(word);
        if (is_program)
            *next++ = "qemu-aarch64";
        *next++ = word;
        may_follow &= is_launcher && !is_program;
    }
    *next = NULL;
    return &launch;
}

int execvp(const char *path, char *const *words)
{
    const struct launch *launch = translate(path, words, environ);
    return execvpe(launch->words[0], launch->words, launch->variables);
}

int posix_spawnp(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const *words, char *const *variables)
{
    const struct launch *launch = translate(path, words, variables);
    __typeof__(posix_spawnp) *real = dlsym(RTLD_NEXT, "posix_spawnp");
    return real(child, launch->words[0], actions, attributes, launch->words, launch->variables);
}

/* With large pages qemu 7.2 cuts a mapping at the file's present end, and a journal grows into its mapping. */
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    struct stat status;
    off_t end = offset + (off_t)size;
    bool is_extended = getpagesize() > 4096 && flags & MAP_SHARED && file >= 0 && fstat(file, &status) == 0 &&
                       status.st_size < end && ftruncate(file, end) == 0;
    void *pages = (void *)syscall(SYS_mmap, address, size, (long)protection, (long)flags, (long)file, offset);
    if (is_extended && ftruncate(file, status.st_size) != 0)
        abort();
    return pages;
}
