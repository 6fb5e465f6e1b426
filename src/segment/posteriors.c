/* A segment that a record's end cuts stands for all the hidden ones that reach into the margin
 * there, so its posterior is the sum of theirs. They are listed only as the scan asks for them. If
 * both ends are cut they are K * K, and a scan that is constrained to them is far cheaper. */
#include "prediction.h"

#include <math.h>
#include <segue/uncertainty.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STATES = 18 /* of one label */, MOST_QUERIES = 1 << 30 /* in a call */ };

typedef struct query_family {
    int64_t first; /* among the queries of a call, or the steps of a constrained scan */
    float *posterior;
    hidden_segment least; /* with the first of the begins and of the ends */
    int32_t begins, ends, state_count;
    uint8_t states[MOST_STATES];
} query_family;

typedef struct query_list {
    query_family *families;
    int64_t count, queries;
} query_list;

static int64_t size_of(const query_family *family)
{
    return (int64_t)family->begins * family->ends * family->state_count;
}

/* Of a gene's segment that began in the margin, neither the site nor an intron's offset is seen. */
static bool is_alike(const segment_grammar *grammar, int32_t state, int32_t decoded,
                     const hidden_segment *next)
{
    if (class_of(grammar, state)->label != class_of(grammar, decoded)->label)
        return false;
    if (next)
        return segue_segment_junction(grammar, state, next->state) >= 0;
    return !class_of(grammar, state)->whole_steps ||
           offset_of(grammar, state) == offset_of(grammar, decoded);
}

static query_family family_of(const segment_problem *problem, const segment_path *path,
                              int64_t index)
{
    const segment_grammar *grammar = &problem->model->grammar;
    const hidden_segment *hidden = &path->hidden[index],
                         *next = index + 1 < path->count && hidden[1].sequence == hidden->sequence
                                     ? hidden + 1
                                     : NULL;
    const segment_stretch *stretch = &problem->sequences[hidden->sequence].stretch;
    const int32_t steps = (int32_t)steps_of(problem, hidden->sequence),
                  margin = (int32_t)(-stretch->begin / grammar->stride),
                  cut_begins = margin + (grammar->stride == 1);
    query_family family = {
        .posterior = &path->visible[index].posterior, .least = *hidden, .begins = 1, .ends = 1};
    if (!next ||
        position_of(problem, next->sequence, next->begin, next->state) >= stretch->scored_end) {
        const int32_t last_offset = class_of(grammar, hidden->state)->whole_steps
                                        ? offset_of(grammar, hidden->state)
                                        : grammar->stride - 1;
        const int64_t steps_within =
            (stretch->scored_end - last_offset + grammar->stride - 1) / grammar->stride;
        family.least.end = (int32_t)most(margin + steps_within, hidden->begin + 1);
        family.ends = steps - family.least.end + 1;
        next = NULL;
    }
    if (hidden->begin >= cut_begins) {
        family.states[family.state_count++] = (uint8_t)hidden->state;
        return family;
    }
    family.least.begin = 0;
    family.begins = cut_begins;
    for (int32_t state = 0; state < grammar->states; state++)
        if (is_alike(grammar, state, hidden->state, next))
            family.states[family.state_count++] = (uint8_t)state;
    return family;
}

static const query_family *find_family(const query_list *list, int64_t query)
{
    int64_t low = 0, high = list->count - 1;
    while (low < high) {
        const int64_t middle = (low + high + 1) / 2;
        if (list->families[middle].first <= query)
            low = middle;
        else
            high = middle - 1;
    }
    return &list->families[low];
}

static segue_status read_queries(void *user, int64_t first, int64_t count, void *to,
                                 segue_error *error)
{
    (void)error;
    const query_family *family = find_family(user, first / 4);
    hidden_segment *query = to, *const end = query + count / 4;
    for (int64_t skipped = first / 4 - family->first; query < end; family++, skipped = 0) {
        const int64_t each = (int64_t)family->begins * family->ends;
        int32_t state = (int32_t)(skipped / each), begin = (int32_t)(skipped % each / family->ends),
                later = (int32_t)(skipped % family->ends);
        for (; state < family->state_count; state++, begin = 0)
            for (; begin < family->begins && query < end; begin++, later = 0)
                for (; later < family->ends && query < end; later++)
                    *query++ = (hidden_segment){family->least.sequence, family->least.begin + begin,
                                                family->least.end + later, family->states[state]};
    }
    return SEGUE_OK;
}

static segue_status add_answers(void *user, int64_t first, int64_t count, const void *from,
                                segue_error *error)
{
    (void)error;
    const float *answers = from;
    const query_family *family = find_family(user, first);
    for (int64_t index = 0; index < count; family++) {
        double sum = *family->posterior;
        for (const int64_t end = (int64_t)least(family->first + size_of(family) - first, count);
             index < end; index++)
            sum += answers[index];
        *family->posterior = (float)fmin(sum, 1);
    }
    return SEGUE_OK;
}

static segue_status ask(const segment_problem *problem, query_list *list)
{
    segue_context *context = problem->model->context;
    const segue_host_store store = {read_queries, add_answers, list};
    segue_tensor *queries = NULL, *answers = NULL;
    segue_status status = segue_tensor_create_hosted(
        context, SEGUE_INT32, SEGUE_SHAPE(list->queries, 4), store, &queries);
    if (status == SEGUE_OK)
        status = segue_tensor_create_hosted(context, SEGUE_FLOAT32, SEGUE_SHAPE(list->queries),
                                            store, &answers);
    if (status == SEGUE_OK)
        status = segue_semicrf_posteriors(context, &problem->crf, queries, NULL, answers);
    segue_tensor_destroy(queries);
    segue_tensor_destroy(answers);
    list->count = list->queries = 0;
    return status == SEGUE_OK ? segue_wait(context) : status;
}

/* The steps of a constrained scan. */
typedef struct constrained_steps {
    const query_list *list;
    int32_t states;
} constrained_steps;

static segue_status read_allowed(void *user, int64_t first, int64_t count, void *to,
                                 segue_error *error)
{
    (void)error;
    const constrained_steps *steps = user;
    int32_t *allowed = to;
    for (int64_t index = 0; index < count;) {
        const int64_t step = (first + index) / steps->states;
        const query_family *family = find_family(steps->list, step);
        const int64_t own = step - family->first;
        const bool is_free = own < family->begins - 1 || own >= family->least.end;
        for (int64_t state = (first + index) % steps->states;
             state < steps->states && index < count; state++)
            allowed[index++] = is_free || memchr(family->states, (int)state, family->state_count);
    }
    return SEGUE_OK;
}

static segue_status read_boundaries(void *user, int64_t first, int64_t count, void *to,
                                    segue_error *error)
{
    (void)error;
    for (int64_t index = 0; index < count; index++) {
        const query_family *family = find_family(user, first + index);
        const int64_t own = first + index - family->first;
        ((int32_t *)to)[index] = own >= family->begins && own < family->least.end ? -1 : 0;
    }
    return SEGUE_OK;
}

/* The problem has a sequence for each family. */
static segue_status find_losses(const segment_problem *problem, query_list *list, double *losses)
{
    segue_context *context = problem->model->context;
    const segue_shape cells = segue_tensor_shape(problem->crf.emission);
    constrained_steps steps = {list, problem->model->grammar.states};
    segue_tensor *allowed = NULL, *boundaries = NULL, *loss = NULL;
    segue_status status = segue_tensor_create_hosted(
        context, SEGUE_INT32, cells, (segue_host_store){read_allowed, .user = &steps}, &allowed);
    if (status == SEGUE_OK)
        status = segue_tensor_create_hosted(context, SEGUE_INT32, SEGUE_SHAPE(cells.size[0]),
                                            (segue_host_store){read_boundaries, .user = list},
                                            &boundaries);
    if (status == SEGUE_OK)
        status = segue_tensor_create(context, SEGUE_FLOAT64, SEGUE_SHAPE(list->count), NULL, &loss);
    if (status == SEGUE_OK)
        status = segue_semicrf_partial_loss(
            context, &problem->crf,
            &(segue_semicrf_constraints){.allowed = allowed, .boundaries = boundaries}, NULL, loss,
            NULL);
    if (status == SEGUE_OK)
        status = segue_tensor_read(loss, losses, list->count * sizeof *losses);
    segue_tensor_destroy(allowed);
    segue_tensor_destroy(boundaries);
    segue_tensor_destroy(loss);
    return status;
}

static segue_status constrain(const segment_problem *whole, query_list *list)
{
    segment_sequence *sequences = malloc(list->count * sizeof *sequences);
    double *losses = calloc(list->count, sizeof *losses);
    segment_problem problem = {whole->model, sequences, .count = list->count};
    for (int64_t index = 0; index < list->count && sequences; index++) {
        query_family *family = &list->families[index];
        sequences[index] = whole->sequences[family->least.sequence];
        sequences[index].row = problem.rows;
        family->first = problem.rows / whole->model->grammar.stride;
        problem.rows += sequences[index].stretch.end - sequences[index].stretch.begin;
    }
    segue_status status = sequences && losses ? segue_segment_open_problem(&problem)
                                              : segue_error_no_host_memory(whole->model->error);
    if (status == SEGUE_OK)
        status = find_losses(&problem, list, losses);
    for (int64_t index = 0; index < list->count && losses; index++)
        *list->families[index].posterior = (float)fmin(exp(-losses[index]), 1);
    segue_segment_close_problem(&problem);
    free(sequences);
    free(losses);
    return status;
}

segue_status segue_segment_add_posteriors(const segment_problem *problem, segment_path *path)
{
    query_list list = {.families = malloc((path->count + problem->count) * sizeof *list.families)};
    if (!list.families)
        return segue_error_no_host_memory(problem->model->error);
    query_list cut_twice = {.families = list.families + path->count};
    segue_status status = SEGUE_OK;
    for (int64_t index = 0; index < path->count && status == SEGUE_OK; index++) {
        const segue_segment *visible = &path->visible[index];
        if (visible->begin >= visible->end ||
            (problem->model->grammar.of_genes && visible->label == SEGUE_GENE_NONE))
            continue;
        query_family family = family_of(problem, path, index);
        if (family.begins > 1 && family.ends > 1) {
            cut_twice.families[cut_twice.count++] = family;
            continue;
        }
        family.first = list.queries;
        list.families[list.count++] = family;
        list.queries += size_of(&family);
        if (list.queries > MOST_QUERIES)
            status = ask(problem, &list);
    }
    if (status == SEGUE_OK && list.count > 0)
        status = ask(problem, &list);
    if (status == SEGUE_OK && cut_twice.count > 0)
        status = constrain(problem, &cut_twice);
    free(list.families);
    return status;
}
