/* Sums over whole segments, where the library ages open ones. With e the position after a segment:
 *
 *   entry(s,n,c)  = start[s,c] + LSE over p of (closed[s,p] + transition[n-1,p,c]), or initial[c]
 *   body(e,n,c)   = entry(e-n,n,c) + the sum of emission[e-n ... e-1, c]
 *   lasting[e,c]  = LSE(body(e,K,c), lasting[e-1,c] + tail[c] + emission[e-1,c])
 *   closed[e,c]   = end[e-1,c] + LSE over n of (duration[n-1,c] + (n < K ? body : lasting))
 *
 * Gradients are the reverse-mode derivative of these lines: each LSE hands its probability to its
 * terms in proportion to their weight. Memory is a few T x C arrays. */
#include "reference.h"
#include "terms.h"

typedef struct scan {
    const problem *p;
    int64_t length;
    int64_t first; /* the sequence's first element in the arrays by position */
    bool maximise;
    double *emission;          /* [length, C], centred, less a shift for each position */
    double *entered;           /* [length, C]: entry(), for a C x C transition */
    double *lasting, *closed;  /* [length + 1, C] */
    double *by_age, *by_label; /* the terms of the LSE at hand */
    double **gradients;
} scan;

static double score_at(const problem *p, enum array array, int64_t index)
{
    if (!p->scores[array])
        return array == TAIL ? -INFINITY : 0;
    float score = p->scores[array][index];
    return forbids(score) ? -INFINITY : score;
}

/* The mean of `values` (or of the emissions, if NULL) where the label's emission is allowed. */
static double mean_where_allowed(const problem *p, int64_t sequence, int64_t label,
                                 const double *values)
{
    double sum = 0;
    int64_t count = 0;
    for (int64_t t = 0; t < p->lengths[sequence]; t++) {
        int64_t i = element_at(p, sequence, t, label);
        if (!forbids(p->scores[EMISSION][i])) {
            sum += values ? values[i] : p->scores[EMISSION][i];
            count++;
        }
    }
    return count ? sum / (double)count : 0;
}

/* What centring takes from each label's emissions. The caller frees it. */
static double *centres_of(const problem *p, int64_t sequence)
{
    double *centres = allocate(p->C, sizeof *centres);
    if (p->features & CENTRED)
        for (int64_t c = 0; c < p->C; c++)
            centres[c] = mean_where_allowed(p, sequence, c, NULL);
    return centres;
}

static void differentiate_centring(const problem *p, int64_t sequence, double *gradient)
{
    for (int64_t c = 0; c < p->C; c++) {
        double mean = mean_where_allowed(p, sequence, c, gradient);
        for (int64_t t = 0; t < p->lengths[sequence]; t++) {
            int64_t i = element_at(p, sequence, t, c);
            if (!forbids(p->scores[EMISSION][i]))
                gradient[i] -= mean;
        }
    }
}

/* The fraction of `total` that `term` makes up; 0 below e^-60, which also covers two -inf. */
static double share(double term, double total)
{
    return term - total > -60 ? exp(term - total) : 0;
}

static double largest_of(const double *terms, int64_t count)
{
    double largest = -INFINITY;
    for (int64_t i = 0; i < count; i++)
        largest = terms[i] > largest ? terms[i] : largest;
    return largest;
}

static double combine(const scan *s, const double *terms, int64_t count)
{
    double largest = largest_of(terms, count);
    if (s->maximise || isinf(largest))
        return largest;
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += share(terms[i], largest);
    return largest + log(sum);
}

/* All the ways to reach a segment that begins after position 0. Leaves them in by_label. */
static double arrivals(const scan *s, int64_t begin, int64_t row, int64_t label)
{
    const problem *p = s->p;
    for (int64_t previous = 0; previous < p->C; previous++)
        s->by_label[previous] = s->closed[begin * p->C + previous] +
                                score_at(p, TRANSITION, transition_at(p, row, previous, label));
    return combine(s, s->by_label, p->C);
}

static double entry(const scan *s, int64_t begin, int64_t row, int64_t label)
{
    double reached = begin ? arrivals(s, begin, row, label) : score_at(s->p, INITIAL, label);
    return reached + score_at(s->p, START, s->first + begin * s->p->C + label);
}

/* Leaves body(end, n, label) in by_age[n-1], and returns how many there are. */
static int64_t bodies(const scan *s, int64_t end, int64_t label)
{
    const problem *p = s->p;
    int64_t count = end < p->K ? end : p->K;
    double emitted = 0;
    for (int64_t row = 0; row < count; row++) {
        int64_t begin = end - 1 - row;
        emitted += s->emission[begin * p->C + label];
        s->by_age[row] = emitted + (p->features & BY_DURATION ? entry(s, begin, row, label)
                                                              : s->entered[begin * p->C + label]);
    }
    return count;
}

static double prolonged(const scan *s, int64_t end, int64_t label)
{
    int64_t last = (end - 1) * s->p->C + label;
    return s->lasting[last] + score_at(s->p, TAIL, label) + s->emission[last];
}

static void close_segments(const scan *s, int64_t end, int64_t label)
{
    const problem *p = s->p;
    int64_t here = end * p->C + label;
    int64_t count = bodies(s, end, label);
    s->lasting[here] = -INFINITY;
    if (count == p->K) {
        double ways[] = {s->by_age[count - 1], prolonged(s, end, label)};
        s->by_age[count - 1] = s->lasting[here] = combine(s, ways, 2);
    }
    for (int64_t row = 0; row < count; row++)
        s->by_age[row] += score_at(p, DURATION, row * p->C + label);
    s->closed[here] = combine(s, s->by_age, count) + score_at(p, END, s->first + here - p->C);
}

/* Taking one amount from all of a position's emissions changes nothing but the total. Doing so
 * keeps the messages near 0, where even float64 needs them after 10^7 large scores. */
static double shift_position(const scan *s, int64_t end)
{
    int64_t C = s->p->C;
    double shift = largest_of(s->closed + end * C, C);
    if (isinf(shift))
        return 0;
    for (int64_t i = end * C; i < (end + 1) * C; i++) {
        s->emission[i - C] -= shift;
        s->lasting[i] -= shift;
        s->closed[i] -= shift;
    }
    return shift;
}

/* All the ways to end the sequence. Leaves them in by_label. */
static double endings(const scan *s)
{
    for (int64_t c = 0; c < s->p->C; c++)
        s->by_label[c] = s->closed[s->length * s->p->C + c] + score_at(s->p, FINAL, c);
    return combine(s, s->by_label, s->p->C);
}

static double scan_forward(const scan *s)
{
    const problem *p = s->p;
    double shifts = 0;
    for (int64_t c = 0; c < p->C; c++)
        s->lasting[c] = -INFINITY;
    for (int64_t t = 0; t < s->length; t++) {
        for (int64_t c = 0; c < p->C; c++) {
            if (!(p->features & BY_DURATION))
                s->entered[t * p->C + c] = entry(s, t, 0, c);
            close_segments(s, t + 1, c);
        }
        shifts += shift_position(s, t + 1);
    }
    return shifts + endings(s);
}

static void differentiate_entry(const scan *s, int64_t begin, int64_t row, int64_t label,
                                double mass)
{
    const problem *p = s->p;
    if (begin == 0) {
        s->gradients[INITIAL][label] += mass;
        return;
    }
    double total = arrivals(s, begin, row, label);
    for (int64_t previous = 0; previous < p->C; previous++) {
        double part = mass * share(s->by_label[previous], total);
        s->gradients[TRANSITION][transition_at(p, row, previous, label)] += part;
        s->gradients[END][s->first + (begin - 1) * p->C + previous] += part;
    }
}

/* `lasting_mass` comes in as the mass of lasting[end] from later positions, and leaves as that of
 * lasting[end-1]. */
static void differentiate_closing(const scan *s, int64_t end, int64_t label, double *lasting_mass)
{
    const problem *p = s->p;
    int64_t here = end * p->C + label;
    int64_t last = s->first + here - p->C;
    double total = s->closed[here] - score_at(p, END, last);
    double covering = 0;
    for (int64_t row = bodies(s, end, label) - 1; row >= 0; row--) {
        double body = row == p->K - 1 ? s->lasting[here] : s->by_age[row];
        double mass = s->gradients[END][last] *
                      share(body + score_at(p, DURATION, row * p->C + label), total);
        s->gradients[DURATION][row * p->C + label] += mass;
        if (row == p->K - 1) {
            mass += *lasting_mass;
            *lasting_mass = mass * share(prolonged(s, end, label), body);
            s->gradients[TAIL][label] += *lasting_mass;
            s->gradients[EMISSION][last] += *lasting_mass;
            mass *= share(s->by_age[row], body);
        }
        covering += mass;
        s->gradients[EMISSION][last - row * p->C] += covering;
        s->gradients[START][last - row * p->C] += mass;
        if (p->features & BY_DURATION)
            differentiate_entry(s, end - 1 - row, row, label, mass);
    }
}

/* The gradients of `start` and `end` double as the adjoints of entry() and closed. */
static void scan_backward(const scan *s, double weight)
{
    const problem *p = s->p;
    double total = endings(s);
    for (int64_t c = 0; c < p->C; c++) {
        double mass = weight * share(s->by_label[c], total);
        s->gradients[FINAL][c] += mass;
        s->gradients[END][s->first + (s->length - 1) * p->C + c] = mass;
    }
    double *lasting_mass = allocate(p->C, sizeof *lasting_mass);
    for (int64_t t = s->length - 1; t >= 0; t--) {
        for (int64_t c = 0; c < p->C; c++) {
            differentiate_closing(s, t + 1, c, &lasting_mass[c]);
            if (!(p->features & BY_DURATION))
                differentiate_entry(s, t, 0, c, s->gradients[START][s->first + t * p->C + c]);
        }
    }
    free(lasting_mass);
}

/* Returns log Z or the best score, and adds to `gradients` unless that is NULL. */
static double scan_sequence(const problem *p, int64_t sequence, bool maximise, double **gradients)
{
    int64_t length = p->lengths[sequence];
    if (length == 0)
        return 0;
    scan s = {
        .p = p,
        .length = length,
        .first = element_at(p, sequence, 0, 0),
        .maximise = maximise,
        .emission = allocate(length * p->C, sizeof(double)),
        .entered = allocate(length * p->C, sizeof(double)),
        .lasting = allocate((length + 1) * p->C, sizeof(double)),
        .closed = allocate((length + 1) * p->C, sizeof(double)),
        .by_age = allocate(p->K, sizeof(double)),
        .by_label = allocate(p->C, sizeof(double)),
        .gradients = gradients,
    };
    double *centres = centres_of(p, sequence);
    for (int64_t i = 0; i < length * p->C; i++)
        s.emission[i] = score_at(p, EMISSION, s.first + i) - centres[i % p->C];

    double total = scan_forward(&s);
    if (gradients && isfinite(total))
        scan_backward(&s, p->weights[sequence]);

    double *owned[] = {centres, s.emission, s.entered, s.lasting, s.closed, s.by_age, s.by_label};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    return total;
}

typedef struct score_sum {
    const problem *p;
    double *centres;
    double total;
} score_sum;

static void add_term(void *user, enum array array, int64_t index, int64_t times)
{
    score_sum *sum = user;
    sum->total += (double)times * score_at(sum->p, array, index);
    if (array == EMISSION)
        sum->total -= sum->centres[index % sum->p->C];
}

double reference_score(const problem *p, segmentation path, int64_t sequence)
{
    score_sum sum = {.p = p, .centres = centres_of(p, sequence)};
    visit_terms(p, path, sequence, add_term, &sum);
    free(sum.centres);
    return sum.total;
}

typedef struct weighted_gradients {
    double **gradients;
    double weight;
} weighted_gradients;

static void subtract_term(void *user, enum array array, int64_t index, int64_t times)
{
    weighted_gradients *target = user;
    target->gradients[array][index] -= target->weight * (double)times;
}

static double loss_of(const problem *p, int64_t sequence, double **gradients)
{
    double score = reference_score(p, p->given, sequence);
    if (isinf(score))
        return INFINITY;
    double log_z = scan_sequence(p, sequence, false, gradients);
    weighted_gradients target = {gradients, p->weights[sequence]};
    visit_terms(p, p->given, sequence, subtract_term, &target);
    return log_z - score;
}

results reference_run(const problem *p, enum op op)
{
    results r = {.totals = allocate(p->B, sizeof(double))};
    double **gradients = has_gradients(op) ? r.gradients : NULL;
    for (int array = 0; gradients && array < ARRAYS; array++)
        gradients[array] = allocate(array_elements(p, array), sizeof(double));

    for (int64_t b = 0; b < p->B; b++) {
        if (op == SCORE)
            r.totals[b] = reference_score(p, p->given, b);
        else if (op == LOSS)
            r.totals[b] = loss_of(p, b, gradients);
        else
            r.totals[b] = scan_sequence(p, b, op == DECODE, gradients);
        if (gradients && p->features & CENTRED)
            differentiate_centring(p, b, gradients[EMISSION]);
    }
    return r;
}
