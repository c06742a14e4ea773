/* command.h - finds, prints and starts other programs. A command is a list of words and never meets a shell.
 * A list does not own its words; most live as long as the tool does. */
#ifndef TOOLS_COMMAND_COMMAND_H
#define TOOLS_COMMAND_COMMAND_H
#include "common/array.h"
#include "common/error.h"

#include <stdio.h>

/* As in a shell. */
enum { STATUS_USAGE = 2, STATUS_NOT_RUNNABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNALLED = 128 };

void command_add_list(string_array *command, const char *const *words); /* up to NULL */
#define command_add(command, ...) command_add_list(command, (const char *const[]){__VA_ARGS__, NULL})

/* Appends the blank-separated words of the text. Quotes and backslashes protect blanks; nothing is expanded. */
void command_add_split(string_array *command, const char *text);

/* One line that a shell would read back as these words. */
void command_print(FILE *stream, const string_array *command);

/* "<tool>: <reason>: <command>" on standard error, in one write, as several ranks may say it at once. */
void command_suggest(const char *reason, const string_array *command);

/* The file that execvp would start, which the caller frees; or NULL, with errno set. */
char *program_find(const char *name);
/* Says why errno keeps the program from running, and returns the status for that. */
int program_complain(const char *name);

_Noreturn void command_exec(string_array *command);
/* Returns the exit status. With `output`, gathers both output streams into a string that the caller frees. */
int command_run(string_array *command, char **output);
int status_of_wait(int wait_status);

bool starts_with(const char *text, const char *prefix);
/* Whether the word matches one of the blank-separated fnmatch patterns. */
bool is_among(const char *word, const char *patterns);
#endif
