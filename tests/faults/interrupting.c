/* Preloaded into a process. With SEGUE_SHIM_SIGNAL="rename 2 15", it sends the process signal 15
 * after its second call of rename. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void count_call(const char *name)
{
    static long calls;
    const char *plan = getenv("SEGUE_SHIM_SIGNAL");
    char *rest;
    if (strncmp(plan, name, strlen(name)) != 0 || ++calls != strtol(plan + strlen(name), &rest, 10))
        return;
    kill(getpid(), (int)strtol(rest, NULL, 10));
    /* Time for another thread to take it. */
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
}

#define SHIM(type, name, parameters, arguments)                                                    \
    type name parameters                                                                           \
    {                                                                                              \
        __typeof__(name) *real;                                                                    \
        *(void **)&real = dlsym(RTLD_NEXT, #name);                                                 \
        type result = real arguments;                                                              \
        count_call(#name);                                                                         \
        return result;                                                                             \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
SHIM(char *, mkdtemp, (char *path), (path))
SHIM(ssize_t, pwrite64, (int file, const void *data, size_t bytes, off64_t at),
     (file, data, bytes, at))
SHIM(int, fsync, (int file), (file))
SHIM(int, rename, (const char *from, const char *to), (from, to))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
