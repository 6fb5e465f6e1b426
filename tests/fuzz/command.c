/* The tool ends its process at the first fault in a file, so each input gets a child of its own.
 * The child hands its coverage back through shared memory. */
#include "fuzz.h"

#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_USAGE = 2,
    MOST_SECONDS = 10, /* of processor time, which a busy machine does not stretch */
    MOST_KILOBYTES = 1 << 20,
    LEAK_CHECK_PERIOD = 32, /* a check takes as long as several runs */
};

extern uint8_t __start___sancov_cntrs[], __stop___sancov_cntrs[];
_Noreturn void __real__Exit(int status);

static uint8_t *coverage;
static FILE *messages;

static size_t coverage_bytes(void)
{
    return (size_t)(__stop___sancov_cntrs - __start___sancov_cntrs);
}

_Noreturn void __wrap__Exit(int status)
{
    if (coverage)
        memcpy(coverage, __start___sancov_cntrs, coverage_bytes());
    __real__Exit(status);
}

static _Noreturn void be_the_tool(char **words, fuzz_input input)
{
    setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS + 1});
    EXPECT(freopen("/dev/null", "w", stdout));
    dup2(fileno(messages), STDERR_FILENO);
    int count = 0;
    for (; words[count]; count++)
        if (strcmp(words[count], "{}") == 0)
            words[count] = strndup((const char *)input.data, input.bytes);
    int status = __real_main(count, words);
    if (input.bytes % LEAK_CHECK_PERIOD == 0)
        __lsan_do_leak_check();
    _Exit(status);
}

static const char *read_messages(void)
{
    static char text[1 << 16];
    ssize_t bytes = pread(fileno(messages), text, sizeof text - 1, 0);
    EXPECT(bytes >= 0 && ftruncate(fileno(messages), 0) == 0);
    lseek(fileno(messages), 0, SEEK_SET);
    text[bytes] = '\0';
    return text;
}

static const char *find_fault(int status, const struct rusage *usage, const char *said)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU)
        return "took too long";
    if (!WIFEXITED(status) || WEXITSTATUS(status) > EXIT_USAGE)
        return "crashed";
    if (usage->ru_maxrss > MOST_KILOBYTES)
        return "took too much memory";
    if (WEXITSTATUS(status) != EXIT_SUCCESS && !strstr(said, "segue: "))
        return "failed without a message";
    return NULL;
}

void run_command(char **words, fuzz_input input)
{
    if (!coverage) {
        coverage =
            mmap(NULL, coverage_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        messages = tmpfile();
        EXPECT(coverage != MAP_FAILED && messages);
    }
    pid_t child = fork();
    EXPECT(child >= 0);
    if (child == 0)
        be_the_tool(words, input);
    int status;
    struct rusage usage;
    while (wait4(child, &status, 0, &usage) != child)
        continue; /* libFuzzer's timer interrupts it */
    const char *said = read_messages(), *fault = find_fault(status, &usage, said);
    if (fault) {
        fprintf(stderr, "%sThe tool %s.\n", said, fault);
        abort();
    }
    memcpy(__start___sancov_cntrs, coverage, coverage_bytes());
}
