/* scalasca - the spelling that older job scripts use for skin, scan and square. */
#include "common/install.h"
#include "tools/command/command.h"

static const char help[] = "Usage: scalasca [-v] [-n] ACTION ARGUMENT...\n"
                           "Hands over to one of Tarry's commands, for scripts that were written for Scalasca.\n"
                           "\n"
                           "  -instrument         run skin\n"
                           "  -analyze            run scan\n"
                           "  -examine            run square\n"
                           "  -v                  pass -v on\n"
                           "  -n                  only print the command\n"
                           "  -h, --help          print this help\n"
                           "  -V, --version       print the version\n";

static const char *tool_for(const char *action)
{
    if (is_among(action, "-i -inst -instrument"))
        return "bin/skin";
    if (is_among(action, "-a -anal -analyze -analyse"))
        return "bin/scan";
    return is_among(action, "-e -exam -examine -explore") ? "bin/square" : NULL;
}

int main(int argc, char **argv)
{
    bool verbose = false, dry = false;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i] + starts_with(argv[i], "--"), *tool = tool_for(word);
        if (tool) {
            string_array command = {0};
            command_add(&command, install_path(tool), verbose ? "-v" : NULL);
            array_append(&command, argv + i + 1, (size_t)(argc - i - 1));
            if (!dry)
                command_exec(&command);
            command_print(stdout, &command);
            return EXIT_SUCCESS;
        }
        if (is_among(word, "-h -help -quickref -V -version")) {
            fputs(is_among(word, "-V -version") ? "scalasca (Tarry) " TARRY_VERSION "\n" : help, stdout);
            return EXIT_SUCCESS;
        }
        if (!is_among(word, "-v -verbose -n -dry-run")) {
            complain("unknown action %s; `scalasca -h` lists the actions", argv[i]);
            return STATUS_USAGE;
        }
        *(word[1] == 'v' ? &verbose : &dry) = true;
    }
    complain("no action given; use -instrument, -analyze or -examine");
    return STATUS_USAGE;
}
