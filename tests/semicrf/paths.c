#include "paths.h"

#include "reference.h"

#include <string.h>

static segue_status read_words(void *user, int64_t first, int64_t count, void *to,
                               segue_error *error)
{
    (void)error;
    memcpy(to, (int32_t *)user + first, (size_t)count * 4);
    return SEGUE_OK;
}

static segue_status write_words(void *user, int64_t first, int64_t count, const void *from,
                                segue_error *error)
{
    (void)error;
    memcpy((int32_t *)user + first, from, (size_t)count * 4);
    return SEGUE_OK;
}

static segue_tensor *tensor_of(segue_context *context, segue_dtype dtype, segue_shape shape,
                               void *data, bool hosted)
{
    segue_tensor *tensor = NULL;
    segue_host_store store = {read_words, write_words, data};
    if (data)
        require_ok(context, hosted
                                ? segue_tensor_create_hosted(context, dtype, shape, store, &tensor)
                                : segue_tensor_create(context, dtype, shape, data, &tensor));
    return tensor;
}

static void *poisoned(int64_t words)
{
    int32_t *memory = allocate(words, sizeof *memory);
    for (int64_t i = 0; i < words; i++)
        memory[i] = POISON;
    return memory;
}

static segue_semicrf upload_model(segue_context *context, const problem *p, path_request request)
{
    segue_tensor *t[ARRAYS];
    for (int array = 0; array < ARRAYS; array++)
        t[array] = tensor_of(context, SEGUE_FLOAT32, array_shape(p, array), p->scores[array],
                             request.hosted && array == EMISSION);
    segue_shape shape = position_shape(p);
    return (segue_semicrf){
        .emission = t[EMISSION],
        .duration = t[DURATION],
        .transition = t[TRANSITION],
        .tail = t[TAIL],
        .start = t[START],
        .end = t[END],
        .initial = t[INITIAL],
        .final = t[FINAL],
        .lengths = tensor_of(context, SEGUE_INT32, SEGUE_SHAPE(p->B),
                             p->features & (RAGGED | PACKED) ? p->lengths : NULL, false),
        .centre = (p->features & CENTRED) != 0,
        .constraints.labels = tensor_of(context, SEGUE_INT32, shape, request.known.labels, false),
        .constraints.boundaries =
            tensor_of(context, SEGUE_INT32, shape, request.known.boundaries, false),
        .options = request.options,
    };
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
    return (path_call){
        .context = context,
        .request = request,
        .model = upload_model(context, p, request),
        .outputs = {n, tensor_of(context, SEGUE_FLOAT64, SEGUE_SHAPE(n, p->B), got.scores, false),
                    tensor_of(context, SEGUE_INT32, shape, got.all.labels, request.hosted),
                    tensor_of(context, SEGUE_INT32, shape, got.all.boundaries, request.hosted)},
        .log_z = tensor_of(context, SEGUE_FLOAT64, SEGUE_SHAPE(p->B), got.log_z, false),
        .got = got,
    };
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

path_set download_paths(const path_call *c)
{
    read_into(c, c->outputs.scores, c->got.scores);
    read_into(c, c->log_z, c->got.log_z);
    if (!c->request.hosted) {
        read_into(c, c->outputs.labels, c->got.all.labels);
        read_into(c, c->outputs.boundaries, c->got.all.boundaries);
    }
    return c->got;
}

path_set run_paths(segue_context *context, const problem *p, path_request request)
{
    path_call c = prepare_paths(context, p, request);
    require_ok(context, queue_paths(&c));
    return download_paths(&c);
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

/* False if the code is not that of a path which fits the constraints. */
static bool spell_out(const problem *p, int64_t sequence, int64_t code, segmentation known,
                      segmentation path)
{
    for (int64_t t = 0; t < p->lengths[sequence]; t++, code /= p->C + 1) {
        int64_t row = p->first_row[sequence] + t, digit = code % (p->C + 1);
        bool starts = digit < p->C;
        if (t == 0 && !starts)
            return false;
        path.boundaries[row] = starts;
        path.labels[row] = starts ? (int32_t)digit : path.labels[row - 1];
        if (known.labels && known.labels[row] >= 0 && known.labels[row] != path.labels[row])
            return false;
        if (known.boundaries && t > 0 && known.boundaries[row] == (starts ? -1 : 1))
            return false;
    }
    return true;
}

enumeration enumerate_paths(const problem *p, int64_t sequence, segmentation known)
{
    enumeration all = {.count = 1};
    for (int64_t t = 0; t < p->lengths[sequence]; t++)
        all.count *= p->C + 1;
    all.scores = allocate(all.count, sizeof *all.scores);
    segmentation path = {allocate(p->rows, sizeof(int32_t)), allocate(p->rows, sizeof(int32_t))};
    for (int64_t code = 0; code < all.count; code++)
        all.scores[code] = spell_out(p, sequence, code, known, path)
                               ? reference_score(p, path, sequence)
                               : -INFINITY;
    free(path.labels);
    free(path.boundaries);
    return all;
}

int64_t path_code(const problem *p, segmentation path, int64_t sequence)
{
    int64_t code = 0, first = p->first_row[sequence];
    for (int64_t row = first + p->lengths[sequence] - 1; row >= first; row--)
        code = code * (p->C + 1) + (path.boundaries[row] ? path.labels[row] : p->C);
    return code;
}

problem enumerable_batch(int64_t K, int64_t C, unsigned features, uint64_t seed)
{
    problem p = PROBLEM(.B = 5, .T = 8, .K = K, .C = C, .features = features, .seed = seed,
                        .lengths = (int32_t[]){8, 0, 1, 7, 4});
    fill_position(&p, EMISSION, 4, 2, -INFINITY);
    return p;
}

/* A label, a forced boundary and a forbidden one, which leave room for a tail on either side. */
static segmentation make_constraints(const problem *p)
{
    segmentation known = {allocate(p->rows, sizeof(int32_t)), allocate(p->rows, sizeof(int32_t))};
    for (int64_t row = 0; row < p->rows; row++)
        known.labels[row] = -1;
    known.labels[p->first_row[0] + 3] = (int32_t)p->C - 1;
    known.boundaries[p->first_row[0] + 7] = known.boundaries[p->first_row[3] + 1] = 1;
    known.boundaries[p->first_row[0] + 2] = known.boundaries[p->first_row[3] + 5] = -1;
    return known;
}

void check_enumerable_batches(segue_context *context, int64_t K, int64_t C, batch_check *check)
{
    static const unsigned kinds[] = {ALL_ARRAYS, ALL_ARRAYS | FORBIDDING | CENTRED | PACKED,
                                     ALL_ARRAYS | BY_DURATION | PACKED, EVERYTHING};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        problem p = enumerable_batch(K, C, kinds[i], i);
        segmentation known = make_constraints(&p);
        check(context, &p, (segmentation){0});
        check(context, &p, known);
        free(known.labels);
        free(known.boundaries);
        problem_free(&p);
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
