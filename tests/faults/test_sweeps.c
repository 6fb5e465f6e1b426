/* Runs each job of the tour again and again, with a fault at another moment each time.
 * SEGUE_TEST_FAULT_SHARE scales how many moments of the long jobs are tried. */
#include "injector.h"
#include "rig.h"
#include "src/core/context.h"
#include "src/core/sizes.h"
#include "tests/devices.h"
#include "tests/io/files.h"
#include "tests/tour/tour.h"

#include <criterion/parameterized.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct sweep {
    const tour_job *job;
    segue_context *context;
    uint64_t clean_digest;
    int clean_files;
    uint64_t launches;
    rig_mode mode;
    fault fault;
    unsigned failures; /* in this attempt */
} sweep;

static void complain(const sweep *at, const char *problem, const tour_result *about)
{
    static const char *const FAULTS[] = {"no fault", "one refusal", "a shortage", "a loss"};
    cr_expect_fail("%s, %s at moment %zu: %s; %s: %s: %s", at->job->name, FAULTS[at->fault],
                   injected.first_refused, problem, about->call ? about->call : "",
                   segue_status_name(about->status), about->error.message);
}

static bool is_fatal(const sweep *at)
{
    return at->fault == LOST_DEVICE || injected.refused == SUBMISSION;
}

static void check_failure(const sweep *at, const tour_result *failure)
{
    const char *cause = at->fault == LOST_DEVICE            ? RIG_LOSS
                        : injected.refused >= DEVICE_OBJECT ? RIG_SHORTAGE
                        : injected.refused == DISK_SPACE    ? "No space left"
                                                            : "memory";
    segue_status status = is_fatal(at)                     ? SEGUE_DEVICE_FAILED
                          : injected.refused == DISK_SPACE ? SEGUE_BAD_FILE
                                                           : SEGUE_OUT_OF_MEMORY;
    /* A copy that cannot be queued ends the context. */
    if (injected.refused == COMMAND && failure->status == SEGUE_DEVICE_FAILED)
        status = SEGUE_DEVICE_FAILED;
    if (injected.refusals == 0 || failure->status != status ||
        !strstr(failure->error.message, cause))
        complain(at, "the wrong status or message", failure);
}

static bool retries(void *user, const tour_result *failure)
{
    sweep *at = user;
    if (at->failures == 0)
        check_failure(at, failure);
    else if (!failure->error.message[0])
        complain(at, "a refusal without a message", failure);
    at->context->error.message[0] = '\0';
    if (at->fault != LOST_DEVICE)
        injected.fault = NO_FAULT;
    return ++at->failures == 1 && at->mode == RIG_LIVE;
}

static tour_result run_job(sweep *at)
{
    path folder = path_of("");
    return tour_run(at->job, (tour_params){at->context, folder.text, SEGUE_MIXED, retries, at});
}

static void check_context(sweep *at, tour_result result)
{
    if (segue_context_usage(at->context).bytes_in_use > 0)
        complain(at, "device memory is still in use", &result);
    if (result.status != SEGUE_OK && is_fatal(at) && segue_wait(at->context) == SEGUE_OK)
        complain(at, "the context goes on", &result);
    if (result.status != SEGUE_OK && result.status != SEGUE_DEVICE_FAILED) {
        if (at->mode == RIG_PLAYING)
            return;
        result = run_job(at);
    }
    if (result.status == SEGUE_OK ? result.digest != at->clean_digest
                                  : result.status != SEGUE_DEVICE_FAILED)
        complain(at, "the wrong results", &result);
}

static void attempt(sweep *at, fault kind, size_t moment_number)
{
    injected = (injection){.fault = kind, .first_refused = moment_number};
    at->fault = kind;
    at->failures = 0;
    tour_result result = {.call = "segue_context_create"};
    result.status = rig_create_context(at->mode, &at->context, &result.error);
    if (result.status == SEGUE_OK)
        check_context(at, result = run_job(at));
    else
        check_failure(at, &result);
    segue_context_destroy(at->context);
    injected.fault = NO_FAULT;
    if (injected.held != 0 || files_in_folder() != at->clean_files)
        complain(at, "a leak", &result);
    if (kind != NO_FAULT && injected.refusals == 0)
        complain(at, "the moment never came", &result);
}

static size_t survey(sweep *at, request *moments)
{
    injected = (injection){.survey = moments};
    cr_assert_eq(rig_create_context(RIG_TAPING, &at->context, NULL), SEGUE_OK);
    tour_result result = run_job(at);
    cr_assert_eq(result.status, SEGUE_OK);
    at->launches = segue_context_usage(at->context).dispatches;
    segue_context_destroy(at->context);
    at->clean_digest = result.digest;
    at->clean_files = files_in_folder();
    cr_assert_lt(injected.moments, MAX_MOMENTS);
    return injected.moments;
}

/* The step between tries, if `usual` is the number to be made of `count`. */
static size_t stride_for(size_t count, double usual)
{
    const char *share = getenv("SEGUE_TEST_FAULT_SHARE");
    return (size_t)ceil((double)count / usual / (share ? strtod(share, NULL) : 1)) | 1;
}

/* Each fault gives the right status and message, and leaks nothing. */
static void fail_at_every_moment(sweep *at, const request *moments, size_t count)
{
    at->mode = RIG_PLAYING;
    /* Jansson's moments repeat for each tensor of a file. */
    size_t stride = stride_for(count, 8000), json_stride = stride_for(count, 400);
    for (size_t number = 0; number < count; number++) {
        if (number % (moments[number] == JSON_MEMORY ? json_stride : stride) != 0)
            continue;
        attempt(at, SHORTAGE, number);
        /* Jansson's parser drops a character if one allocation fails and the next does not. */
        if (injected.refusals > 1 && moments[number] != JSON_MEMORY && !is_fatal(at))
            attempt(at, ONE_REFUSAL, number);
        if (moments[number] >= DEVICE_OBJECT)
            attempt(at, LOST_DEVICE, number);
    }
}

/* The failed call is made again after the shortage. Either it is refused, and a new job on that
 * context gives the clean results, or this job does: nothing is left half changed and in use. */
static void recover(sweep *at, const request *moments, size_t count)
{
    at->mode = RIG_LIVE;
    size_t stride = stride_for(count, 6000.0 / (double)most(at->launches, 1));
    for (size_t number = 0; number < count; number += stride)
        if (moments[number] != SUBMISSION)
            attempt(at, SHORTAGE, number);
    attempt(at, NO_FAULT, 0);
}

ParameterizedTestParameters(slow_sweeps, of_the_tour)
{
    static size_t jobs[64];
    size_t count = 0;
    for (; TOUR_JOBS[count].name; count++)
        jobs[count] = count;
    return cr_make_param_array(size_t, jobs, count);
}

/* Above the table, all devices are alike. */
ParameterizedTest(size_t *job, slow_sweeps, of_the_tour, .init = make_folder, .fini = remove_folder)
{
    static request moments[MAX_MOMENTS];
    sweep at = {.job = &TOUR_JOBS[*job]};
    rig_open(first_device_name());
    size_t count = survey(&at, moments);
    fail_at_every_moment(&at, moments, count);
    recover(&at, moments, count);
    rig_close();
}
