/* The time in each executable and shared library, for a run in which much of it lies in functions without a name. */
#include "tools/square/digest/digest.h"

#include <glob.h>

#define NOTABLE_SHARE 0.05 /* of the samples */
#define LEAST_SHARE 0.01   /* of the run */

enum { LISTED_LIBRARIES = 4 };

static double sum_at(const json_t *libraries, const char *key)
{
    double sum = 0;
    size_t i;
    const json_t *library;
    json_array_foreach (libraries, i, library)
        sum += number_at(library, key);
    return sum;
}

/* 0 if it is next to nothing of the run, as where the work is on devices. */
static double unnamed_share(const struct report *report)
{
    const json_t *libraries = json_object_get(report->run, "libraries");
    double unnamed = sum_at(libraries, "unnamed_seconds");
    return unnamed < LEAST_SHARE * report->seconds ? 0 : ratio(unnamed, sum_at(libraries, "seconds"));
}

const char *say_libraries(const struct report *report)
{
    const json_t *libraries = json_object_get(report->run, "libraries");
    const char *text = "";
    for (size_t i = 0; i < json_array_size(libraries) && i < LISTED_LIBRARIES && unnamed_share(report) >= NOTABLE_SHARE;
         i++) {
        const json_t *library = json_array_get(libraries, i);
        double share = ratio(number_at(library, "seconds"), sum_at(libraries, "seconds"));
        if (share >= 0.01)
            text = say("%s%s%s %s", text, i ? ", " : "", say_place(text_at(library, "file"), 0), say_percent(share));
    }
    return text;
}

/* /lib may be a link to /usr/lib. */
static const char *without_usr(const char *path)
{
    return strncmp(path, "/usr/", strlen("/usr/")) ? path : path + strlen("/usr");
}

/* The package that dpkg has installed a file with, or NULL. */
static const char *debian_package(const char *file)
{
    glob_t lists;
    const char *package = NULL, *wanted = without_usr(file);
    for (size_t i = 0, count = glob("/var/lib/dpkg/info/*.list", 0, NULL, &lists) ? 0 : lists.gl_pathc;
         !package && i < count; i++) {
        FILE *stream = fopen(lists.gl_pathv[i], "re");
        char *line = NULL;
        size_t size;
        for (ssize_t length; stream && !package && (length = getline(&line, &size, stream)) > 0;) {
            line[length - 1] = '\0';
            const char *name = basename(lists.gl_pathv[i]);
            if (!strcmp(without_usr(line), wanted))
                package =
                    say("%.*s", (int)(strchr(name, ':') ? strcspn(name, ":") : strlen(name) - strlen(".list")), name);
        }
        free(line);
        if (stream)
            fclose(stream);
    }
    globfree(&lists);
    return package;
}

const char *say_how_to_name(const struct report *report)
{
    const json_t *libraries = json_object_get(report->run, "libraries"), *library, *worst = NULL;
    size_t i;
    json_array_foreach (libraries, i, library)
        worst = number_at(library, "unnamed_seconds") > number_at(worst, "unnamed_seconds") ? library : worst;
    if (unnamed_share(report) < NOTABLE_SHARE)
        return NULL;
    const char *file = text_at(worst, "file");
    bool is_packaged = !strncmp(file, "/usr/", strlen("/usr/")) || !strncmp(file, "/lib", strlen("/lib"));
    const char *package = is_packaged ? debian_package(file) : NULL;
    const char *source = package       ? say("the debug package of %s (-dbgsym or -dbg)", package)
                         : is_packaged ? "its debuginfo package (rpm -qf tells which)"
                                       : "a build that is not stripped, its debug file (EPK_SYMBOL_PATH)";
    return say("%s of the samples have no function name, most in %s. For the next run, %s or debuginfod "
               "(DEBUGINFOD_URLS and EPK_DEBUGINFOD=1) would name them.",
               say_percent(unnamed_share(report)), say_place(file, 0), source);
}
