#include "paths.h"

#include "enumerate.h"
#include "reference.h"

#include <string.h>

static void *poisoned(int64_t words)
{
    int32_t *memory = allocate(words, sizeof *memory);
    for (int64_t i = 0; i < words; i++)
        memory[i] = POISON;
    return memory;
}

static segue_tensor *output_of(segue_context *context, segue_dtype dtype, segue_shape shape,
                               const void *data)
{
    segue_tensor *tensor = NULL;
    if (data)
        require_ok(context, segue_tensor_create(context, dtype, shape, data, &tensor));
    return tensor;
}

static segue_tensor *output_by_position(segue_context *context, segue_shape shape, int32_t *words,
                                        host_array *store)
{
    if (!store)
        return output_of(context, SEGUE_INT32, shape, words);
    segue_tensor *tensor = NULL;
    *store = (host_array){.words = words, .count = segue_shape_elements(shape)};
    require_ok(context, segue_tensor_create_hosted(context, SEGUE_INT32, shape,
                                                   host_array_store(store, true), &tensor));
    return tensor;
}

path_call prepare_paths(segue_context *context, const problem *p, path_request request)
{
    int64_t n = request.count;
    path_set got = {
        .count = n,
        .scores = poisoned(2 * n * p->B),
        .log_z = request.best ? NULL : poisoned(2 * p->B),
        .all = {poisoned(n * p->rows), poisoned(n * p->rows)},
    };
    segue_shape shape = p->features & PACKED ? SEGUE_SHAPE(n, p->rows) : SEGUE_SHAPE(n, p->B, p->T);
    call_options options = {.working_bytes = request.working_bytes,
                            .hosted = request.hosted ? BY_POSITION_BITS : 0};
    path_call c = {.context = context,
                   .request = request,
                   .inputs = call_prepare(context, p, LOGZ, options),
                   .stores = request.hosted ? allocate(2, sizeof(host_array)) : NULL,
                   .got = got};
    c.model = call_model(&c.inputs);
    c.outputs = (segue_semicrf_paths){
        .count = n,
        .scores = output_of(context, SEGUE_FLOAT64, SEGUE_SHAPE(n, p->B), got.scores),
        .labels = output_by_position(context, shape, got.all.labels, c.stores),
        .boundaries =
            output_by_position(context, shape, got.all.boundaries, c.stores ? c.stores + 1 : NULL),
    };
    c.log_z = output_of(context, SEGUE_FLOAT64, SEGUE_SHAPE(p->B), got.log_z);
    return c;
}

segue_status queue_paths(const path_call *c)
{
    if (c->request.best)
        return segue_semicrf_n_best(c->context, &c->model, &c->outputs);
    return segue_semicrf_sample(c->context, &c->model, c->request.seed, c->log_z, &c->outputs);
}

static void read_into(const path_call *c, const segue_tensor *tensor, void *to)
{
    if (tensor)
        require_ok(c->context, segue_tensor_read(tensor, to, segue_tensor_bytes(tensor)));
}

path_set finish_paths(path_call *c)
{
    read_into(c, c->outputs.scores, c->got.scores);
    read_into(c, c->log_z, c->got.log_z);
    if (!c->request.hosted) {
        read_into(c, c->outputs.labels, c->got.all.labels);
        read_into(c, c->outputs.boundaries, c->got.all.boundaries);
    }
    call_free(&c->inputs);
    free(c->stores);
    return c->got;
}

void discard_paths(path_call *c)
{
    path_set set = finish_paths(c);
    path_set_free(&set);
}

path_set run_paths(segue_context *context, const problem *p, path_request request)
{
    path_call c = prepare_paths(context, p, request);
    require_ok(context, queue_paths(&c));
    return finish_paths(&c);
}

void path_set_free(path_set *set)
{
    free(set->scores);
    free(set->log_z);
    free(set->all.labels);
    free(set->all.boundaries);
}

segmentation path_in(const path_set *set, const problem *p, int64_t index)
{
    return (segmentation){set->all.labels + index * p->rows, set->all.boundaries + index * p->rows};
}

bool same_path(const problem *p, int64_t sequence, segmentation first, segmentation second)
{
    int64_t row = p->first_row[sequence];
    size_t bytes = (size_t)p->lengths[sequence] * sizeof(int32_t);
    return memcmp(first.labels + row, second.labels + row, bytes) == 0 &&
           memcmp(first.boundaries + row, second.boundaries + row, bytes) == 0;
}

/* Of the rows up to the next sequence, the first `length` are a path and the others are blank. */
static bool is_well_formed(const problem *p, segmentation path, int64_t sequence, int64_t length)
{
    int64_t first = p->first_row[sequence];
    int64_t last = sequence + 1 < p->B ? p->first_row[sequence + 1] : p->rows;
    for (int64_t row = first; row < last; row++) {
        int32_t label = path.labels[row], starts = path.boundaries[row];
        bool goes_on = starts == 0 && row > first && label == path.labels[row - 1];
        if (row - first < length ? label < 0 || label >= p->C || (starts != 1 && !goes_on)
                                 : label != -1 || starts != 0)
            return false;
    }
    return true;
}

void expect_valid_paths(segue_context *context, const problem *p, const path_set *set)
{
    for (int64_t i = 0; i < set->count * p->B; i++) {
        int64_t b = i % p->B;
        segmentation path = path_in(set, p, i / p->B);
        double score = set->scores[i];
        bool exists = score != -INFINITY;
        if (!is_well_formed(p, path, b, exists ? p->lengths[b] : 0))
            cr_assert_fail("%s: path %d of sequence %d is malformed", device_id(context),
                           (int)(i / p->B), (int)b);
        double expected = exists ? reference_score(p, path, b) : score;
        if (exists && !(fabs(score - expected) <= total_tolerance(p, b, score)))
            cr_assert_fail("%s: path %d of sequence %d scores %.9g, not %.9g", device_id(context),
                           (int)(i / p->B), (int)b, expected, score);
    }
}

int64_t differing_rows(const problem *p, const path_set *set, const path_set *longer)
{
    int64_t count = 0;
    for (int64_t i = 0; i < set->count * p->rows; i++)
        count += set->all.labels[i] != longer->all.labels[i] ||
                 set->all.boundaries[i] != longer->all.boundaries[i];
    return count;
}

enumeration enumerate_paths(const problem *p, int64_t sequence)
{
    enumeration all = {.count = 1};
    for (int64_t t = 0; t < p->lengths[sequence]; t++)
        all.count *= p->C + (t > 0);
    all.scores = allocate(all.count, sizeof *all.scores);
    segmentation path = {allocate(p->rows, sizeof(int32_t)), allocate(p->rows, sizeof(int32_t))};
    for (int64_t code = 0; spell_path(p, sequence, code, path); code++)
        all.scores[code] = reference_score(p, path, sequence);
    free(path.labels);
    free(path.boundaries);
    return all;
}

int64_t path_code(const problem *p, segmentation path, int64_t sequence)
{
    int64_t code = 0, first = p->first_row[sequence];
    for (int64_t row = first + p->lengths[sequence] - 1; row >= first; row--)
        code = code * (p->C + (row > first)) + (path.boundaries[row] ? path.labels[row] : p->C);
    return code;
}

problem enumerable_batch(int64_t K, int64_t C, unsigned features, uint64_t seed)
{
    problem p = PROBLEM(.B = 5, .T = 8, .K = K, .C = C, .features = features, .seed = seed,
                        .lengths = (int32_t[]){8, 0, 1, 7, 4});
    fill_position(&p, EMISSION, 4, 2, -INFINITY);
    return p;
}

void check_enumerable_batches(segue_context *context, int64_t K, int64_t C, batch_check *check)
{
    static const unsigned kinds[] = {ALL_ARRAYS, ALL_ARRAYS | FORBIDDING | CENTRED | PACKED,
                                     ALL_ARRAYS | BY_DURATION | PACKED, EVERYTHING};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (uint64_t seed = 0; seed < 2; seed++) {
            problem p = enumerable_batch(K, C, kinds[i] | (seed ? CONSTRAINED : 0), 2 * i + seed);
            check(context, &p);
            problem_free(&p);
        }
    }
}

problem periodic_problem(int64_t T)
{
    problem p = PROBLEM(.B = 1, .T = T, SMALL_TABLES, .features = ALL_ARRAYS);
    fill_scores(&p, DURATION, -INFINITY);
    fill_scores(&p, TRANSITION, -INFINITY);
    for (int64_t c = 0; c < p.C; c++) {
        p.scores[DURATION][p.C + c] = 0;
        p.scores[TRANSITION][transition_at(&p, 0, c, (c + 1) % p.C)] = 0;
    }
    return p;
}
