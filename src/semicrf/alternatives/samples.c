/* Given the mirrored messages, a sample is a walk that takes each option with its probability. */
#include "crf_sample.kernel.h"
#include "src/semicrf/model.h"
#include "walks.h"

static void launch_samples(const crf_walk_launch *launch)
{
    crf_problem *problem = launch->walks->problem;
    const uint64_t *seed = launch->walks->user;
    launch_crf_sample(&problem->work, launch->grid,
                      &(crf_sample_launch){
                          CRF_WALK(launch, problem),
                          .first_sample = launch->first_walker,
                          .seed_low = (uint32_t)*seed,
                          .seed_high = (uint32_t)(*seed >> 32),
                      });
}

static void draw_samples(crf_problem *problem, uint64_t seed, const segue_semicrf_paths *outputs)
{
    uint32_t count = outputs->count;
    crf_walks walks = {.problem = problem,
                       .outputs = outputs,
                       .walkers = count,
                       .record_words = WALK_WORDS,
                       .launch = launch_samples,
                       .user = &seed};
    segue_crf_load(problem, NULL, BITS_PER_NAT);
    segue_crf_walks_begin(&walks, KEEP_MESSAGES | CRF_MIRRORED_ONLY);
    while (segue_crf_scan_next(&walks.scan))
        segue_crf_walk_window(&walks, count, count, 0);

    uint64_t step = segue_crf_bound_walkers(&walks);
    for (uint64_t first = 0; first < count; first += step)
        segue_crf_write_records(problem, segue_crf_walk_records(&walks, first, step), WALK_WORDS,
                                outputs->scores, first * problem->sequences);
}

segue_status segue_semicrf_sample(segue_context *context, const segue_semicrf *model, uint64_t seed,
                                  segue_tensor *log_z, const segue_semicrf_paths *samples)
{
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    crf_problem problem;
    segue_crf_begin(&problem, context, model);
    segue_crf_check_totals(&problem, log_z, "log_z");
    int64_t count = segue_crf_check_paths(&problem, samples, "samples", SEGUE_SEMICRF_MAX_SAMPLES);
    segue_check_size(&problem.work, count * problem.sequences, "count * B, the number of samples,",
                     SEGUE_SEMICRF_MAX_SAMPLES);
    if (samples && crf_ok(&problem)) {
        draw_samples(&problem, seed, samples);
        segue_crf_write_scan_totals(&problem, MIRRORED, log_z);
    }
    return segue_work_end(&problem.work);
}
