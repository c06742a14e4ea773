/* skin - runs a compiler so that the program records its functions, MPI calls and threads. */
#include "common/settings.h"
#include "tools/command/command.h"
#include "tools/skin/flags.h"
#include "tools/skin/pomp.h"

/* Tells a skin further down, as in `skin skin-mpicc`, that the flags are there already. */
#define NESTED "TARRY_INSIDE_SKIN"

static const char help[] = "Usage: skin [OPTION...] COMPILER ARGUMENT...\n"
                           "       skin [OPTION...] --cflags|--libs [COMPILER [ARGUMENT...]]\n"
                           "Compiles or links C, C++ or Fortran so that the program can be measured with scan.\n"
                           "\n"
                           "  -comp=all|none      record the program's functions (the default), or none\n"
                           "  -user               switch on the annotations in the source\n"
                           "  -pomp               translate OpenMP and POMP directives with opari2\n"
                           "  -mode=MODE          link for auto (the default), serial, mpi, omp or ompi;\n"
                           "                      none runs the compiler unchanged\n"
                           "  -v                  print the commands that skin runs\n"
                           "  --cflags, --libs    print the flags for that compiler line (by default mpicc)\n"
                           "  -h, --help          print this help\n"
                           "  --version           print the version\n"
                           "\n"
                           "skin-mpicc, skin-gcc and the like stand for skin and that compiler.\n"
                           "SKIN_FLAGS holds options for them; SKIN_COMP, SKIN_MODE and SKIN_VERBOSE preset one.\n";

struct skin_options {
    struct wishes wishes;
    const char *mode;
    bool print_cflags, print_libs;
};

static void take_option(struct skin_options *options, const char *word)
{
    if (is_among(word, "-comp=all -comp=none --compiler --nocompiler")) {
        options->wishes.functions = is_among(word, "-comp=all --compiler");
    } else if (is_among(word, "-user --user --nouser")) {
        options->wishes.annotations = !starts_with(word, "--no");
    } else if (is_among(word, "-pomp --pomp --nopomp")) {
        options->wishes.pomp = !starts_with(word, "--no");
    } else if (is_among(word, "-mode=auto -mode=none -mode=serial -mode=mpi -mode=omp -mode=ompi")) {
        options->mode = word + strlen("-mode=");
    } else if (is_among(word, "-v --verbose --verbose=*")) {
        options->wishes.verbose = true;
    } else if (!strcmp(word, "--cflags")) {
        options->print_cflags = true;
    } else if (!strcmp(word, "--libs")) {
        options->print_libs = true;
    } else if (is_among(word, "-h --help --version")) {
        fputs(strcmp(word, "--version") ? help : "skin (Tarry) " TARRY_VERSION "\n", stdout);
        exit(EXIT_SUCCESS);
    } else if (is_among(word, "--memory --io=* --instrument-filter=*")) {
        complain("%s is ignored: choose that when you run, with EPK_MEMORY=1, EPK_IO=1 or scan -f", word);
    } else if (is_among(word, "-pdt --pdt --nomemory --openmp --noopenmp --mpp=* --thread=* --keep-files")) {
        complain("%s is ignored: it belongs to another toolset", word);
    } else {
        complain("unknown option %s; `skin -h` lists the options", word);
        exit(STATUS_USAGE);
    }
}

static void take_presets(struct skin_options *options)
{
    const char *comp = getenv("SKIN_COMP"), *mode = getenv("SKIN_MODE"), *verbose = getenv("SKIN_VERBOSE");
    const char *flags = getenv("SKIN_FLAGS");
    string_array presets = {0};
    if (comp && *comp)
        command_add(&presets, xformat("-comp=%s", comp));
    if (mode && *mode)
        command_add(&presets, xformat("-mode=%s", mode));
    if (verbose)
        parse_switch(verbose, &options->wishes.verbose);
    command_add_split(&presets, flags ? flags : "");
    ARRAY_EACH (preset, &presets)
        take_option(options, *preset);
    array_free(&presets);
}

static struct line read_line(const string_array *words, const char *mode)
{
    struct line line = line_read(words);
    if (is_among(mode, "serial mpi omp ompi")) {
        line.uses_mpi = is_among(mode, "mpi ompi");
        line.uses_openmp = is_among(mode, "omp ompi");
    }
    return line;
}

static int print_flags(const struct skin_options *options, string_array *words)
{
    command_add(words, "program.c");
    struct line line = read_line(words, options->mode);
    line.stage = STAGE_LINK;
    string_array flags = {0};
    if (options->print_cflags)
        add_compile_flags(&flags, &line, &options->wishes);
    if (options->print_libs) {
        add_interposers(&flags, &line, &options->wishes);
        add_link_flags(&flags, &line);
    }
    command_print(stdout, &flags);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct skin_options options = {.wishes.functions = true, .mode = "auto"};
    string_array words = {0};
    int first = 1;
    take_presets(&options);
    if (starts_with(basename(argv[0]), "skin-"))
        command_add(&words, basename(argv[0]) + strlen("skin-"));
    if (words.count && is_among(words.items[0], "*-ar *-ranlib")) {
        array_append(&words, argv + 1, (size_t)argc - 1);
        command_exec(&words);
    }
    for (; !words.count && first < argc && argv[first][0] == '-'; first++)
        take_option(&options, argv[first]);
    array_append(&words, argv + first, (size_t)(argc - first));
    bool prints = options.print_cflags || options.print_libs;
    if (!words.count && !prints) {
        complain("no compiler given; try `skin mpicc -O2 app.c -o app`, or `skin -h`");
        return STATUS_USAGE;
    }
    if (!words.count)
        command_add(&words, "mpicc");
    char *compiler = program_find(words.items[0]);
    if (!compiler)
        return program_complain(words.items[0]);
    free(compiler);
    if (prints)
        return print_flags(&options, &words);

    struct line line = read_line(&words, options.mode);
    bool unchanged = getenv(NESTED) || line.stage == STAGE_QUERY || !strcmp(options.mode, "none");
    if (!unchanged && line.foreign_mode)
        complain("the recorder does not run in %s code; building without it", line.foreign_mode);
    setenv(NESTED, "1", 1);
    if (!unchanged && !line.foreign_mode) {
        if (options.wishes.pomp && line.sources.count && line.stage >= STAGE_COMPILE && !line.is_probe)
            return pomp_compile(&line, &options.wishes);
        words = instrumented_command(&line, &options.wishes);
    }
    if (options.wishes.verbose)
        command_print(stderr, &words);
    command_exec(&words);
}
