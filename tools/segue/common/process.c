#include "process.h"

#include "device.h"
#include "report.h"
#include "text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum { POLL_MICROSECONDS = 20000 };

/* An orphan would keep the device busy. */
static void end_with(pid_t parent)
{
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    if (getppid() != parent)
        _Exit(EXIT_FAILURE);
}

pid_t process_start(int output, int errors)
{
    flush_results();
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
    pid_t parent = getpid(), child = fork();
    if (child < 0)
        fail("cannot start a process: %s", strerror(errno));
    if (child > 0)
        return child;
    end_with(parent);
    /* The temporaries, and the thread that takes interrupts, are the parent's. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    on_failure(NULL);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    return 0;
}

bool process_await(pid_t child, double most_seconds, int *status)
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

char *describe_crash(int status)
{
    return format_text("crashed with signal %d (%s)", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
}
