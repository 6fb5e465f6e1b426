#include "scorer.h"

#include <stdlib.h>

/* Each size of scorer has four times the rows of the one before. */
enum { FEWEST_ROWS = 3072, CPU_SIZE = 2 };
enum { DURATION, TRANSITION, TAIL, INITIAL, FINAL, TABLES };
/* What the arrays are expanded from. */
enum { KEPT_SCORES, KEPT_EDGES, KEPT_ARRAYS };

struct segment_scorer {
    segment_rows rows;
    segue_graph *tables_graph, *encoder, *expanders[SCORE_ARRAYS];
    segue_tensor *tables[TABLES], *scores, *arrays[SCORE_ARRAYS];
    const struct segment_piece *encoded, *expanded[SCORE_ARRAYS]; /* what those tensors hold */
};

typedef struct segment_piece {
    int64_t first, last; /* the rows that it serves */
    int64_t from, to;    /* those that the encoder reads for them */
    int64_t sequence;    /* the first */
    segue_tensor *kept[KEPT_ARRAYS];
} segment_piece;

void segue_segment_destroy_scorer(segment_scorer *scorer)
{
    if (!scorer)
        return;
    segue_graph_destroy(scorer->tables_graph);
    segue_graph_destroy(scorer->encoder);
    for (int array = 0; array < SCORE_ARRAYS; array++) {
        segue_graph_destroy(scorer->expanders[array]);
        segue_tensor_destroy(scorer->arrays[array]);
    }
    for (int table = 0; table < TABLES; table++)
        segue_tensor_destroy(scorer->tables[table]);
    segue_tensor_destroy(scorer->scores);
    segue_segment_destroy_rows(&scorer->rows);
    free(scorer);
}

static segue_status add_output(segue_context *context, segue_graph *graph, segue_value *value,
                               segue_tensor **tensor)
{
    SEGUE_TRY(segue_graph_status(graph));
    SEGUE_TRY(segue_tensor_create(context, SEGUE_FLOAT32, segue_value_shape(value), NULL, tensor));
    return segue_graph_output(graph, value, *tensor);
}

static segue_status build_scorer(const segue_segmenter *model, int64_t rows, segment_scorer *scorer)
{
    segue_context *context = model->context;
    const segue_graph_params params = {.weights = model->weights};
    const int64_t usual_length =
        model->config.whole_ends ? 8 : (int64_t)most(2 * margin_of(model), 8);
    SEGUE_TRY(segue_segment_create_rows(model, rows, rows / usual_length + 1, &scorer->rows));

    SEGUE_TRY(segue_graph_create(context, &params, &scorer->tables_graph));
    const segue_nn_semicrf crf = segue_segment_tables(scorer->tables_graph, model);
    segue_value *const tables[TABLES] = {crf.duration, crf.transition, crf.tail, crf.initial,
                                         crf.final};
    for (int table = 0; table < TABLES; table++)
        SEGUE_TRY(add_output(context, scorer->tables_graph, tables[table], &scorer->tables[table]));

    SEGUE_TRY(segue_graph_create(context, &params, &scorer->encoder));
    SEGUE_TRY(add_output(context, scorer->encoder,
                         segue_segment_encode(scorer->encoder, model, &scorer->rows, 0),
                         &scorer->scores));
    for (int array = 0; array < array_count(model); array++) {
        SEGUE_TRY(segue_graph_create(context, NULL, &scorer->expanders[array]));
        segue_graph *graph = scorer->expanders[array];
        segue_value *expanded =
            segue_segment_expand(graph, model, segue_graph_input(graph, scorer->scores),
                                 segue_graph_input(graph, scorer->rows.tensors[ROWS_EDGES]), array);
        SEGUE_TRY(add_output(context, graph, expanded, &scorer->arrays[array]));
    }
    return SEGUE_OK;
}

/* PAL's results depend on where a long record is cut, so its pieces are alike on all devices. */
static segue_status find_scorer(segment_problem *problem)
{
    segue_segmenter *model = problem->model;
    const int largest = is_on_cpu(model) || model->config.encoder == SEGUE_ENCODER_PAL
                            ? CPU_SIZE
                            : SCORER_SIZES - 1;
    const int64_t most_rows = segue_segment_most_rows(model);
    int size = 0;
    int64_t rows = FEWEST_ROWS;
    for (; size < largest && rows < problem->rows && rows < most_rows; size++)
        rows *= 4;
    rows = (int64_t)least(rows, most_rows);
    if (rows <= 2 * segue_segment_reach(model))
        return segue_error_set(model->error, SEGUE_PAST_LIMIT,
                               "the device can bind only %d positions of this model at once, too "
                               "few for its encoder's reach",
                               (int)rows);
    if (!model->scorers[size]) {
        segment_scorer *scorer = calloc(1, sizeof *scorer);
        if (!scorer)
            return segue_error_no_host_memory(model->error);
        const segue_status status = build_scorer(model, rows, scorer);
        if (status != SEGUE_OK) {
            segue_segment_destroy_scorer(scorer);
            return status;
        }
        model->scorers[size] = scorer;
    }
    problem->scorer = model->scorers[size];
    return SEGUE_OK;
}

static int64_t end_row(const segment_problem *problem, int64_t sequence)
{
    return sequence + 1 < problem->count ? problem->sequences[sequence + 1].row : problem->rows;
}

/* Counts them, and writes them if there is a list. Only a sequence that fits no piece is cut, and
 * then from its own beginning, so that its scores do not depend on the others. */
static void list_pieces(segment_problem *problem)
{
    const segment_rows *rows = &problem->scorer->rows;
    const int64_t reach = segue_segment_reach(problem->model);
    problem->piece_count = 0;
    for (int64_t row = 0, sequence = 0; row < problem->rows; problem->piece_count++) {
        segment_piece piece = {row, row, row > problem->sequences[sequence].row ? row - reach : row,
                               .sequence = sequence};
        piece.from =
            (int64_t)most(piece.from > 0 ? piece.from : 0, problem->sequences[sequence].row);
        while (sequence < problem->count && sequence - piece.sequence < rows->most_sequences &&
               end_row(problem, sequence) <= piece.from + rows->capacity)
            piece.last = piece.to = end_row(problem, sequence++);
        if (sequence == piece.sequence) {
            piece.to = piece.from + rows->capacity;
            piece.last = piece.to - reach;
        }
        if (problem->pieces)
            problem->pieces[problem->piece_count] = piece;
        row = piece.last;
    }
}

static segue_status run_encoder(const segment_problem *problem, const segment_piece *piece)
{
    segment_rows *rows = &problem->scorer->rows;
    for (int64_t index = piece->sequence, row = piece->from; row < piece->to; index++) {
        const segment_sequence *sequence = &problem->sequences[index];
        const int64_t end = (int64_t)least(end_row(problem, index), piece->to);
        segment_stretch stretch = sequence->stretch;
        stretch.begin += row - sequence->row;
        stretch.end = stretch.begin + end - row;
        segue_segment_add_stretch(rows, stretch, (segment_noise){0});
        row = end;
    }
    SEGUE_TRY(segue_segment_send_rows(rows));
    return segue_graph_run(problem->scorer->encoder);
}

/* The scan passes over a long record several times, and the encoder runs once for the pieces that
 * there is room to keep. */
static void encode(segue_work *work, const segment_problem *problem, segment_piece *piece)
{
    segment_scorer *scorer = problem->scorer;
    if (scorer->encoded == piece)
        return;
    scorer->encoded = piece;
    const bool was_kept = piece->kept[KEPT_SCORES];
    if (!was_kept)
        work->status = run_encoder(problem, piece);
    const segue_tensor *own[KEPT_ARRAYS] = {scorer->scores, scorer->rows.tensors[ROWS_EDGES]};
    for (int array = 0; array < KEPT_ARRAYS && piece - problem->pieces < problem->kept_count;
         array++) {
        if (!was_kept && work->status == SEGUE_OK)
            work->status =
                segue_tensor_create(work->context, segue_tensor_dtype(own[array]),
                                    segue_tensor_shape(own[array]), NULL, &piece->kept[array]);
        const segue_span kept = segue_tensor_span(piece->kept[array]),
                         used = segue_tensor_span(own[array]);
        segue_work_copy(work, was_kept ? used : kept, was_kept ? kept : used);
    }
}

static void compute(segue_work *work, void *user, int64_t first, segue_span to)
{
    const segment_source *source = user;
    const segment_problem *problem = source->problem;
    segment_scorer *scorer = problem->scorer;
    const int64_t row_bytes = 4 * (int64_t)problem->model->grammar.classes,
                  first_row = 4 * first / row_bytes,
                  last_row = first_row + (int64_t)to.bytes / row_bytes;
    segment_piece *piece = problem->pieces;
    while (piece->last <= first_row)
        piece++;
    for (int64_t row = first_row; row < last_row && work->status == SEGUE_OK; row = piece++->last) {
        if (scorer->expanded[source->array] != piece) {
            encode(work, problem, piece);
            if (work->status == SEGUE_OK)
                work->status = segue_graph_run(scorer->expanders[source->array]);
            scorer->expanded[source->array] = piece;
        }
        const uint64_t bytes = (least(piece->last, last_row) - row) * row_bytes;
        segue_work_copy(work, segue_span_slice(to, (row - first_row) * row_bytes, bytes),
                        segue_span_slice(segue_tensor_span(scorer->arrays[source->array]),
                                         (row - piece->from) * row_bytes, bytes));
    }
}

static segue_status create_lengths(segment_problem *problem)
{
    int32_t *lengths = malloc(problem->count * sizeof *lengths);
    if (!lengths)
        return segue_error_no_host_memory(problem->model->error);
    for (int64_t index = 0; index < problem->count; index++) {
        lengths[index] = (int32_t)steps_of(problem, index);
        problem->crf.max_length = (int64_t)most(problem->crf.max_length, lengths[index]);
    }
    segue_status status =
        segue_tensor_create(problem->model->context, SEGUE_INT32, SEGUE_SHAPE(problem->count),
                            lengths, &problem->lengths);
    problem->crf.lengths = problem->lengths;
    free(lengths);
    return status;
}

/* A CPU's memory is the host's, and its scan gains nothing from large windows. */
static void share_memory(segment_problem *problem)
{
    const segue_segmenter *model = problem->model;
    const segment_scorer *scorer = problem->scorer;
    const uint64_t quarter = segue_context_device(model->context)->limits.memory_bytes / 4;
    const uint64_t piece_bytes =
        segue_tensor_bytes(scorer->scores) + segue_tensor_bytes(scorer->rows.tensors[ROWS_EDGES]);
    if (problem->piece_count > 1)
        problem->kept_count =
            (int64_t)(least(quarter, is_on_cpu(model) ? 1024 * MEBIBYTE : quarter) / piece_bytes);
    /* Left to itself in a small memory, the scan would take what the pieces need later. */
    if (!is_on_cpu(model) || quarter < 512 * MEBIBYTE)
        problem->crf.options.working_bytes = least(quarter, 6144 * MEBIBYTE);
}

segue_status segue_segment_open_problem(segment_problem *problem)
{
    const segue_segmenter *model = problem->model;
    SEGUE_TRY(find_scorer(problem));
    segment_scorer *scorer = problem->scorer;
    scorer->encoded = NULL;
    list_pieces(problem);
    problem->pieces = calloc(most(problem->piece_count, 1), sizeof *problem->pieces);
    if (!problem->pieces)
        return segue_error_no_host_memory(model->error);
    list_pieces(problem);
    for (int array = 0; array < array_count(model); array++) {
        scorer->expanded[array] = NULL;
        problem->sources[array] = (segment_source){problem, array};
        SEGUE_TRY(segue_tensor_create_computed(
            model->context,
            SEGUE_SHAPE(problem->rows / model->grammar.stride, model->grammar.states), compute,
            &problem->sources[array], &problem->arrays[array]));
    }
    problem->crf = (segue_semicrf){
        .emission = problem->arrays[EMISSIONS],
        .start = problem->arrays[STARTS],
        .end = problem->arrays[ENDS],
        .duration = scorer->tables[DURATION],
        .transition = scorer->tables[TRANSITION],
        .tail = scorer->tables[TAIL],
        .initial = scorer->tables[INITIAL],
        .final = scorer->tables[FINAL],
        .centre = model->config.centre,
    };
    share_memory(problem);
    SEGUE_TRY(create_lengths(problem));
    return segue_graph_run(scorer->tables_graph);
}

void segue_segment_close_problem(segment_problem *problem)
{
    for (int64_t index = 0; problem->pieces && index < problem->piece_count; index++)
        for (int array = 0; array < KEPT_ARRAYS; array++)
            segue_tensor_destroy(problem->pieces[index].kept[array]);
    free(problem->pieces);
    for (int array = 0; array < SCORE_ARRAYS; array++)
        segue_tensor_destroy(problem->arrays[array]);
    segue_tensor_destroy(problem->lengths);
}
