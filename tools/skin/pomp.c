#include "tools/skin/pomp.h"

#include "common/files.h"
#include "tools/command/command.h"

#include <libgen.h>
#include <regex.h>

static const char fortran_files[] = "*.[fF] *.[fF][0-9][0-9] *.for *.FOR *.ftn *.FTN *.fpp *.FPP";
static const char fixed_form_files[] = "*.[fF] *.[fF]77 *.for *.FOR *.ftn *.FTN *.fpp *.FPP";
static const char fallback[] = "compiled as it is, it shows only the constructs that call the OpenMP runtime";

static int run(string_array *command, const struct wishes *wishes, char **output)
{
    if (wishes->verbose)
        command_print(stderr, command);
    int status = command_run(command, output);
    array_free(command);
    return status;
}

static bool has_option(const struct line *line, const char *patterns)
{
    ARRAY_EACH (word, &line->expanded)
        if (is_among(*word, patterns))
            return true;
    return false;
}

static const char *language_option(const struct line *line, const char *source)
{
    if (!is_among(source, fortran_files))
        return is_among(source, "*.c") && !line->is_cxx ? "--c" : "--c++";
    return is_among(source, "*.[fF][90][0-9]") ? "--f90" : "--f77";
}

/* The translation splits barriers off their constructs, and a cancelled one would wait there for ever. */
static bool uses_cancellation(const char *source)
{
    struct error ignored; /* opari2 names it */
    regex_t directive;
    char *text = file_read(source, NULL, &ignored);
    if (!text || regcomp(&directive, "omp[[:blank:]]+cancel", REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
        free(text);
        return false;
    }
    bool found = regexec(&directive, text, 0, NULL, 0) == 0;
    regfree(&directive);
    free(text);
    return found;
}

/* The copy keeps the file's name, from which the compiler derives that of the object. NULL on failure. */
static char *translate(const struct line *line, const struct wishes *wishes, const char *source, const char *folder)
{
    if (line->uses_openmp && uses_cancellation(source)) {
        complain("opari2 would break the cancellation in %s; %s", source, fallback);
        return NULL;
    }
    const char *slash = strrchr(source, '/');
    char *copy = path_join(folder, slash ? slash + 1 : source), *messages;
    string_array command = {0};
    command_add(&command, "opari2", language_option(line, source));
    if (is_among(source, fortran_files)) {
        bool fixed = has_option(line, "-ffixed-form") ||
                     (is_among(source, fixed_form_files) && !has_option(line, "-ffree-form"));
        command_add(&command, fixed ? "--fix-form" : "--free-form");
    }
    /* Locks and tasks are seen in the runtime. */
    command_add(&command, line->uses_openmp ? "--disable=omp:locks,task" : "--disable=omp");
    command_add(&command, "--omp-task-untied=keep,no-warn", source, copy);
    if (run(&command, wishes, &messages) != 0) {
        complain("opari2 cannot translate %s (%.*s); %s", source, (int)strcspn(messages, "\n"), messages, fallback);
        free(copy);
        copy = NULL;
    }
    free(messages);
    return copy;
}

/* Dependency files must name the user's source, not a copy that will be gone. */
static void write_dependencies(const struct line *line, const struct wishes *wishes)
{
    struct line check = *line;
    check.stage = STAGE_PREPROCESS;
    string_array command = instrumented_command(&check, wishes);
    command_add(&command, "-fsyntax-only");
    char *messages; /* the compilation gives them again */
    run(&command, wishes, &messages);
    free(messages);
}

/* The line with copies in place of its sources; empty if there is none. */
static string_array translated_words(const struct line *line, const struct wishes *wishes, const char *temporary)
{
    string_array words = {0}, arguments = {0};
    array_append(&words, line->compiler.items, line->compiler.count);
    array_append(&arguments, line->expanded.items, line->expanded.count);
    bool any = false, fortran = false;
    ARRAY_EACH (index, &line->sources) {
        struct error ignored; /* opari2 names it */
        char *source = arguments.items[*index], *folder = xformat("%s/%zu", temporary, *index);
        directory_make(folder, &ignored);
        char *copy = strcmp(source, "-") ? translate(line, wishes, source, folder) : NULL;
        free(folder);
        if (!copy)
            continue;
        any = true;
        fortran |= is_among(source, fortran_files);
        arguments.items[*index] = copy;
        command_add(&words, is_among(source, fortran_files) ? "-I" : "-iquote", dirname(xstrdup(source)));
    }
    for (size_t i = 0; i < arguments.count; i++) {
        if (is_among(arguments.items[i], "-MF -MT -MQ"))
            i++;
        else if (!is_among(arguments.items[i], "-MD -MMD -MP -M[FTQ]* -Wp,-MD,* -Wp,-MMD,*"))
            command_add(&words, arguments.items[i]);
    }
    if (fortran) /* for the #line directives and macros that the translation adds */
        command_add(&words, "-cpp", "-ffree-line-length-none");
    array_free(&arguments);
    if (!any)
        array_free(&words);
    return words;
}

/* Returns the exit status, or -1 if nothing was translated. */
static int compile_translation(const struct line *line, const struct wishes *wishes, const char *temporary)
{
    string_array words = translated_words(line, wishes, temporary);
    if (!words.count)
        return -1;
    if (has_option(line, "-MD -MMD -Wp,-MD,* -Wp,-MMD,*"))
        write_dependencies(line, wishes);
    struct line translated = line_read(&words);
    translated.uses_mpi = line->uses_mpi;
    string_array command = instrumented_command(&translated, wishes);
    char *messages;
    int status = run(&command, wishes, &messages);
    if (status == 0)
        fputs(messages, stderr);
    free(messages);
    array_free(&words);
    return status;
}

int pomp_compile(const struct line *line, const struct wishes *wishes)
{
    char *translator = program_find("opari2");
    if (!translator) {
        complain("-pomp needs the source translator opari2 in PATH (on Debian, install the package opari2)");
        return STATUS_NOT_FOUND;
    }
    free(translator);
    struct error err;
    char *temporary = temporary_directory("skin", &err);
    if (!temporary) {
        complain("%s", err.message);
        return EXIT_FAILURE;
    }
    int translated = compile_translation(line, wishes, temporary);
    tree_remove(temporary, &err);
    free(temporary);
    if (translated == 0 || translated > STATUS_SIGNALLED)
        return translated;
    string_array command = instrumented_command(line, wishes);
    int status = run(&command, wishes, NULL);
    if (status == 0 && translated > 0)
        complain("opari2's translation of %s does not compile; %s", line->expanded.items[line->sources.items[0]],
                 fallback);
    return status;
}
