/* Totals and probabilities from a stream's weights, in float64 on the host. */
#include "internal.h"
#include "src/core/error.h"

#include <inttypes.h>
#include <math.h>

static double log_add(double a, double b)
{
    double top = fmax(a, b);
    return top == -INFINITY ? top : top + log1p(exp(-fabs(a - b)));
}

/* In nats, without the offset. */
static double weight_of(const segue_stream *stream, stream_scan scan, uint32_t label,
                        uint32_t hypothesis)
{
    return segue_stream_weight(&stream->state.weights[scan], stream->sizes, label, hypothesis) /
           segue_stream_unit(scan);
}

static double offset_of(const segue_stream *stream, stream_scan scan)
{
    return stream->state.weights[scan].offset / segue_stream_unit(scan);
}

static double weight_if_ended(const segue_stream *stream, stream_scan scan, uint32_t label)
{
    return weight_of(stream, scan, label, closed_hypothesis(stream->sizes)) +
           stream->tables.scores[TABLE_FINAL][label];
}

uint32_t segue_stream_best_label(const segue_stream *stream)
{
    uint32_t best = 0;
    for (uint32_t label = 1; label < stream->sizes.labels; ++label)
        if (weight_if_ended(stream, MAXIMA, label) > weight_if_ended(stream, MAXIMA, best))
            best = label;
    return best;
}

segue_status segue_stream_read(const segue_stream *stream, segue_stream_reading *reading)
{
    if (!stream)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_stream_require(stream->context, reading, "reading"));
    *reading = (segue_stream_reading){
        .length = stream->state.length,
        .labels = stream->sizes.labels,
        .dead = stream->tree.nodes[stream->tree.root].holders == 0,
    };
    if (reading->length == 0)
        return SEGUE_OK;
    double total = -INFINITY;
    for (uint32_t label = 0; label < stream->sizes.labels; ++label)
        total = log_add(total, weight_if_ended(stream, SUMS, label));
    reading->log_z = offset_of(stream, SUMS) + total;
    reading->best_score = offset_of(stream, MAXIMA) +
                          weight_if_ended(stream, MAXIMA, segue_stream_best_label(stream));
    return SEGUE_OK;
}

/* A label's open segments, over all the lengths that they can still have: the total is
 * exp(in_table) + exp(in_tail) * (1 + exp(tail) + exp(2 tail) + ...). */
typedef struct outlook {
    double in_table, in_tail;
    /* Of those that end K positions from here, which compares labels whose sums diverge alike. */
    double far_ahead;
} outlook;

static outlook outlook_of(const segue_stream *stream, uint32_t label)
{
    stream_sizes sizes = stream->sizes;
    double long_ones = weight_of(stream, SUMS, label, long_hypothesis(sizes));
    outlook sum = {-INFINITY, long_ones, long_ones};
    if (sizes.by_duration) {
        for (uint32_t i = 0; i < sizes.durations; ++i)
            sum.in_table = log_add(sum.in_table, weight_of(stream, SUMS, label, i));
        return sum;
    }
    const float *duration = stream->tables.scores[TABLE_DURATION] + label;
    double tail = stream->tables.scores[TABLE_TAIL][label];
    double last = duration[(sizes.durations - 1) * sizes.labels], lengths_left = -INFINITY;
    sum.far_ahead += sizes.durations * tail;
    for (uint32_t i = sizes.durations; i-- > 0;) {
        double open = weight_of(stream, SUMS, label, i);
        lengths_left = log_add(lengths_left, duration[i * sizes.labels]);
        sum.in_table = log_add(sum.in_table, open + lengths_left);
        sum.in_tail = log_add(sum.in_tail, open + last + tail);
        sum.far_ahead = log_add(sum.far_ahead, open + last + (i + 1) * tail);
    }
    return sum;
}

/* Where sums diverge, the labels with the highest tail share everything, as they do in the limit of
 * allowing longer and longer segments. */
static void weigh_filtered(const segue_stream *stream, double *weights)
{
    const float *tails = stream->tables.scores[TABLE_TAIL];
    float highest = -INFINITY;
    for (uint32_t label = 0; label < stream->sizes.labels; ++label) {
        outlook sum = outlook_of(stream, label);
        if (tails[label] < 0) {
            weights[label] = log_add(sum.in_table, sum.in_tail - log(-expm1((double)tails[label])));
        } else {
            weights[label] = sum.in_table;
            if (sum.far_ahead != -INFINITY)
                highest = fmaxf(highest, tails[label]);
        }
    }
    for (uint32_t label = 0; label < stream->sizes.labels && highest >= 0; ++label)
        weights[label] = tails[label] == highest ? outlook_of(stream, label).far_ahead : -INFINITY;
}

static void normalise(const double *weights, size_t labels, float *probabilities)
{
    double total = -INFINITY;
    for (size_t label = 0; label < labels; ++label)
        total = log_add(total, weights[label]);
    for (size_t label = 0; label < labels; ++label)
        probabilities[label] = total == -INFINITY ? 0 : (float)exp(weights[label] - total);
}

segue_status segue_stream_probabilities(const segue_stream *stream, size_t labels, float *if_ended,
                                        float *filtered)
{
    if (!stream)
        return SEGUE_BAD_ARGUMENT;
    if (labels != stream->sizes.labels) {
        segue_work work = segue_work_begin(stream->context);
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT, "labels is %zu; expected %" PRIu32, labels,
                        stream->sizes.labels);
        return segue_work_end(&work);
    }
    double weights[SEGUE_SEMICRF_MAX_LABELS];
    if (if_ended) {
        for (uint32_t label = 0; label < labels; ++label)
            weights[label] = weight_if_ended(stream, SUMS, label);
        normalise(weights, labels, if_ended);
    }
    if (filtered) {
        weigh_filtered(stream, weights);
        normalise(weights, labels, filtered);
    }
    return SEGUE_OK;
}
