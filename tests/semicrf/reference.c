/* Sums over whole segments, where the library ages open ones. With e the position after a segment:
 *
 *   entry(s,n,c)  = start[s,c] + LSE over p of (closed[s,p] + transition[n-1,p,c]), or initial[c]
 *   body(e,n,c)   = entry(e-n,n,c) + the sum of emission[e-n ... e-1, c]
 *   lasting[e,c]  = LSE(body(e,K,c), lasting[e-1,c] + tail[c] + emission[e-1,c])
 *   closed[e,c]   = end[e-1,c] + LSE over n of (duration[n-1,c] + (n < K ? body : lasting))
 *
 * Gradients are the reverse-mode derivative of these lines: each LSE hands its probability to its
 * terms in proportion to their weight. The entropy is that of these choices, by the chain rule,
 * so nothing cancels in it. Memory is a few T x C arrays. */
#include "reference.h"
#include "terms.h"

/* What a scan computes besides its total. */
typedef struct request {
    bool maximise;
    constraints known;  /* that apply besides the model's own */
    double **gradients; /* added to, times the weight */
    double weight;
    double *entropy, *posteriors; /* these need gradients, with a weight of 1 */
} request;

typedef struct scan {
    const problem *p;
    request asked;
    int64_t length;
    int64_t first;                   /* the sequence's first element in the arrays by position */
    bool *must_start, *cannot_start; /* [length] */
    double *emission;                /* [length, C], centred, less a shift for each position */
    double *entered;                 /* [length, C]: entry(), for a C x C transition */
    double *lasting, *closed;        /* [length + 1, C] */
    double *by_age, *by_label;       /* the terms of the LSE at hand */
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
    if (s->asked.maximise || isinf(largest))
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
    if (s->cannot_start[begin])
        return -INFINITY;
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
        if (s->must_start[begin])
            emitted = -INFINITY;
    }
    return count;
}

static double prolonged(const scan *s, int64_t end, int64_t label)
{
    if (s->must_start[end - 1])
        return -INFINITY;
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

/* The part of an LSE's mass that goes to one of its terms. */
static double hand_out(const scan *s, double mass, double term, double total)
{
    double part = mass * share(term, total);
    if (s->asked.entropy && part > 0)
        *s->asked.entropy += part * (total - term);
    return part;
}

static void differentiate_entry(const scan *s, int64_t begin, int64_t row, int64_t label,
                                double mass)
{
    const problem *p = s->p;
    if (begin == 0) {
        s->asked.gradients[INITIAL][label] += mass;
        return;
    }
    double total = arrivals(s, begin, row, label);
    for (int64_t previous = 0; previous < p->C; previous++) {
        double part = hand_out(s, mass, s->by_label[previous], total);
        s->asked.gradients[TRANSITION][transition_at(p, row, previous, label)] += part;
        s->asked.gradients[END][s->first + (begin - 1) * p->C + previous] += part;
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
        double mass = hand_out(s, s->asked.gradients[END][last],
                               body + score_at(p, DURATION, row * p->C + label), total);
        s->asked.gradients[DURATION][row * p->C + label] += mass;
        if (row == p->K - 1) {
            mass += *lasting_mass;
            *lasting_mass = hand_out(s, mass, prolonged(s, end, label), body);
            s->asked.gradients[TAIL][label] += *lasting_mass;
            s->asked.gradients[EMISSION][last] += *lasting_mass;
            mass = hand_out(s, mass, s->by_age[row], body);
        }
        covering += mass;
        s->asked.gradients[EMISSION][last - row * p->C] += covering;
        s->asked.gradients[START][last - row * p->C] += mass;
        if (p->features & BY_DURATION)
            differentiate_entry(s, end - 1 - row, row, label, mass);
    }
}

/* The gradients of `start` and `end` double as the adjoints of entry() and closed. */
static void scan_backward(const scan *s)
{
    const problem *p = s->p;
    double total = endings(s);
    for (int64_t c = 0; c < p->C; c++) {
        double mass = hand_out(s, s->asked.weight, s->by_label[c], total);
        s->asked.gradients[FINAL][c] += mass;
        s->asked.gradients[END][s->first + (s->length - 1) * p->C + c] = mass;
    }
    double *lasting_mass = allocate(p->C, sizeof *lasting_mass);
    for (int64_t t = s->length - 1; t >= 0; t--) {
        for (int64_t c = 0; c < p->C; c++) {
            differentiate_closing(s, t + 1, c, &lasting_mass[c]);
            if (!(p->features & BY_DURATION))
                differentiate_entry(s, t, 0, c, s->asked.gradients[START][s->first + t * p->C + c]);
        }
    }
    free(lasting_mass);
}

/* The chance that a segment of its label ends where it does, times its share of those. */
static double posterior_of(const scan *s, listed_segment segment)
{
    const problem *p = s->p;
    int64_t beyond_table = segment.end - segment.begin - p->K, label = segment.label;
    int64_t row = p->K - 1 + (beyond_table < 0 ? beyond_table : 0);
    int64_t here = segment.end * p->C + label, last = s->first + here - p->C;
    double score = entry(s, segment.begin, row, label) + score_at(p, DURATION, row * p->C + label) +
                   score_at(p, END, last);
    if (beyond_table > 0)
        score += (double)beyond_table * score_at(p, TAIL, label);
    for (int64_t t = segment.begin; t < segment.end; t++)
        score += t > segment.begin && s->must_start[t] ? -INFINITY : s->emission[t * p->C + label];
    return s->asked.gradients[END][last] * share(score, s->closed[here]);
}

static void constrain(const scan *s, constraints c)
{
    const problem *p = s->p;
    for (int64_t t = 0, row = s->first / p->C; t < s->length; t++, row++) {
        for (int64_t label = 0; label < p->C; label++)
            if (!admits_label(p, c, row, label))
                s->emission[t * p->C + label] = -INFINITY;
        if (c.boundaries && t > 0) {
            s->must_start[t] |= c.boundaries[row] > 0;
            s->cannot_start[t] |= c.boundaries[row] < 0;
        }
    }
}

/* Returns log Z or the best score. */
static double scan_sequence(const problem *p, int64_t sequence, request asked)
{
    int64_t length = p->lengths[sequence];
    if (length == 0)
        return 0;
    scan s = {
        .p = p,
        .length = length,
        .first = element_at(p, sequence, 0, 0),
        .asked = asked,
        .must_start = allocate(length, sizeof(bool)),
        .cannot_start = allocate(length, sizeof(bool)),
        .emission = allocate(length * p->C, sizeof(double)),
        .entered = allocate(length * p->C, sizeof(double)),
        .lasting = allocate((length + 1) * p->C, sizeof(double)),
        .closed = allocate((length + 1) * p->C, sizeof(double)),
        .by_age = allocate(p->K, sizeof(double)),
        .by_label = allocate(p->C, sizeof(double)),
    };
    double *centres = centres_of(p, sequence);
    for (int64_t i = 0; i < length * p->C; i++)
        s.emission[i] = score_at(p, EMISSION, s.first + i) - centres[i % p->C];
    constrain(&s, p->rules);
    constrain(&s, asked.known);

    double total = scan_forward(&s);
    if (asked.gradients && isfinite(total))
        scan_backward(&s);
    for (int64_t i = 0; asked.posteriors && i < p->query_count; i++)
        if (p->queries[i].sequence == sequence)
            asked.posteriors[i] = posterior_of(&s, p->queries[i]);

    void *owned[] = {centres,   s.must_start, s.cannot_start, s.emission, s.entered,
                     s.lasting, s.closed,     s.by_age,       s.by_label};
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
    return fits(p, p->rules, path, sequence) ? sum.total : -INFINITY;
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
    double log_z = scan_sequence(p, sequence,
                                 (request){.gradients = gradients, .weight = p->weights[sequence]});
    weighted_gradients target = {gradients, p->weights[sequence]};
    visit_terms(p, p->given, sequence, subtract_term, &target);
    return log_z - score;
}

/* A backward scan needs arrays by position of its own, so the constrained one gets `fitting`. */
static double partial_loss_of(const problem *p, int64_t sequence, double **gradients,
                              double **fitting)
{
    double weight = p->weights[sequence];
    double log_fitting = scan_sequence(
        p, sequence, (request){.known = p->known, .gradients = fitting, .weight = -weight});
    if (isinf(log_fitting))
        return INFINITY;
    return scan_sequence(p, sequence, (request){.gradients = gradients, .weight = weight}) -
           log_fitting;
}

static double uncertainty_of(const problem *p, int64_t sequence, double **gradients, results *r)
{
    double log_z = scan_sequence(
        p, sequence,
        (request){.gradients = gradients, .weight = 1, .entropy = r->entropy + sequence});
    double *boundaries = r->boundaries + p->first_row[sequence], segments = 0;
    for (int64_t i = 0; i < p->lengths[sequence] * p->C; i++) {
        double probability = gradients[START][element_at(p, sequence, 0, 0) + i];
        boundaries[i / p->C] += probability;
        segments += probability;
    }
    for (int64_t t = 0; t < p->lengths[sequence]; t++)
        if (boundaries[t] > 0)
            r->boundary_entropy[sequence] -=
                boundaries[t] / segments * log(boundaries[t] / segments);
    if (isinf(log_z))
        r->entropy[sequence] = r->boundary_entropy[sequence] = -INFINITY;
    return log_z;
}

static void allocate_gradients(const problem *p, results *r)
{
    for (int array = 0; array < ARRAYS; array++)
        r->gradients[array] = allocate(array_elements(p, array), sizeof(double));
}

static double total_of(const problem *p, enum op op, int64_t sequence, results *r, double **spare)
{
    switch (op) {
    case MARGINALS:
        return scan_sequence(p, sequence,
                             (request){.gradients = r->gradients, .weight = p->weights[sequence]});
    case SCORE:
        return reference_score(p, p->given, sequence);
    case LOSS:
        return loss_of(p, sequence, r->gradients);
    case PARTIAL_LOSS:
        return partial_loss_of(p, sequence, r->gradients, spare);
    case ENTROPY:
        return uncertainty_of(p, sequence, spare, r);
    case POSTERIORS:
        return scan_sequence(
            p, sequence, (request){.gradients = spare, .weight = 1, .posteriors = r->posteriors});
    default:
        return scan_sequence(p, sequence, (request){.maximise = op == DECODE});
    }
}

results reference_run(const problem *p, enum op op)
{
    results r = {.totals = allocate(p->B, sizeof(double))}, spare = {0};
    if (has_gradients(op))
        allocate_gradients(p, &r);
    if (op == PARTIAL_LOSS || op == ENTROPY || op == POSTERIORS)
        allocate_gradients(p, &spare);
    if (op == ENTROPY) {
        r.entropy = allocate(p->B, sizeof(double));
        r.boundaries = allocate(p->rows, sizeof(double));
        r.boundary_entropy = allocate(p->B, sizeof(double));
    }
    if (op == POSTERIORS)
        r.posteriors = allocate(p->query_rows, sizeof(double));

    for (int64_t b = 0; b < p->B; b++)
        r.totals[b] = total_of(p, op, b, &r, spare.gradients);
    for (int array = 0; op == PARTIAL_LOSS && array < ARRAYS; array++)
        for (int64_t i = 0, count = array_elements(p, array); i < count; i++)
            r.gradients[array][i] += spare.gradients[array][i];
    for (int64_t b = 0; has_gradients(op) && p->features & CENTRED && b < p->B; b++)
        differentiate_centring(p, b, r.gradients[EMISSION]);
    results_free(&spare);
    return r;
}
