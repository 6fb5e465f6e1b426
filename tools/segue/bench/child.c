#include "child.h"

#include "device.h"
#include "report.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOTE_PREFIX "segue: "

enum { POLL_MICROSECONDS = 20000 };

extern char **environ;

static pid_t start(const char *line, FILE *output, FILE *errors)
{
    char *words = format_text("segue %s", line);
    char **arguments = allocate((int64_t)strlen(words) + 1, sizeof *arguments), **next = arguments;
    for (char *rest = words; rest;)
        *next++ = strsep(&rest, " ");

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, fileno(errors), STDERR_FILENO);
    /* This process may have blocked interrupts, to clean up after them. */
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the child's status would be lost */
    pid_t child;
    int error = posix_spawn(&child, "/proc/self/exe", &files, &attributes, arguments, environ);
    if (error)
        fail("cannot start a process: %s", strerror(error));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free(arguments);
    free(words);
    return child;
}

/* Returns false if it had to be killed. */
static bool await(pid_t child, double most_seconds, int *status)
{
    double deadline_ms = now_ms() + 1e3 * most_seconds;
    for (pid_t ended; (ended = waitpid(child, status, WNOHANG)) != child;) {
        if (ended < 0)
            fail("cannot wait for a process: %s", strerror(errno));
        if (now_ms() > deadline_ms) {
            kill(child, SIGKILL);
            waitpid(child, status, 0);
            return false;
        }
        usleep(POLL_MICROSECONDS);
    }
    return true;
}

/* Its last note, or NULL; to be freed. Drivers write lines of their own. */
static char *read_notes(FILE *errors, bool pass_on)
{
    char *line = NULL, *last = NULL;
    for (size_t room = 0; getline(&line, &room, errors) > 0;) {
        if (strncmp(line, NOTE_PREFIX, strlen(NOTE_PREFIX)) != 0)
            continue;
        line[strcspn(line, "\n")] = '\0';
        free(last);
        last = format_text("%s", line + strlen(NOTE_PREFIX));
        if (pass_on)
            note("%s", last);
    }
    free(line);
    return last;
}

static char *explain(int status, const char *last_note)
{
    if (WIFSIGNALED(status))
        return format_text("its process was ended by a signal: %s", strsignal(WTERMSIG(status)));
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
    bool in_time = await(start(line, output, errors), most_seconds, &status);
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
