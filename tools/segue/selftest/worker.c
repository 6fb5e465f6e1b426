#include "worker.h"

#include "../devices.h"
#include "device.h"
#include "json_output.h"
#include "process.h"
#include "report.h"
#include "system.h"
#include "text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 600, MOST_SAID = 4000 };

/* Begins a line that is not a driver's own. */
static const char MARK = '\x1e';

static void send_object(json_t *object)
{
    char *text = json_dumps(object, JSON_COMPACT);
    if (!text)
        fail("cannot express the results as JSON");
    printf("\n%c%s\n", MARK, text);
    flush_results();
    free(text);
    json_decref(object);
}

static void send_event(void *user, const char *message)
{
    (void)user;
    char kernel[64];
    if (sscanf(message, "compiling kernel %63s", kernel) == 1)
        send_object(json_pack("{ss}", "kernel", kernel));
    else
        note("%s", message);
}

static json_t *describe_outcome(const struct trial *trial)
{
    const struct comparison *worst = &trial->worst;
    if (trial->skipped)
        return json_pack("{sb}", "skipped", true);
    return json_pack(
        "{sb so si s{ss sI so so so}}", "ok", worst->error <= 1, "error",
        json_number_or_null(worst->error), "chunks", trial->chunks, "worst", "array", worst->array,
        "index", (json_int_t)worst->index, "found", json_number_or_null(worst->found), "expected",
        json_number_or_null(worst->expected), "tolerance", json_number_or_null(worst->tolerance));
}

static void run_checks(const struct check_list *checks, int64_t first, const char *device,
                       uint64_t seed)
{
    alarm(PATIENCE_SECONDS);
    send_object(json_pack("{so}", "devices", list_devices(device)));
    /* Without a cache, so that the driver's compiler is checked too. */
    segue_context *context = open_device_with(
        (segue_context_params){.device = device, .cache_folder = "", .log = send_event});
    send_object(json_pack("{ss}", "device", segue_context_device(context)->id));
    for (int64_t i = first; i < checks->count; i++) {
        alarm(PATIENCE_SECONDS);
        struct trial trial = {
            .context = context, .seed = seed, .subject = checks->items[i].subject};
        checks->items[i].run(&trial);
        check(context, segue_wait(context));
        send_object(json_pack("{so}", "outcome", describe_outcome(&trial)));
    }
    segue_context_destroy(context);
}

struct worker worker_start(const struct check_list *checks, int64_t first, const char *device,
                           uint64_t seed)
{
    int ends[2];
    if (pipe(ends) != 0)
        fail("cannot make a pipe: %s", strerror(errno));
    pid_t process = process_start(ends[1], ends[1]);
    if (process == 0) {
        close(ends[0]);
        close(ends[1]);
        run_checks(checks, first, device, seed);
        exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    if (!output)
        fail("out of host memory");
    return (struct worker){process, output, NULL};
}

static void keep_line(struct worker *worker, const char *line)
{
    const char *message = message_of_note(line);
    char *before = worker->said, *shown = without_folders(message ? message : line);
    worker->said = format_text("%s%s%s", before ? before : "", before ? "\n" : "", shown);
    free(shown);
    free(before);
}

json_t *worker_next(struct worker *worker)
{
    char *line = NULL;
    size_t capacity = 0;
    json_t *object = NULL;
    while (!object && getline(&line, &capacity, worker->output) >= 0) {
        line[strcspn(line, "\n")] = '\0';
        object = line[0] == MARK ? json_loads(line + 1, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
        if (!object && line[0] && (!worker->said || strlen(worker->said) < MOST_SAID))
            keep_line(worker, line);
    }
    free(line);
    return object;
}

int worker_finish(struct worker *worker)
{
    int status;
    fclose(worker->output);
    bool in_time = process_await(worker->process, PATIENCE_SECONDS, &status);
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    char *cause = in_time && WTERMSIG(status) != SIGALRM
                      ? describe_crash(status)
                      : format_text("no answer within %d s", PATIENCE_SECONDS);
    keep_line(worker, cause);
    free(cause);
    return EXIT_FAILURE;
}
