#include "priors.h"

#include <math.h>
#include <stdlib.h>

/* Of a label that occurs only in records of its own, as in trials of one activity each, nothing
 * tells what it can meet. So it may meet any other that occurs. */
static void connect_lone_labels(int32_t labels, const segment_targets *targets, float *counts)
{
    bool occurs[SEGUE_SEGMENTER_MAX_LABELS] = {0}, meets[SEGUE_SEGMENTER_MAX_LABELS] = {0};
    for (int64_t index = 0; index < targets->firsts[targets->record_count]; index++)
        occurs[targets->list[index].class_id] = true;
    for (int32_t from = 0; from < labels; from++)
        for (int32_t to = 0; to < labels; to++)
            if (from != to && counts[from * labels + to] > 0)
                meets[from] = meets[to] = true;
    for (int32_t from = 0; from < labels; from++)
        for (int32_t to = 0; to < labels; to++)
            if (from != to && occurs[from] && occurs[to] && !(meets[from] && meets[to]))
                counts[from * labels + to] = 1;
}

/* Transitions that are never seen are forbidden. Labels with an unknown stretch between them may
 * have met there, so they count. */
static segue_status count_junctions(segue_segmenter *model, const segment_targets *targets)
{
    const segment_grammar *grammar = &model->grammar;
    float *scores = calloc(grammar->junctions, sizeof *scores);
    if (!scores)
        return segue_error_no_host_memory(model->error);
    for (int64_t record = 0; record < targets->record_count && !grammar->of_genes; record++)
        for (int64_t index = targets->firsts[record] + 1; index < targets->firsts[record + 1];
             index++) {
            const segment_target *to = &targets->list[index], *from = to - 1;
            if (may_meet(from, to))
                scores[segue_segment_junction(grammar, from->class_id, to->class_id)]++;
        }
    if (!grammar->of_genes)
        connect_lone_labels(grammar->labels, targets, scores);
    for (int32_t from = 0; from < grammar->labels && !grammar->of_genes; from++) {
        float *row = scores + (int64_t)from * grammar->labels, total = 0;
        for (int32_t to = 0; to < grammar->labels; to++)
            total += row[to];
        for (int32_t to = 0; to < grammar->labels; to++)
            row[to] = row[to] > 0 ? logf(row[to] / total) : FORBIDDEN;
    }
    segue_status status = segue_weights_write(model->weights, PRIOR "junctions",
                                              SEGUE_SHAPE(grammar->junctions), scores);
    free(scores);
    return status;
}

static segue_status count_scaling(segue_segmenter *model, const segment_targets *targets)
{
    const int64_t columns = model->config.columns;
    struct moments {
        double count, mean, squares;
    } *moments = calloc(columns, sizeof *moments);
    float *scaling = calloc(2 * columns, sizeof *scaling);
    segue_status status = moments && scaling ? SEGUE_OK : segue_error_no_host_memory(model->error);
    for (int64_t record = 0; record < targets->record_count && moments && scaling; record++) {
        const float *values = targets->records[record].data;
        for (int64_t row = 0; row < targets->records[record].length; row++, values += columns)
            for (int64_t column = 0; column < columns; column++) {
                struct moments *own = &moments[column];
                if (isnan(values[column]))
                    continue;
                const double step = values[column] - own->mean;
                own->mean += step / ++own->count;
                own->squares += step * (values[column] - own->mean);
            }
    }
    for (int64_t column = 0; column < columns && moments && scaling; column++) {
        const struct moments *own = &moments[column];
        scaling[column] = (float)own->mean;
        /* A column that never varied can have taught nothing. */
        scaling[columns + column] =
            own->squares > 0 ? (float)fmin(sqrt(own->count / own->squares), 1e38) : 0;
    }
    if (status == SEGUE_OK)
        status =
            segue_weights_write(model->weights, PRIOR "scaling", SEGUE_SHAPE(2, columns), scaling);
    free(moments);
    free(scaling);
    return status;
}

/* Only the tokens that occur get an embedding. Their ids are exact as floats. */
static segue_status count_tokens(segue_segmenter *model, const segment_targets *targets)
{
    float *ids = calloc(model->config.vocabulary, sizeof *ids);
    if (!ids)
        return segue_error_no_host_memory(model->error);
    ids[0] = 1; /* so that the table is never empty */
    for (int64_t record = 0; record < targets->record_count; record++) {
        const int32_t *tokens = targets->records[record].data;
        for (int64_t cell = 0; cell < targets->records[record].length * model->config.columns;
             cell++)
            if (tokens[cell] >= 0)
                ids[tokens[cell]] = 1;
    }
    int64_t seen = 0;
    for (int64_t id = 0; id < model->config.vocabulary; id++)
        if (ids[id] != 0)
            ids[seen++] = (float)id;
    segue_status status =
        segue_weights_write(model->weights, PRIOR "tokens", SEGUE_SHAPE(seen), ids);
    free(ids);
    return status;
}

segue_status segue_segment_count_priors(segue_segmenter *model, const segment_targets *targets)
{
    SEGUE_TRY(count_junctions(model, targets));
    SEGUE_TRY(segue_segment_count_lengths(model, targets));
    if (reads_dna(&model->config))
        return segue_segment_count_hexamers(model, targets);
    return model->config.input == SEGUE_INPUT_VALUES ? count_scaling(model, targets)
                                                     : count_tokens(model, targets);
}

static segue_status read_prior(segue_segmenter *model, const char *name, int64_t count,
                               float **values)
{
    *values = malloc(count * sizeof **values);
    if (!*values)
        return segue_error_no_host_memory(model->error);
    return segue_weights_read(model->weights, name, *values, count * sizeof **values);
}

static segue_status read_tokens(segue_segmenter *model)
{
    const int64_t vocabulary = model->config.vocabulary;
    segue_shape shape = {0};
    if (!segue_weights_find(model->weights, PRIOR "tokens", &shape) || shape.rank != 1 ||
        shape.size[0] < 1)
        return segue_error_set(model->error, SEGUE_BAD_FILE, PRIOR "tokens is missing or no list");
    model->seen_tokens = shape.size[0];
    model->token_rows = malloc(vocabulary * sizeof *model->token_rows);
    if (!model->token_rows)
        return segue_error_no_host_memory(model->error);
    for (int64_t id = 0; id < vocabulary; id++)
        model->token_rows[id] = -1;
    float *ids;
    segue_status status = read_prior(model, PRIOR "tokens", model->seen_tokens, &ids);
    for (int32_t row = 0; row < model->seen_tokens && ids && status == SEGUE_OK; row++)
        if (ids[row] >= 0 && ids[row] < (float)vocabulary)
            model->token_rows[(int64_t)ids[row]] = row;
        else
            status = segue_error_set(model->error, SEGUE_BAD_FILE,
                                     PRIOR "tokens[%d] is not in the vocabulary", (int)row);
    free(ids);
    return status;
}

segue_status segue_segment_read_priors(segue_segmenter *model)
{
    if (model->config.input == SEGUE_INPUT_VALUES)
        return read_prior(model, PRIOR "scaling", 2 * model->config.columns, &model->scaling);
    return model->config.input == SEGUE_INPUT_TOKENS ? read_tokens(model) : SEGUE_OK;
}

void segue_segment_declare_host_priors(segue_graph *graph, const segue_segmenter *model)
{
    if (model->scaling)
        segue_graph_parameter(graph, PRIOR "scaling", SEGUE_SHAPE(2, model->config.columns),
                              (segue_initial){0});
    if (model->token_rows)
        segue_graph_parameter(graph, PRIOR "tokens", SEGUE_SHAPE(model->seen_tokens),
                              (segue_initial){0});
}
