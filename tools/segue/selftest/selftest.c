/* segue selftest */
#include "arrays.h"
#include "checks.h"
#include "command.h"
#include "device.h"
#include "json_output.h"
#include "outputs.h"
#include "report.h"
#include "system.h"
#include "temporaries.h"
#include "text.h"
#include "worker.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { REPORT_FORMAT = 1 };

struct session {
    struct check_list list;
    const char *device;
    uint64_t seed;
    bool prints;
    json_t *report;
    int64_t done, passed, failed, skipped;
    json_t *entry; /* of the check that is running, or NULL */
    double began_ms;
};

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static double number_of(const json_t *object, const char *key, double if_null)
{
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? json_number_value(number) : if_null;
}

/* The name comes first, so that it is on the screen even if the whole computer stops. */
static void begin_check(struct session *session)
{
    if (session->done == session->list.count)
        return;
    const struct check *next = &session->list.items[session->done];
    session->entry =
        json_pack("{ss ss sb s[]}", "case", next->group, "op", next->name, "ok", false, "kernels");
    session->began_ms = now_ms();
    if (session->prints)
        printf("%-22s%-20s", next->group, next->name);
    flush_results();
}

static void print_outcome(const json_t *entry, bool skipped, bool ok)
{
    const json_t *worst = json_object_get(entry, "worst");
    if (skipped)
        puts("skipped, without tensor cores");
    else if (ok)
        printf("ok, error %.2g of the tolerance\n", number_of(entry, "error", INFINITY));
    else if (worst)
        printf("FAILED: %s[%.0f] is %.9g; expected %.9g within %.2g\n", text_of(worst, "array"),
               number_of(worst, "index", 0), number_of(worst, "found", NAN),
               number_of(worst, "expected", NAN), number_of(worst, "tolerance", NAN));
    else
        puts("FAILED");
    if (text_of(entry, "message"))
        puts(text_of(entry, "message"));
}

static void take_message(json_t *object, const char *key, struct worker *worker)
{
    if (worker->said)
        json_object_set_new(object, key, json_string(worker->said));
    free(worker->said);
    worker->said = NULL;
}

static void end_check(struct session *session, struct worker *worker)
{
    json_t *entry = session->entry;
    take_message(entry, "message", worker);
    json_object_set_new(entry, "ms", json_integer(llround(now_ms() - session->began_ms)));
    bool skipped = json_object_del(entry, "skipped") == 0;
    bool ok = json_is_true(json_object_get(entry, "ok"));
    if (skipped)
        json_object_del(entry, "ok");
    if (session->prints)
        print_outcome(entry, skipped, ok);
    json_array_append_new(json_object_get(session->report, skipped ? "skipped" : "checks"), entry);
    ++*(skipped ? &session->skipped : ok ? &session->passed : &session->failed);
    session->done++;
    session->entry = NULL;
}

/* Runs checks until they end or one ends the worker. False if something else failed. */
static bool run_worker(struct session *session)
{
    struct worker worker =
        worker_start(&session->list, session->done, session->device, session->seed);
    for (json_t *sent; (sent = worker_next(&worker)); json_decref(sent)) {
        json_t *kernel = json_object_get(sent, "kernel"),
               *outcome = json_object_get(sent, "outcome");
        if (kernel) {
            json_array_append(json_object_get(session->entry, "kernels"), kernel);
        } else if (outcome) {
            json_object_update(session->entry, outcome);
            end_check(session, &worker);
        } else {
            json_object_update(session->report, sent);
        }
        if (outcome || json_object_get(sent, "device"))
            begin_check(session);
    }
    int status = worker_finish(&worker);
    if (session->entry) {
        end_check(session, &worker);
        return true;
    }
    bool complete = status == EXIT_SUCCESS && session->done == session->list.count;
    if (!complete && !worker.said)
        worker.said = format_text("a driver ended the process with status %d", status);
    take_message(session->report, complete ? "message" : "failure", &worker);
    return complete;
}

static void print_summary(const struct session *session)
{
    const json_t *devices = json_object_get(session->report, "devices");
    if (text_of(session->report, "message"))
        puts(text_of(session->report, "message"));
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        if (strcmp(text_of(device, "id"), text_of(session->report, "device")) == 0)
            printf("%" PRId64 " passed, %" PRId64 " failed, %" PRId64 " skipped on %s, %s\n",
                   session->passed, session->failed, session->skipped, text_of(device, "id"),
                   text_of(device, "name"));
    }
}

static void list_checks(struct check_list *list)
{
    add_semicrf_checks(list);
    add_duration_checks(list);
    add_pal_checks(list);
    add_pal_layer_checks(list);
    add_operation_checks(list);
    add_draw_checks(list);
    add_optimizer_checks(list);
    add_exit_checks(list);
    if (list->count == 0)
        fail_usage("no check has '%s' in its name", list->only);
}

static void write_report(struct staged_files *files, const json_t *report)
{
    FILE *stream = staged_stream(&files->items[0]);
    json_dumpf(report, stream, JSON_INDENT(2));
    fputc('\n', stream);
    staged_files_publish(files);
}

int run_selftest(const struct invocation *call)
{
    struct session session = {.list.only = ""};
    const char *path = NULL;
    bool json;
    const struct command_option options[] = {
        {"report", "FILE", "write a report in JSON, to attach to a bug", .text = &path},
        {"only", "TEXT", "run only the checks whose names contain this",
         .text = &session.list.only},
        device_option(&session.device),
        seed_option(&session.seed),
        json_option(&json),
    };
    parse_arguments(call, options, COUNT_OF(options));
    check_device_name(session.device);
    list_checks(&session.list);
    struct staged_files files = {0};
    if (path) {
        temporaries_watch();
        staged_files_add(&files, path);
    }

    char *seed = format_text("%" PRIu64, session.seed); /* JSON's integers are too short */
    json_t *report = session.report =
        json_pack("{si ss so ss s[] sn si si s[] s[]}", "format", REPORT_FORMAT, "version",
                  segue_version(), "system", describe_system(), "seed", seed, "devices", "device",
                  "passed", 0, "failed", 0, "checks", "skipped");
    free(seed);
    session.prints = !json;
    while (run_worker(&session) && session.done < session.list.count)
        continue;
    json_object_set_new(report, "passed", json_integer(session.passed));
    json_object_set_new(report, "failed", json_integer(session.failed));

    if (path)
        write_report(&files, report);
    if (json && session.done)
        print_json(json_incref(report));
    else if (session.done)
        print_summary(&session);
    flush_results();
    if (text_of(report, "failure"))
        fail("%s", text_of(report, "failure"));
    if (session.failed && !path && !json)
        note("--report FILE writes what a bug report needs");
    json_decref(report);
    free(session.list.items);
    return session.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
