#include "tools/skin/flags.h"

#include "common/install.h"
#include "tools/command/command.h"

#ifdef __x86_64__
static const bool has_patchable_hooks = true;
#else
static const bool has_patchable_hooks = false;
#endif

/* Whether the recorder patches out the hooks that GCC puts into inlined copies; see epik/compiler/plain_hooks.c. */
#if defined(__x86_64__) || defined(__aarch64__)
static const bool patches_plain_hooks = true;
#else
static const bool patches_plain_hooks = false;
#endif

enum { FIRST_GCC_WITH_RETURN_HOOKS = 9, FIRST_CLANG_WITH_SLEDS = 11, FIRST_FLANG_WITH_HOOKS = 21 };
enum family { GCC, CLANG, CLANG_WITHOUT_SLEDS, FLANG_WITHOUT_HOOKS, OTHER };

static long number_after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    return found ? strtol(found + strlen(words), NULL, 10) : 0;
}

/* Names say little: cc and mpicc may be anything. */
static enum family ask_family(const struct line *line)
{
    string_array question = {0};
    command_add(&question, *array_last(&line->compiler), "--version", line->backend);
    char *answer;
    command_run(&question, &answer);
    enum family family = OTHER;
    char *paths = strstr(answer, "InstalledDir:"); /* Clang and Flang may lie in a directory named after the other */
    if (paths)
        *paths = '\0';
    if (strstr(answer, "flang"))
        family = number_after(answer, "flang version ") >= FIRST_FLANG_WITH_HOOKS ? OTHER : FLANG_WITHOUT_HOOKS;
    else if (strstr(answer, "oneAPI DPC++") || strstr(answer, "HIP version"))
        family = CLANG_WITHOUT_SLEDS;
    else if (strstr(answer, "clang"))
        family = number_after(answer, "clang version ") >= FIRST_CLANG_WITH_SLEDS ? CLANG : CLANG_WITHOUT_SLEDS;
    else if (strstr(answer, "Free Software Foundation") && number_after(answer, ") ") >= FIRST_GCC_WITH_RETURN_HOOKS)
        family = GCC;
    free(answer);
    array_free(&question);
    return family;
}

/* Link lines get them too: with -flto, that is where the code is made.
 *
 * A tail call would take its caller off the call path. A function that realigns the stack makes none, and yet its tail
 * recursion still becomes a loop. With -fno-optimize-sibling-calls, that could overflow the stack. */
static void add_function_hooks(string_array *command, const struct line *line, enum family family)
{
    if (family == GCC && has_patchable_hooks && !line->defeats_patching)
        command_add(command, "-fprofile", "-mfentry", "-mfentry-name=epk_enter", "-minstrument-return=call",
                    "-mincoming-stack-boundary=3", "-fno-partial-inlining", "-fno-ipa-icf");
    else if (family == GCC &&
             patches_plain_hooks) /* clones pass for inlined copies; only direct calls can be patched */
        command_add(command, "-finstrument-functions", "-finstrument-functions-exclude-file-list=/include/c++/",
                    "-fno-optimize-sibling-calls", "-fno-partial-inlining", "-fno-ipa-icf", "-fno-ipa-cp-clone",
                    "-fplt");
    else if (!line->sources.count || family == FLANG_WITHOUT_HOOKS)
        return;
    else if (family == CLANG && has_patchable_hooks && !line->defeats_patching && !line->defeats_sleds)
        /* Unlike calls, sleds cost no register. The driver is bypassed, as it would link XRay's runtime. */
        command_add(command, "-Xclang", "-fxray-instrument", "-Xclang", "-fxray-instruction-threshold=1",
                    "-mstackrealign");
    else if (family == CLANG || family == CLANG_WITHOUT_SLEDS)
        command_add(command, "-finstrument-functions-after-inlining");
    else
        command_add(command, "-finstrument-functions");
}

void add_compile_flags(string_array *command, const struct line *line, const struct wishes *wishes)
{
    if (line->sources.count) /* also without -user: the annotations are then empty */
        command_add(command, xformat("-I%s", install_path("include")));
    if (line->sources.count && wishes->annotations)
        command_add(command, "-DEPIK", "-DSCOREP_USER_ENABLE");
    if (line->stage < STAGE_COMPILE || line->is_probe)
        return;
    if (line->sources.count && !line->has_debug_option)
        command_add(command, "-g");
    enum family family = ask_family(line);
    if (family == GCC) /* or like calls in two branches become one, and share a line */
        command_add(command, "-fno-crossjumping", "-fno-tree-tail-merge");
    if (wishes->functions)
        add_function_hooks(command, line, family);
}

/* Unlike a bare path, this is safe from an earlier -x. -Wl splits at commas, and Flang 19 lacks -Xlinker. */
static void add_for_linker(string_array *command, const char *word)
{
    if (strchr(word, ','))
        command_add(command, "-Xlinker", word);
    else
        command_add(command, xformat("-Wl,%s", word));
}

static void add_library(string_array *command, const char *relative)
{
    add_for_linker(command, install_path(relative));
}

static bool has_interposers(const struct line *line)
{
    return !line->is_static && !line->is_probe;
}

void add_interposers(string_array *command, const struct line *line, const struct wishes *wishes)
{
    bool threads = line->uses_openmp || line->uses_pthreads || wishes->pomp;
    if (!has_interposers(line) || !(threads || line->uses_mpi))
        return;
    command_add(command, "-Wl,--push-state,--no-as-needed,-Bdynamic");
    if (line->uses_mpi)
        add_library(command, "lib/libtarry-mpi.so");
    if (threads)
        add_library(command, "lib/libtarry-threads.so");
    command_add(command, "-Wl,--pop-state");
}

static void add_wraps(string_array *command, const struct line *line)
{
    command_add(command, "-Wl,-u,epk_built_with_skin", "-Wl,--wrap=__cxa_begin_catch");
    /* The driver's own static libraries come after our archive, and may be the only callers. */
    if (line->is_cxx)
        command_add(command, "-Wl,-u,__wrap___cxa_begin_catch");
    if (line->is_static) /* the shared recorder stands in for these itself */
        command_add(command, "-Wl,--wrap=longjmp,--wrap=_longjmp,--wrap=siglongjmp,--wrap=__longjmp_chk",
                    "-Wl,-u,__wrap_longjmp");
}

void add_link_flags(string_array *command, const struct line *line)
{
    /* A build system's trial program records nothing, but may use a library that has hooks. */
    if (!line->is_probe)
        add_wraps(command, line);
    add_library(command, "lib/libtarry-hooks.a");
    if (line->is_static) {
        add_library(command, "lib/libtarry.a");
        command_add(command, "-pthread", "-ldl", "-Wl,--eh-frame-hdr");
        return;
    }
    command_add(command, "-Wl,--push-state,--as-needed,-Bdynamic");
    add_library(command, "lib/libtarry.so");
    command_add(command, "-Wl,--pop-state,-rpath");
    add_library(command, "lib");
    if (!has_interposers(line) || !line->uses_openmp)
        return;
    /* Our library defines all that the program takes from OpenMP's runtime, and --as-needed would drop that. */
    command_add(command, "-Wl,--no-as-needed");
    ARRAY_EACH (runtime, &line->runtimes)
        add_for_linker(command, *runtime);
}

string_array instrumented_command(const struct line *line, const struct wishes *wishes)
{
    string_array command = {0};
    array_append(&command, line->compiler.items, line->compiler.count);
    array_append(&command, line->arguments.items, line->first_runtime);
    if (line->stage == STAGE_LINK)
        add_interposers(&command, line, wishes);
    array_append(&command, line->arguments.items + line->first_runtime, line->arguments.count - line->first_runtime);
    add_compile_flags(&command, line, wishes);
    if (line->stage == STAGE_LINK)
        add_link_flags(&command, line);
    return command;
}
