#include "tools/skin/line.h"

#include "common/files.h"
#include "tools/command/command.h"

enum { DEEPEST_RESPONSE_FILE = 16 };

static const char compiler_caches[] = "ccache sccache distcc icecc";
static const char takes_value[] =
    "-o -x -I -L -l -D -U -J -u -T -z -e -B -MF -MT -MQ -include -imacros -isystem "
    "-iquote -idirafter -isysroot -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm "
    "-target --param --sysroot -dumpbase -dumpdir -fintrinsic-modules-path -module-dir -Xflang -mmlir";
static const char queries[] = "--version --help --help=* -dumpversion -dumpfullversion -dumpmachine -dumpspecs "
                              "-print-* --print-* -show -showme* --showme* -compile[-_]info -link[-_]info";
static const char source_files[] = "*.[cCfF] *.cc *.cp *.cpp *.CPP *.cxx *.c++ *.i *.ii *.[fF]77 *.[fF]9[05] "
                                   "*.[fF]0[38] *.for *.FOR *.ftn *.FTN *.fpp *.FPP";
/* The names that Autoconf, CMake and Meson give to their trial programs. */
static const char probes[] = "conftest conftest.* */conftest.* cmTC_* */cmTC_* CMake*CompilerId.* */CMake*CompilerId.* "
                             "*meson-private/*";

static void expand(string_array *expanded, char *word, int depth)
{
    struct error ignored; /* like the compiler, take the word as a file name then */
    char *text = *word == '@' && depth < DEEPEST_RESPONSE_FILE ? file_read(word + 1, NULL, &ignored) : NULL;
    if (!text) {
        array_push(expanded, word);
        return;
    }
    string_array words = {0};
    command_add_split(&words, text);
    ARRAY_EACH (inner, &words)
        expand(expanded, *inner, depth + 1);
    array_free(&words);
    free(text);
}

/* Whether the word is a library whose functions the recorder stands in for. */
static bool note_library(struct line *line, char *word)
{
    const char *name = starts_with(word, "-l") ? word + 2 : NULL;
    if (!name && is_among(basename(word), "lib*.so lib*.so.* lib*.a"))
        name = basename(word) + strlen("lib");
    if (!name)
        return false;
    bool mpi = is_among(name, "mpi mpi[._]* mpich* mpifort* mpicxx* oshmem oshmem.*");
    bool openmp = is_among(name, "gomp gomp.* omp omp.* iomp5 iomp5.*");
    bool pthreads = is_among(name, "pthread pthread.*");
    line->uses_mpi |= mpi;
    line->uses_openmp |= openmp;
    line->uses_pthreads |= pthreads;
    if (openmp)
        array_push(&line->runtimes, word);
    return mpi || openmp || pthreads || is_among(name, "c c.so*");
}

static void note_option(struct line *line, const char *word)
{
    enum stage stage = STAGE_LINK;
    if (is_among(word, queries))
        stage = STAGE_QUERY;
    else if (is_among(word, "-E -M -MM -fsyntax-only"))
        stage = STAGE_PREPROCESS;
    else if (is_among(word, "-c -S -r -Wl,-r"))
        stage = STAGE_COMPILE;
    if (stage < line->stage)
        line->stage = stage;
    if (is_among(word, "-cc=* -cxx=* -fc=* -f77=* -f90=*"))
        line->backend = word;
    if (is_among(word, "-m16 -m32 -mx32"))
        line->foreign_mode = word;
    line->defeats_patching |= is_among(word, "-masm=intel -mcmodel=large");
    line->defeats_sleds |= is_among(word, "-fxray-instrument -ffunction-sections --offload* -fopenmp-targets=* -fsycl "
                                          "--cuda-* --hip-* -xcuda -xhip");
    line->is_static |= is_among(word, "-static --static -static-pie");
    line->has_debug_option |= is_among(word, "-g -g[0-3] -ggdb* -gdwarf* -gline-* -gstabs*");
    line->uses_openmp |= is_among(word, "-fopenmp -fopenmp=* -qopenmp -fiopenmp -mp");
    line->uses_pthreads |= !strcmp(word, "-pthread");
}

struct line_reader {
    const char *option; /* the one whose value comes next */
    bool has_language, has_input;
};

/* Returns whether our libraries must precede the word. */
static bool note_word(struct line *line, struct line_reader *reading, size_t index)
{
    char *word = line->expanded.items[index];
    const char *option = reading->option;
    reading->option = NULL;
    line->is_probe |= is_among(word, probes);
    if (option) {
        if (!strcmp(option, "-x")) {
            reading->has_language = strcmp(word, "none") != 0;
            line->defeats_sleds |= is_among(word, "cuda hip");
        }
        return !strcmp(option, "-l") && note_library(line, xformat("-l%s", word));
    }
    if (is_among(word, takes_value)) {
        reading->option = word;
        return false;
    }
    if (*word == '-' && word[1]) {
        if (starts_with(word, "-x"))
            reading->has_language = strcmp(word, "-xnone") != 0;
        reading->has_input |= is_among(word, "-l* -Wl,*.[oa]*");
        note_option(line, word);
        return starts_with(word, "-l") && note_library(line, word);
    }
    reading->has_input = true;
    if (reading->has_language || is_among(word, source_files))
        array_push(&line->sources, index);
    return note_library(line, word);
}

static bool makes_only_headers(const struct line *line)
{
    bool header = false;
    ARRAY_EACH (word, &line->expanded) {
        if (is_among(*word, "*.o *.a *.so -l*"))
            return false;
        header |= is_among(*word, "*.gch *.pch c-header c++-header -xc-header -xc++-header") ||
                  (!line->sources.count && is_among(*word, "[!-]*.h [!-]*.hh [!-]*.hpp [!-]*.hxx"));
    }
    return header;
}

struct line line_read(const string_array *words)
{
    struct line line = {.stage = STAGE_LINK};
    size_t count = 1;
    while (count < words->count && is_among(basename(words->items[count - 1]), compiler_caches))
        count++;
    array_append(&line.compiler, words->items, count);
    array_append(&line.arguments, words->items + count, words->count - count);
    const char *name = basename(words->items[count - 1]);
    line.uses_mpi = is_among(name, "mpi* h5p[cf]* osh[cCf]* shmem[cCf]*");
    line.is_cxx = is_among(name, "*++* *cxx* *CC CC.* mpiCC.* *icp[cx]");

    struct line_reader reading = {0};
    line.first_runtime = line.arguments.count;
    for (size_t i = 0, next = 0; i < line.arguments.count; i++) {
        size_t start = reading.option ? i - 1 : i;
        expand(&line.expanded, line.arguments.items[i], 0);
        for (; next < line.expanded.count; next++)
            if (note_word(&line, &reading, next) && start < line.first_runtime)
                line.first_runtime = start;
    }
    if (!reading.has_input || reading.option)
        line.stage = STAGE_QUERY; /* or a mistake, which the compiler should name */
    else if (line.stage == STAGE_LINK && makes_only_headers(&line))
        line.stage = STAGE_COMPILE;
    return line;
}
