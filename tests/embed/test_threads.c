/* Nothing here opens a driver before the threads do, so they also race to load it, to compile the
 * kernels and to fill an empty cache. */
#include "job.h"
#include "tests/devices.h"
#include "tests/io/files.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 8, JOBS = 25 };

typedef struct worker {
    segue_context_params params;
    pthread_barrier_t *start;
    int number, right_jobs;
    segue_error error;
} worker;

static void *work(void *argument)
{
    worker *self = argument;
    segue_context *context;
    pthread_barrier_wait(self->start);
    if (segue_context_create(&self->params, &context, &self->error) != SEGUE_OK)
        return NULL;
    for (int job = 0; job < JOBS; job++) {
        double error;
        segue_status status = run_job(context, self->number * JOBS + job, &error);
        self->right_jobs += status == SEGUE_OK && error < JOB_TOLERANCE;
    }
    snprintf(self->error.message, sizeof self->error.message, "%s", segue_context_error(context));
    segue_context_destroy(context);
    return NULL;
}

static void run_threads(const char *device, void *user)
{
    (void)user;
    path cache = path_of("");
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, THREADS);
    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int index = 0; index < THREADS; index++) {
        workers[index] = (worker){
            .params = {.device = device, .cache_folder = cache.text}, &start, .number = index};
        cr_assert_eq(pthread_create(&threads[index], NULL, work, &workers[index]), 0);
    }
    for (int index = 0; index < THREADS; index++) {
        pthread_join(threads[index], NULL);
        cr_expect_eq(workers[index].right_jobs, JOBS, "%s: thread %d got %d right: %s", device,
                     index, workers[index].right_jobs, workers[index].error.message);
    }
    pthread_barrier_destroy(&start);
}

Test(slow_threads, eight_with_a_context_each_get_right_results, .init = make_folder,
     .fini = remove_folder, .timeout = 600)
{
    on_each_device_name(run_threads, NULL);
}
