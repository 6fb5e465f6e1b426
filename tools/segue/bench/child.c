#include "child.h"

#include "arrays.h"
#include "process.h"
#include "report.h"
#include "text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start(const char *line, FILE *output, FILE *errors)
{
    pid_t child = process_start(fileno(output), fileno(errors));
    if (child)
        return child;
    char *words = format_text("segue %s", line);
    char **arguments = allocate((int64_t)strlen(words) + 1, sizeof *arguments), **next = arguments;
    for (char *rest = words; rest;)
        *next++ = strsep(&rest, " ");
    execv("/proc/self/exe", arguments);
    fail("cannot start a process: %s", strerror(errno));
}

/* Its last note, or NULL; to be freed. Drivers write lines of their own. */
static char *read_notes(FILE *errors, bool pass_on)
{
    char *line = NULL, *last = NULL;
    for (size_t room = 0; getline(&line, &room, errors) > 0;) {
        if (!message_of_note(line))
            continue;
        line[strcspn(line, "\n")] = '\0';
        free(last);
        last = format_text("%s", message_of_note(line));
        if (pass_on)
            note("%s", last);
    }
    free(line);
    return last;
}

static char *explain(int status, const char *last_note)
{
    if (WIFSIGNALED(status))
        return describe_crash(status);
    if (WEXITSTATUS(status) == 0)
        return format_text("its process gave no results");
    return last_note ? format_text("%s", last_note)
                     : format_text("its process ended with status %d", WEXITSTATUS(status));
}

json_t *run_child(const char *line, double most_seconds, char **reason)
{
    FILE *output = tmpfile(), *errors = tmpfile();
    if (!output || !errors)
        fail("cannot make a temporary file: %s", strerror(errno));
    int status;
    bool in_time = process_await(start(line, output, errors), most_seconds, &status);
    fseek(output, 0, SEEK_SET);
    fseek(errors, 0, SEEK_SET);
    json_t *rows = in_time && status == 0 ? json_loadf(output, 0, NULL) : NULL;
    if (json_array_size(rows) == 0) {
        json_decref(rows);
        rows = NULL;
    }
    char *last_note = read_notes(errors, rows);
    if (!rows)
        *reason = in_time ? explain(status, last_note)
                          : format_text("it took over %g s; see --timeout", most_seconds);
    free(last_note);
    fclose(output);
    fclose(errors);
    return rows;
}
