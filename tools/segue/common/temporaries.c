#include "temporaries.h"

#include "arrays.h"
#include "device.h"
#include "report.h"
#include "text.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const int INTERRUPTS[] = {SIGHUP, SIGINT, SIGTERM};

/* `timeout`, for one, signals both the process and its group. */
enum { ECHO_MS = 1000 };

static bool deferring;
static atomic_int pending;
static sigset_t watched;
static sem_t started;
static pthread_mutex_t lock;
static struct temporary {
    char *path;
    struct temporary *next;
} * temporaries;

void temporaries_lock(void)
{
    pthread_mutex_lock(&lock);
}

void temporaries_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void temporaries_add(const char *path)
{
    struct temporary *added = allocate(1, sizeof *added);
    *added = (struct temporary){format_text("%s", path), temporaries};
    temporaries = added;
}

void temporaries_forget(void)
{
    while (temporaries) {
        struct temporary *first = temporaries;
        temporaries = first->next;
        free(first->path);
        free(first);
    }
}

/* Keeps the lock, so that nothing is made or published before the process ends. */
static void remove_all(void)
{
    temporaries_lock();
    for (const struct temporary *each = temporaries; each; each = each->next)
        remove(each->path);
}

static void end_by(int number)
{
    remove_all();
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
    raise(number);
}

void interrupts_defer(void)
{
    temporaries_lock();
    deferring = true;
    temporaries_unlock();
}

bool interrupt_is_pending(void)
{
    return pending != 0;
}

void interrupts_resume(void)
{
    temporaries_lock();
    deferring = false;
    if (pending)
        end_by(pending);
    temporaries_unlock();
}

/* A thread and not a handler, since drivers install handlers of their own. */
static void *await_interrupt(void *unused)
{
    sem_post(&started);
    double insistent_ms = INFINITY;
    for (int number; sigwait(&watched, &number) == 0;) {
        pending = number;
        temporaries_lock();
        if (!deferring || now_ms() > insistent_ms)
            end_by(number);
        insistent_ms = fmin(insistent_ms, now_ms() + ECHO_MS);
        temporaries_unlock();
    }
    return unused;
}

void temporaries_watch(void)
{
    /* Recursive, as the holder of the lock may fail. */
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    on_failure(remove_all);
    /* The process could otherwise end well while an interrupt still waits for the lock. */
    atexit(interrupts_resume);

    sigemptyset(&watched);
    for (size_t i = 0; i < COUNT_OF(INTERRUPTS); i++) {
        struct sigaction inherited; /* nohup, for one, has it ignored */
        if (sigaction(INTERRUPTS[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaddset(&watched, INTERRUPTS[i]);
    }
    /* With these two blocked, a write returns an error instead of ending the process. */
    sigset_t blocked = watched;
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    sem_init(&started, 0, 0);
    pthread_t watcher;
    int error = pthread_create(&watcher, NULL, await_interrupt, NULL);
    if (error)
        fail("cannot start a thread: %s", strerror(error));
    pthread_detach(watcher);
    /* A thread may hold locks while it starts, and a child forked then would inherit them. */
    sem_wait(&started);
}
