/* segue crf sample | nbest */
#include "arrays.h"
#include "job.h"
#include "report.h"
#include "sources.h"

#include <inttypes.h>
#include <segue/alternatives.h>

struct path_segment {
    int32_t path;
    struct segment segment;
};

enum { COLUMNS = sizeof(struct path_segment) / sizeof(int32_t), BUFFERED_ROWS = 4096 };

/* The library gives segmentations by position, which become rows of segments. */
struct listing {
    segue_semicrf_paths paths;
    int32_t *labels, *boundaries;
    struct output *file;
    struct path_segment buffer[BUFFERED_ROWS];
    int64_t buffered;
};

static struct command_option count_option(uint64_t *count, const char *help)
{
    *count = 1;
    return (struct command_option){"count", "N", help, .number = count};
}

static void begin_listing(struct listing *listing, struct job *job, uint64_t count, int64_t most)
{
    if (count < 1 || count > (uint64_t)most)
        fail_usage("--count is %" PRIu64 "; expected 1 to %" PRId64, count, most);
    struct problem *problem = &job->problem;
    segue_shape shape = {problem->rows.rank + 1,
                         {(int64_t)count, problem->rows.size[0], problem->rows.size[1]}};
    segue_semicrf_paths *paths = &listing->paths;
    paths->count = (int64_t)count;
    paths->scores =
        job_add_on_device(job, "score", SEGUE_FLOAT64, SEGUE_SHAPE(paths->count, problem->batch));
    paths->labels = host_scratch(problem, shape, &listing->labels);
    paths->boundaries = host_scratch(problem, shape, &listing->boundaries);
    listing->file = outputs_add(&job->outputs, "segments", SEGUE_INT32, SEGUE_SHAPE(0, COLUMNS));
    listing->buffered = 0;
}

static void flush_rows(struct listing *listing)
{
    int64_t *written = &listing->file->shape.size[0];
    output_write(listing->file, *written * COLUMNS, listing->buffered * COLUMNS, listing->buffer);
    *written += listing->buffered;
    listing->buffered = 0;
}

static void list_sequence(struct listing *listing, const struct problem *problem, int32_t path,
                          int32_t b)
{
    struct sequence sequence = problem->sequences[b];
    int64_t first = path * segue_shape_elements(problem->rows) + sequence.first_row;
    const int32_t *labels = listing->labels + first, *boundaries = listing->boundaries + first;
    /* A segmentation that does not exist has negative labels. */
    for (int32_t begin = 0, end; begin < sequence.length && labels[begin] >= 0; begin = end) {
        for (end = begin + 1; end < sequence.length && !boundaries[end];)
            end++;
        if (listing->buffered == BUFFERED_ROWS)
            flush_rows(listing);
        listing->buffer[listing->buffered++] =
            (struct path_segment){path, {b, begin, end, labels[begin]}};
    }
}

static void list_segments(struct listing *listing, const struct problem *problem)
{
    for (int32_t path = 0; path < listing->paths.count; path++)
        for (int32_t b = 0; b < problem->batch; b++)
            list_sequence(listing, problem, path, b);
    flush_rows(listing);
}

int run_crf_sample(const struct invocation *call)
{
    uint64_t count, seed;
    const struct command_option options[] = {
        count_option(&count, "samples of each sequence (default: 1)"), seed_option(&seed)};
    struct job job;
    job_begin(&job, call, options, COUNT_OF(options));
    segue_tensor *log_z = job_add_totals(&job, "logz");
    struct listing listing;
    int64_t batch = job.problem.batch;
    begin_listing(&listing, &job, count, SEGUE_SEMICRF_MAX_SAMPLES / (batch ? batch : 1));
    job_await(&job, segue_semicrf_sample(job.context, &job.model, seed, log_z, &listing.paths));
    list_segments(&listing, &job.problem);
    return job_finish(&job);
}

int run_crf_nbest(const struct invocation *call)
{
    uint64_t count;
    const struct command_option option =
        count_option(&count, "segmentations of each sequence (default: 1)");
    struct job job;
    job_begin(&job, call, &option, 1);
    struct listing listing;
    begin_listing(&listing, &job, count, SEGUE_SEMICRF_MAX_BEST);
    job_await(&job, segue_semicrf_n_best(job.context, &job.model, &listing.paths));
    list_segments(&listing, &job.problem);
    return job_finish(&job);
}
