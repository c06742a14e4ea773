#include "tools/scan/launcher.h"

#include "common/files.h"
#include "tools/command/command.h"

static const char launchers[] =
    "mpirun mpirun[._-]* mpiexec mpiexec[._-]* orterun prterun oshrun shmemrun srun aprun ibrun "
    "jsrun poe runjob ccc_mprun yhrun";
static const char submitters[] = "sbatch qsub bsub msub llsubmit pjsub oarsub";
static const char containers[] = "apptainer singularity shifter podman podman-hpc docker ch-run enroot sarus";
static const char prefixes[] = "env time timeout nice nohup stdbuf taskset numactl setarch chrt hwloc-bind likwid-pin";

/* Options as patterns, with one dash where the launchers take one or two. */
struct grammar {
    const char *ranks, *no_value, *one_value, *two_values;
    const char *for_program; /* for the analyzer, these would overwrite the program's output or cut it short */
    const char *elsewhere, *from_file;
    bool is_getopt; /* -un4 is -u -n 4 */
};

static const struct grammar mpiexec = {
    .ranks = "-n -np -c",
    .no_value = "-oversubscribe -nooversubscribe -allow-run-as-root -tag-output -timestamp-output -q -quiet -v "
                "-verbose -l -prepend-rank -report-bindings -display-*map -display-allocation -use-hwthread-cpus "
                "-pernode -nolocal -by* -bind-to-* -merge-stderr-to-stdout -noprefix -genvall -genvnone -envall "
                "-envnone -print-all-exitcodes -disable-* -enable-* -get-stack-traces -report-state-on-timeout "
                "-output-proctable",
    .one_value = "-n -np -c -N -x -H -host -hosts -hostfile -machinefile -default-hostfile -f -rankfile -rf -ppn "
                 "-perhost -npernode -npersocket -map-by -rank-by -bind-to -cpu-set -cpu-list -cpus-per-* -ppr -wd "
                 "-wdir -path -prefix -stdin -output* -timeout -tune -am -launch-agent -launcher -launcher-exec "
                 "-bootstrap -bootstrap-exec -iface -rmk -genvlist -envlist -*-pattern -display -runtime-options -app "
                 "-configfile",
    .two_values = "-mca -gmca -omca -prtemca -pmixmca -gpmixmca -genv -env",
    .for_program = "-output* -*file-pattern -timeout -stdin -tag-output -timestamp-output -l -prepend-*",
    .elsewhere = "-H -host -hosts -*hostfile -machinefile -f -wd -wdir -path -prefix",
    .from_file = "-app -configfile",
};

static const struct grammar srun = {
    .ranks = "-n -ntasks",
    .no_value =
        "-[lOuvQkKsEHXZI] -label -overcommit -unbuffered -verbose -quiet -exclusive -exact -overlap -oversubscribe "
        "-kill-on-bad-exit -contiguous -pty -bcast -compress -preserve-env -multi-prog",
    .one_value = "-[nNcpAtoeiJwxmCDGqr] -ntasks* -nodes -cpus-per-* -partition -account -time -output -error -input "
                 "-job-name -nodelist -exclude -distribution -constraint -chdir -gpus* -gres -qos -mpi -cpu[-_]bind "
                 "-mem* -hint -export -threads-per-core -reservation -*prolog -*epilog -container* -het-group -jobid",
    .two_values = "",
    .for_program =
        "-[oeil] -output -error -input -label -pty -bcast* -compress -send-libs -*prolog -*epilog -container*",
    .elsewhere = "-D -chdir",
    .from_file = "-multi-prog",
    .is_getopt = true,
};

static const struct grammar flux = {
    .ranks = "-n -ntasks",
    .no_value = "-[lxuvq] -label-io -exclusive -unbuffered -verbose -quiet",
    .one_value =
        "-[nNcgoSt] -ntasks -nodes -cores* -gpus* -tasks-per-* -setopt -setattr -time-limit -env* -cwd -output "
        "-error -input -job-name",
    .two_values = "",
    .for_program = "-l -label-io -output -error -input",
    .elsewhere = "-cwd",
    .from_file = "",
    .is_getopt = true,
};

struct launcher_option {
    char name[64];
    const char *value; /* its first, or "" */
    size_t length;     /* in words */
    bool is_known, is_for_program;
};

static bool is_program(const char *word)
{
    char *path = program_find(word);
    free(path);
    return path != NULL;
}

static const struct grammar *grammar_of(const struct launch_line *line)
{
    return line->kind == LAUNCHER_SLURM ? &srun : line->kind == LAUNCHER_FLUX ? &flux : &mpiexec;
}

/* In a cluster of short options, the last letter or the first that takes a value. */
static const char *skip_switches(const struct grammar *grammar, const char *letter)
{
    while (letter[1] && is_among((const char[]){'-', *letter, '\0'}, grammar->no_value))
        letter++;
    return letter;
}

static struct launcher_option read_option(const struct launch_line *line, size_t index)
{
    const struct grammar *grammar = grammar_of(line);
    const char *word = line->words.items[index], *name = word + starts_with(word, "--");
    const char *next = index + 1 < line->words.count ? line->words.items[index + 1] : "";
    struct launcher_option option = {.value = next, .length = 1, .is_known = true};
    bool is_short = grammar->is_getopt && name == word && word[1];
    const char *last = is_short ? skip_switches(grammar, word + 1) : name + 1;
    int length = is_short ? 1 : (int)strcspn(last, "=");
    snprintf(option.name, sizeof option.name, "-%.*s", length, last);
    if (last[length]) {
        option.value = last + length + !is_short;
    } else if (is_among(option.name, grammar->two_values)) {
        option.length = strchr(next, '=') ? 2 : 3;
    } else if (is_among(option.name, grammar->no_value)) {
        option.value = "";
    } else {
        option.is_known = is_among(option.name, grammar->one_value);
        option.length = option.is_known || (*next != '-' && strcmp(next, ":") != 0 && !is_program(next)) ? 2 : 1;
    }
    option.is_for_program = is_among(option.name, grammar->for_program);
    return option;
}

/* Scripts for Scalasca quote an option together with its values, as "-x NAME", and may put -- before the program. */
static void unquote_option(string_array *words, size_t index)
{
    const char *word = words->items[index];
    if (word[strcspn(word, " =")] != ' ' && strcmp(word, "--") != 0)
        return;
    string_array all = {0};
    array_append(&all, words->items, index);
    if (strcmp(word, "--") != 0)
        command_add_split(&all, word);
    array_append(&all, words->items + index + 1, words->count - index - 1);
    array_free(words);
    *words = all;
}

static long count_in(const char *text)
{
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? count : 0;
}

static void note_option(struct launch_line *line, const struct launcher_option *option, size_t index, long *ranks)
{
    const struct grammar *grammar = grammar_of(line);
    if (is_among(option->name, grammar->ranks))
        *ranks = count_in(option->value);
    if (starts_with(option->value, "OMP_NUM_THREADS="))
        line->threads = count_in(strchr(option->value, '=') + 1);
    else if (!strcmp(option->value, "OMP_NUM_THREADS") && option->length == 3 && index + 2 < line->words.count)
        line->threads = count_in(line->words.items[index + 2]);
    line->runs_elsewhere |= is_among(option->name, grammar->elsewhere) || is_among(option->value, "PATH PATH=*");
    line->hides_environment |= is_among(option->name, "-genvnone -envnone -genvlist -envlist");
    line->names_agent |= is_among(option->value, "*fork_agent *exec_agent *exec-agent*");
    line->sets_export |= is_among(option->name, "-exp*");
    line->uses_container |= is_among(option->name, "-container*");
    line->task_prolog = is_among(option->name, "-task-prolog") ? index : line->task_prolog;
    line->is_understood &= option->is_known && !is_among(option->name, grammar->from_file);
}

/* Returns the index of the word after the application. */
static size_t read_application(struct launch_line *line, size_t start, long *ranks)
{
    size_t index = start;
    while (index < line->words.count && line->words.items[index][0] == '-') {
        bool is_last = !strcmp(line->words.items[index], "--");
        unquote_option(&line->words, index);
        if (is_last)
            break;
        struct launcher_option option = read_option(line, index);
        note_option(line, &option, index, ranks);
        index += option.length;
    }
    line->is_understood &= index < line->words.count;
    bool has_program = index < line->words.count && strcmp(line->words.items[index], ":") != 0;
    array_push(&line->applications, (struct application){start, index, has_program});
    while (index < line->words.count && strcmp(line->words.items[index], ":") != 0)
        index++;
    return index;
}

static bool lies_beside(const char *path, const char *name)
{
    char *directory = xformat("%.*s", (int)(basename(path) - path), path);
    bool found = path_exists(directory, name);
    free(directory);
    return found;
}

static enum launcher_kind kind_of(const char *word)
{
    const char *chosen = getenv("SCAN_MPI_LAUNCHER");
    if (!is_among(basename(word), launchers) && !(chosen && !strcmp(basename(chosen), basename(word))))
        return LAUNCHER_NONE;
    char *path = program_find(word), *real = path ? realpath(path, NULL) : NULL;
    const char *name = basename(real ? real : word);
    enum launcher_kind kind = LAUNCHER_OTHER;
    bool is_open_mpi_5 = real && is_among(name, "mpirun mpiexec") && lies_beside(real, "ompi_info");
    if (is_open_mpi_5 || is_among(name, "orterun prterun prte *.openmpi"))
        kind = LAUNCHER_OPEN_MPI;
    else if (is_among(name, "*.hydra *.mpich"))
        kind = LAUNCHER_HYDRA;
    else if (is_among(name, "srun yhrun"))
        kind = LAUNCHER_SLURM;
    free(real);
    free(path);
    return kind;
}

/* The word at which the command proper starts. */
static size_t skip_prefixes(const string_array *words, size_t index)
{
    if (index >= words->count || !is_among(basename(words->items[index]), prefixes))
        return index;
    for (size_t next = index + 1; next < words->count; next++)
        if (is_program(words->items[next]))
            return skip_prefixes(words, next);
    return index;
}

/* Python programs are measured themselves, also behind a shim. */
static bool is_script(const char *word)
{
    char *path = program_find(word), start[256] = "";
    FILE *file = path ? fopen(path, "r") : NULL;
    bool has_interpreter = file && fgets(start, sizeof start, file) && starts_with(start, "#!");
    if (file)
        fclose(file);
    free(path);
    if (has_interpreter && (strstr(start, "python") || starts_with(basename(word), "python")))
        return false;
    return has_interpreter || is_among(basename(word), "sh bash dash ksh zsh csh tcsh fish make salloc flux");
}

static long ranks_of_job(void)
{
    static const char *const variables[] = {"SLURM_NTASKS", "SLURM_NPROCS", "LSB_DJOB_NUMPROC", "PBS_NP", "MP_PROCS"};
    long ranks = 0;
    for (size_t i = 0; i < LENGTH(variables) && !ranks; i++)
        ranks = count_in(getenv(variables[i]));
    return ranks;
}

struct launch_line launch_line_read(const string_array *words)
{
    struct launch_line line = {.is_understood = true, .threads = count_in(getenv("OMP_NUM_THREADS"))};
    if (!words->count)
        return line;
    array_append(&line.words, words->items, words->count);
    size_t program = line.launcher = skip_prefixes(words, 0);
    line.runs_elsewhere = !strcmp(basename(words->items[0]), "env");
    line.kind = kind_of(words->items[line.launcher]);
    const char *first = basename(words->items[line.launcher]);
    const char *verb = !strcmp(first, "flux") && program + 1 < words->count ? words->items[program + 1] : "";
    line.kind = strcmp(verb, "run") ? line.kind : LAUNCHER_FLUX;
    line.submits_job = is_among(first, submitters) || is_among(verb, "batch submit bulksubmit");
    if (line.kind == LAUNCHER_NONE) {
        line.uses_container = is_among(first, containers);
        line.is_script = line.uses_container || is_script(words->items[program]);
        line.ranks = line.is_script ? ranks_of_job() : 1;
    } else {
        bool all_counted = true;
        for (size_t end = line.launcher + (line.kind == LAUNCHER_FLUX); end < line.words.count;) {
            long ranks = 0;
            end = read_application(&line, end + 1, &ranks);
            line.ranks += ranks;
            all_counted &= ranks > 0;
        }
        if (!all_counted)
            line.ranks = ranks_of_job();
        const struct application *application = line.applications.items;
        while (!application->has_program && application < array_last(&line.applications))
            application++;
        program = skip_prefixes(&line.words, application->program);
    }
    if (count_in(getenv("SCAN_MPI_RANKS")))
        line.ranks = count_in(getenv("SCAN_MPI_RANKS"));
    line.program = getenv("SCAN_TARGET");
    if (!line.program || !*line.program)
        line.program = program < line.words.count ? line.words.items[program] : NULL;
    return line;
}

string_array launch_line_with(const struct launch_line *line, const string_array *command)
{
    string_array words = {0};
    if (line->kind == LAUNCHER_NONE)
        return words;
    ARRAY_EACH (application, &line->applications) {
        if (application->program >= line->words.count || !(line->is_understood || !application->has_program ||
                                                           is_program(line->words.items[application->program]))) {
            array_free(&words);
            break;
        }
        size_t head =
            application == line->applications.items ? line->launcher : application->start - 1; /* or the colon */
        array_append(&words, line->words.items + head, application->start - head);
        for (size_t index = application->start; index < application->program;) {
            struct launcher_option option = read_option(line, index);
            if (is_among(option.name, grammar_of(line)->from_file)) {
                array_free(&words);
                return words;
            }
            if (!option.is_for_program)
                array_append(&words, line->words.items + index, option.length);
            index += option.length;
        }
        if (application->has_program)
            array_append(&words, command->items, command->count);
    }
    return words;
}

char *launch_line_experiment(const struct launch_line *line, const char *suffix)
{
    const char *name = line->program ? basename(line->program) : "";
    name += strspn(name, ".");
    if (!*name)
        name = "run";
    char ranks[24] = "O", threads[24] = "";
    if (line->ranks)
        snprintf(ranks, sizeof ranks, "%ld", line->ranks);
    if (line->threads)
        snprintf(threads, sizeof threads, "x%ld", line->threads);
    return xformat("epik_%.*s_%s%s_%s", (int)strcspn(name, "."), name, ranks, threads, suffix);
}
