/* Preloaded into every emulated process, so that it can start other aarch64 programs on a system that has no binfmt
 * handler for them. It puts qemu before such a program, also on mpirun's line, and moves LD_PRELOAD to where only the
 * emulated loader sees it. A variable NEXT_QEMU_* becomes QEMU_*, and so holds only from the next program on. */
#include <dlfcn.h>
#include <elf.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_WORDS = 4096 };

struct launch {
    char *words[MOST_WORDS], *variables[MOST_WORDS], preload[8192];
};

static bool is_emulated(const char *path)
{
    Elf64_Ehdr header;
    FILE *file = access(path, X_OK) == 0 ? fopen(path, "r") : NULL;
    bool is_read = file && fread(&header, sizeof header, 1, file) == 1;
    if (file)
        fclose(file);
    return is_read && !memcmp(header.e_ident, ELFMAG, SELFMAG) && header.e_machine == EM_AARCH64;
}

static const struct launch *translate(const char *path, char *const *words, char *const *variables)
{
    static struct launch launch;
    bool may_follow = true, is_launcher = !strcmp(basename(path), "mpirun");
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

    next = launch.variables;
    for (size_t i = 0; variables[i] && i < MOST_WORDS - 1; i++) {
        if (!strncmp(variables[i], "LD_PRELOAD=", strlen("LD_PRELOAD="))) {
            snprintf(launch.preload, sizeof launch.preload, "QEMU_SET_ENV=%s", variables[i]);
            *next++ = launch.preload;
        } else if (!strncmp(variables[i], "NEXT_QEMU_", strlen("NEXT_QEMU_"))) {
            *next++ = variables[i] + strlen("NEXT_");
        } else if (strncmp(variables[i], "QEMU_SET_ENV=", strlen("QEMU_SET_ENV=")) != 0) {
            *next++ = variables[i];
        }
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
