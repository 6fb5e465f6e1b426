#include "paths.h"

#include "../allocate.h"

#include <math.h>

static double add_logs(double first, double second)
{
    const double larger = fmax(first, second);
    return isinf(larger) ? larger : larger + log1p(exp(-fabs(first - second)));
}

static int64_t phase_of(const site *own, const site *next)
{
    const int64_t ahead = own->label == SEGUE_GENE_CODING_MINUS ? next->edge - own->position
                                                                : own->position - own->edge;
    return own->has_frame ? (ahead % 3 + 3) % 3 : 0;
}

/* It must hold each known segment that it overlaps, and no two that touch. */
static bool fits(const site *own, const site *next, knowledge known)
{
    for (int64_t index = 0; index < known.count && own->edge < next->edge; index++) {
        const segue_segment *segment = &known.segments[index];
        if (segment->end <= own->edge || segment->begin >= next->edge)
            continue;
        if (segment->label != own->label || segment->begin < own->edge ||
            segment->end > next->edge ||
            (index > 0 && segment[-1].end == segment->begin && segment->begin > own->edge) ||
            (known.has_phases && segment->phase != phase_of(own, next)))
            return false;
    }
    return true;
}

/* For each site, the paths from it to the end. To be freed. */
static double *look_ahead(const lattice *all, knowledge known, double (*combine)(double, double))
{
    double *ahead = allocate(all->count + 1, sizeof *ahead);
    for (int64_t from = all->count - 1; from >= 0; from--) {
        ahead[from] = -INFINITY;
        for (int64_t to = from + 1; to <= all->count; to++) {
            const double score = arc_of(all, from, to) + ahead[to];
            if (isfinite(score) && fits(&all->sites[from], &all->sites[to], known))
                ahead[from] = combine(ahead[from], score);
        }
    }
    return ahead;
}

static double total_of(const lattice *all, const double *ahead, double (*combine)(double, double))
{
    double total = -INFINITY;
    for (int64_t first = 0; first < all->count; first++)
        total = combine(total, all->initial[first] + ahead[first]);
    return total;
}

double log_weight(const lattice *all, knowledge known)
{
    double *ahead = look_ahead(all, known, add_logs);
    const double total = total_of(all, ahead, add_logs);
    free(ahead);
    return total;
}

double best_score(const lattice *all, knowledge known, int64_t *path)
{
    double *ahead = look_ahead(all, known, fmax);
    const double best = total_of(all, ahead, fmax);
    if (path && isfinite(best)) {
        for (*path = 0; all->initial[*path] + ahead[*path] != best;)
            ++*path;
        for (; *path < all->count; path++)
            for (path[1] = *path + 1;
                 arc_of(all, *path, path[1]) + ahead[path[1]] != ahead[*path] ||
                 !fits(&all->sites[*path], &all->sites[path[1]], known);)
                path[1]++;
    }
    free(ahead);
    return best;
}

double *arc_probabilities(const lattice *all)
{
    const int64_t width = all->count + 1;
    double *ahead = look_ahead(all, (knowledge){0}, add_logs),
           *reached = allocate(width, sizeof *reached),
           *probabilities = allocate(all->count * width, sizeof *probabilities);
    const double total = total_of(all, ahead, add_logs);
    for (int64_t from = 0; from < all->count; from++) {
        reached[from] += exp(all->initial[from] + ahead[from] - total);
        for (int64_t to = from + 1; to < width && reached[from] > 0; to++) {
            probabilities[from * width + to] =
                reached[from] * exp(arc_of(all, from, to) + ahead[to] - ahead[from]);
            reached[to] += probabilities[from * width + to];
        }
    }
    free(ahead);
    free(reached);
    return probabilities;
}

double *label_marginals(const lattice *all, const double *probabilities)
{
    double *marginals = allocate(all->length * all->labels, sizeof *marginals);
    for (int64_t from = 0; from < all->count; from++)
        for (int64_t to = from + 1; to <= all->count; to++) {
            const double probability = probabilities[from * (all->count + 1) + to];
            for (int64_t at = all->sites[from].edge; probability > 0 && at < all->sites[to].edge;
                 at++)
                marginals[at * all->labels + all->sites[from].label] += probability;
        }
    return marginals;
}

/* Only the step in which a segment ends is told apart, unless its frame fixes the position. */
static bool may_be_cut(const lattice *all, const site *own, const site *next)
{
    const int64_t offset = own->has_frame ? (own->position % 3 + 3) % 3 : all->stride - 1;
    return all->sites[0].position + next->step * all->stride + offset >= all->length;
}

double posterior_of(const lattice *all, const double *probabilities, int64_t from, int64_t to)
{
    const site *own = &all->sites[from], *next = &all->sites[to];
    const int64_t first_seen = all->stride == 1;
    const bool lacks_begin = own->position < first_seen, lacks_end = next->position >= all->length;
    double sum = 0;
    for (int64_t first = 0; first < all->count; first++) {
        const site *rival = &all->sites[first];
        if (first != from &&
            !(lacks_begin && rival->position < first_seen && rival->label == own->label &&
              (lacks_end ? !own->has_frame || (rival->position - own->position) % 3 == 0
                         : isfinite(arc_of(all, first, to)))))
            continue;
        for (int64_t last = first + 1; last <= all->count; last++)
            if (lacks_end ? may_be_cut(all, own, &all->sites[last])
                          : all->sites[last].step == next->step)
                sum += probabilities[first * (all->count + 1) + last];
    }
    return sum;
}

double reference_loss(const network *net, const segue_segmenter_record *record)
{
    lattice all = build_lattice(net, record);
    const double loss =
        log_weight(&all, (knowledge){0}) -
        log_weight(&all, (knowledge){record->segments, .count = record->segment_count});
    free_lattice(&all);
    return loss;
}
