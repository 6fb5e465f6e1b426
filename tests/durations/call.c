#include "call.h"

#include "../semicrf/random.h"

float *random_floats(size_t count, uint64_t seed)
{
    float *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; ++i)
        values[i] = (float)random_normal(&seed);
    return values;
}

segue_durations upload(segue_context *context, const problem *p)
{
    enum { MOST = SEGUE_SEMICRF_MAX_LABELS };
    float log_mean[MOST], log_shape[MOST];
    int32_t least[MOST], greatest[MOST];
    bool has_least = false, has_greatest = false;
    for (int c = 0; c < p->C; ++c) {
        log_mean[c] = (float)p->labels[c].log_mean;
        log_shape[c] = (float)p->labels[c].log_shape;
        least[c] = p->labels[c].least;
        greatest[c] = p->labels[c].greatest;
        has_least |= least[c] != 0;
        has_greatest |= greatest[c] != 0;
    }
    segue_shape shape = SEGUE_SHAPE(p->C);
    segue_durations durations = {.family = p->family, .without_tail = p->without_tail};
    if (p->family != SEGUE_DURATIONS_UNIFORM)
        durations.log_mean = floats(context, shape, log_mean);
    if (p->family == SEGUE_DURATIONS_NEGATIVE_BINOMIAL)
        durations.log_shape = floats(context, shape, log_shape);
    if (p->table)
        durations.table = floats(context, SEGUE_SHAPE(p->K, p->C), p->table);
    if (has_least)
        durations.least_length = integers(context, shape, least);
    if (has_greatest)
        durations.greatest_length = integers(context, shape, greatest);
    return durations;
}

tables make_tables(segue_context *context, const problem *p, const float *values)
{
    tables made = {.both = floats(context, SEGUE_SHAPE(p->K + 1, p->C), values)};
    require_ok(context, segue_tensor_view(made.both, 0, SEGUE_SHAPE(p->K, p->C), &made.duration));
    require_ok(context,
               segue_tensor_view(made.both, (int64_t)p->K * p->C, SEGUE_SHAPE(p->C), &made.tail));
    return made;
}

float *tabulate(segue_context *context, const problem *p)
{
    segue_durations durations = upload(context, p);
    tables made = make_tables(context, p, NULL);
    require_ok(context, segue_durations_table(context, &durations, made.duration, made.tail));
    return read_floats(context, made.both);
}
