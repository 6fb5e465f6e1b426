#include "inputs.h"

#include "centring.h"
#include "crf_constrain.kernel.h"

static segue_span copy_for(crf_problem *problem, segue_span *copy, crf_window window,
                           uint32_t row_words)
{
    uint64_t row_bytes = UINT64_C(4) * row_words;
    if (!copy->bytes)
        *copy = segue_work_scratch(&problem->work, segue_crf_held_rows(problem) * row_bytes,
                                   "a copy of the scores");
    return segue_span_slice(*copy, 0, (window.last - window.first) * row_bytes);
}

/* `launch` comes with the scores and where they go. */
static void constrain(crf_problem *problem, crf_window window,
                      const segue_semicrf_constraints *constraints, crf_constrain_launch launch)
{
    static const char *const problems[] = {"is not below C, the number of labels"};
    uint32_t site =
        segue_work_watch(&problem->work, "labels", segue_crf_position_shape(problem), problems, 1);
    crf_window ahead = {window.first, least(window.last + UINT64_C(1), problem->rows)};
    crf_pieces pieces = segue_crf_pieces(problem, window, 4096 / problem->labels);
    while (segue_crf_next_pieces(problem, &pieces, MAX_GROUPS))
        launch_crf_constrain(
            &problem->work, segue_crf_piece_grid(problem, &pieces, 1, 3 * crf_row_bytes(problem)),
            &(crf_constrain_launch){
                CRF_PIECES(problem, pieces),
                .scores = launch.scores,
                .known_labels = segue_crf_read_rows(problem, constraints->labels, window),
                .allowed = segue_crf_read_rows(problem, constraints->allowed, window),
                .boundaries = segue_crf_read_rows(problem, constraints->boundaries, ahead),
                .constrained = launch.constrained,
                .labels = problem->labels,
                .are_starts = launch.are_starts,
                .has_scores = launch.scores.bytes > 0,
                .has_labels = constraints->labels != NULL,
                .has_allowed = constraints->allowed != NULL,
                .has_boundaries = constraints->boundaries != NULL,
                .breaks_at = launch.breaks_at,
                .adds_breaks = launch.adds_breaks,
                .stream_part = problem->stream_part,
                .site = site,
            });
}

crf_inputs segue_crf_inputs(crf_problem *problem, crf_window window)
{
    const segue_semicrf *given = &problem->given;
    uint32_t labels = problem->labels, copy_words = labels + problem->has_breaks;
    if (given->centre)
        segue_crf_find_means(problem);
    crf_inputs inputs = {
        .first_row = window.first,
        .emission = segue_crf_read_rows(problem, given->emission, window),
        .start = segue_crf_read_rows(problem, given->start, window),
        .end = segue_crf_read_rows(problem, given->end, window),
    };
    if (given->centre) {
        inputs.emission = copy_for(problem, &problem->emission_copy, window, copy_words);
        segue_crf_centre_emissions(problem, window, inputs.emission);
    }

    const segue_semicrf_constraints *sets[] = {&given->constraints, problem->known};
    for (size_t i = 0; i < COUNT_OF(sets); ++i) {
        if (!crf_constrains(sets[i]))
            continue;
        crf_constrain_launch emissions = {
            .scores = inputs.emission,
            .constrained = copy_for(problem, &problem->emission_copy, window, copy_words),
            .breaks_at = sets[i]->boundaries ? (window.last - window.first) * labels : 0,
            .adds_breaks = inputs.breaks_at != 0,
        };
        constrain(problem, window, sets[i], emissions);
        inputs.emission = emissions.constrained;
        if (sets[i]->boundaries) {
            segue_span start = copy_for(problem, &problem->start_copy, window, labels);
            constrain(problem, window, sets[i],
                      (crf_constrain_launch){
                          .scores = inputs.start, .constrained = start, .are_starts = true});
            inputs.start = start;
            inputs.breaks_at = emissions.breaks_at;
        }
    }
    return inputs;
}
