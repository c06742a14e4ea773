#include "common/progress.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int real_errors;

static FILE *capture(void)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    real_errors = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

static void end_capture(void)
{
    dup2(real_errors, STDERR_FILENO);
    close(real_errors);
}

static void await(FILE *said, const char *text)
{
    char line[256];
    while (fgets(line, sizeof line, said) && !strstr(line, text))
        continue;
}

/* A line that never comes ends the test by the alarm. */
TEST(long_work_says_where_it_is)
{
    FILE *said = capture();
    alarm(60);
    progress_start(false, 0.001);
    progress_begin("reading");
    await(said, ": still reading (");
    progress_reach(0.5);
    await(said, ": still reading, 50 % (");
    progress_reach(0.25);
    await(said, ": still reading, pass 2, 25 % (");
    progress_stop();
    end_capture();
    fclose(said);
}

TEST(short_work_says_nothing)
{
    FILE *said = capture();
    progress_start(false, 3600);
    progress_begin("reading");
    progress_reach(0.5);
    progress_stop();
    end_capture();
    assert_int_equal(fgetc(said), EOF);
    fclose(said);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(long_work_says_where_it_is),
                                       cmocka_unit_test(short_work_says_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
