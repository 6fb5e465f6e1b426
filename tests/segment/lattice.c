#include "lattice.h"

#include "../allocate.h"
#include "gene_rules.h"

#include <math.h>
#include <string.h>

/* The columns of a strand's scores, and the entries of the tables of genes. */
enum { CODON, INTRON, START, STOP, DONOR, ACCEPTOR, STRAND_COLUMNS };
enum { BETWEEN_GENES, IN_INTRON, FIRST_PART, LATER_PART };
enum { OPENS, CLOSES, AT_ACCEPTOR, AT_DONOR, ONLY_PART = AT_DONOR + 3, TURNS };

/* The kinds of site on a strand. N stands for a half of a codon that no other half makes a stop. */
static const struct gene_kind {
    int type;
    const char *half;
} KINDS[] = {{START, ""},      {STOP, ""},      {DONOR, ""},     {DONOR, "T"},   {DONOR, "N"},
             {DONOR, "TA"},    {DONOR, "TG"},   {DONOR, "NN"},   {ACCEPTOR, ""}, {ACCEPTOR, "AA"},
             {ACCEPTOR, "NN"}, {ACCEPTOR, "A"}, {ACCEPTOR, "G"}, {ACCEPTOR, "N"}};
enum { STRAND_KINDS = sizeof KINDS / sizeof *KINDS };

typedef struct builder {
    const network *net;
    const segue_segmenter_record *record;
    bool of_genes;
    int64_t stride, durations, first, rows, columns;
    double *scores[2]; /* by strand */
} builder;

static double table_entry(const builder *from, const char *table, int64_t index)
{
    char name[32];
    snprintf(name, sizeof name, "tables.%s", table);
    const double trained = find_parameter(from->net, name)->values[index];
    snprintf(name, sizeof name, "prior.%s", table);
    const parameter *prior = find_parameter(from->net, name);
    return trained + (prior ? prior->values[index] : 0);
}

static double score_at(const builder *from, bool on_minus, int64_t edge, int64_t column)
{
    const bool is_dna = from->net->config.columns == 0;
    if (edge < 0 || edge >= from->record->length ||
        (is_dna && letter_at(from->record, false, edge) == 'N'))
        return 0;
    const int64_t row = on_minus ? from->first + from->rows - 1 - edge : edge - from->first;
    return from->scores[on_minus][row * from->columns + column];
}

static bool is_stop_at(const segue_segmenter_record *record, bool on_minus, int64_t at)
{
    return reads(record, on_minus, at, "TAA") || reads(record, on_minus, at, "TAG") ||
           reads(record, on_minus, at, "TGA");
}

static const char *half_at(const segue_segmenter_record *record, bool on_minus, int64_t at,
                           int type, size_t length)
{
    static const char *const HALVES[2][3][4] = {{{""}, {"T"}, {"TA", "TG"}},
                                                {{""}, {"A", "G"}, {"AA", "AG", "GA"}}};
    for (const char *const *half = HALVES[type == ACCEPTOR][length]; *half; half++)
        if (reads(record, on_minus, at, *half))
            return type == ACCEPTOR && length == 2 ? "AA" : *half;
    return length == 1 ? "N" : "NN";
}

/* `at` and `edge` are counted along the strand. */
static double site_bias(const segue_segmenter_record *record, bool on_minus, struct gene_kind kind,
                        int64_t at, int64_t edge)
{
    if (kind.type == START)
        return reads(record, on_minus, at, "ATG") ? 0 : -INFINITY;
    if (kind.type == STOP)
        return is_stop_at(record, on_minus, at) ? 0 : -INFINITY;
    const char *half =
        half_at(record, on_minus, at < edge ? at : edge, kind.type, strlen(kind.half));
    if (strcmp(half, kind.half) != 0)
        return -INFINITY;
    if (kind.type == ACCEPTOR)
        return reads(record, on_minus, edge - 2, "AG") ? 0 : -INFINITY;
    return reads(record, on_minus, edge, "GT")   ? 0
           : reads(record, on_minus, edge, "GC") ? -4
                                                 : -INFINITY;
}

/* The label on the 5' or the 3' side of a site. */
static int32_t label_beside(int32_t kind, bool is_downstream)
{
    const int type = KINDS[kind % STRAND_KINDS].type;
    const int32_t coding = SEGUE_GENE_CODING_PLUS + 2 * (kind >= STRAND_KINDS);
    if ((type == START || type == ACCEPTOR) == is_downstream)
        return coding;
    return type == START || type == STOP ? SEGUE_GENE_NONE : coding + 1;
}

static site make_site(const builder *from, int64_t position, int32_t kind)
{
    const int64_t length = from->record->length;
    site made = {position,   (position - from->first) / from->stride, position, kind, kind,
                 .law = kind};
    if (from->of_genes) {
        const bool on_minus = kind >= STRAND_KINDS;
        const struct gene_kind own = KINDS[kind % STRAND_KINDS];
        const int64_t half = (int64_t)strlen(own.half),
                      at = on_minus ? length - position : position,
                      edge = own.type == STOP    ? at + 3
                             : own.type == DONOR ? at + half
                                                 : at - half;
        made.edge = on_minus ? length - edge : edge;
        made.label = label_beside(kind, !on_minus);
        made.has_frame =
            made.label == SEGUE_GENE_CODING_PLUS || made.label == SEGUE_GENE_CODING_MINUS;
        made.law = (made.has_frame ? LATER_PART : IN_INTRON) - (own.type <= STOP);
        made.score = score_at(from, on_minus, made.edge, own.type);
        if (position >= 0 && position < length)
            made.score += site_bias(from->record, on_minus, own, at, edge);
    } else {
        made.score = score_at(from, false, position, from->net->config.labels + kind);
    }
    made.edge = position < 0 ? 0 : position >= length ? length : made.edge;
    return made;
}

static double emission(const builder *from, const site *entered, int64_t step)
{
    const int64_t position = entered->position + (step - entered->step) * from->stride,
                  length = from->record->length;
    if (!from->of_genes)
        return score_at(from, false, position, entered->label);
    if (entered->label == SEGUE_GENE_NONE)
        return 0;
    const bool on_minus = entered->kind >= STRAND_KINDS;
    const double score = score_at(from, on_minus, position + (on_minus ? 3 : 0),
                                  entered->has_frame ? CODON : INTRON);
    if (!entered->has_frame || position < 0 || position >= length)
        return score;
    if (is_stop_at(from->record, on_minus, on_minus ? length - position - 3 : position))
        return -INFINITY;
    for (int64_t base = position; base < position + 3; base++)
        if (letter_at(from->record, false, base) == 'N')
            return score - 1;
    return score;
}

/* An entry of the table of junctions, or -1. */
static int64_t junction(const builder *from, const site *first, const site *second)
{
    if (!from->of_genes)
        return first->label * from->net->config.labels + second->label;
    const bool on_minus = second->kind >= STRAND_KINDS;
    const struct gene_kind left = KINDS[first->kind % STRAND_KINDS],
                           right = KINDS[second->kind % STRAND_KINDS];
    if (first->label != label_beside(second->kind, on_minus) ||
        (first->has_frame && (second->position - first->position) % 3 != 0))
        return -1;
    if (first->law == IN_INTRON) {
        char codon[8];
        const int length = snprintf(codon, sizeof codon, "%s%s", (on_minus ? right : left).half,
                                    (on_minus ? left : right).half);
        if (length != 0 && (length != 3 || is_stop_codon(codon)))
            return -1;
    }
    if (right.type >= DONOR)
        return right.type == DONOR ? AT_DONOR + (int64_t)strlen(right.half) : AT_ACCEPTOR;
    if (first->has_frame)
        return first->law == FIRST_PART ? ONLY_PART : CLOSES;
    return on_minus == (first->kind >= STRAND_KINDS) ? OPENS : TURNS;
}

/* The score of the segment that begins at the site, for each step at which it may end. */
static void score_ends(const builder *from, const site *entered, double *scores)
{
    const int64_t steps = from->rows / from->stride,
                  laws = (int64_t)find_parameter(from->net, "prior.decays")->count;
    double mean = 0, counted = 0, sum = 0, duration = 0;
    for (int64_t step = 0; step < steps && from->net->config.centre; step++) {
        const double score = emission(from, entered, step);
        if (isfinite(score))
            mean += (score - mean) / ++counted;
    }
    const double tail = -exp(table_entry(from, "decays", entered->law));
    for (int64_t step = entered->step, row = 0; step < steps; step++, row++) {
        sum += emission(from, entered, step) - mean;
        duration = row < from->durations ? table_entry(from, "durations", row * laws + entered->law)
                                         : duration + tail;
        scores[step + 1] =
            sum + duration +
            (from->of_genes ? 0
                            : score_at(from, false, from->first + step, 2 * laws + entered->label));
    }
}

static void add_arcs(const builder *from, lattice *all)
{
    const int64_t count = all->count, steps = all->sites[count].step;
    const size_t junction_count = find_parameter(from->net, "prior.junctions")->count;
    double *ends = allocate(steps + 1, sizeof *ends),
           *junctions = allocate(junction_count, sizeof *junctions);
    for (size_t index = 0; index < junction_count; index++)
        junctions[index] = table_entry(from, "junctions", (int64_t)index);
    for (int64_t index = 0; index < count; index++) {
        const site *own = &all->sites[index];
        double *arcs = all->arcs + index * (count + 1);
        score_ends(from, own, ends);
        all->initial[index] =
            own->step == 0 ? own->score + table_entry(from, "initial", own->law) : -INFINITY;
        for (int64_t to = 0; to < count; to++) {
            const site *next = &all->sites[to];
            const int64_t entry = next->step > own->step ? junction(from, own, next) : -1;
            arcs[to] = entry < 0 ? -INFINITY : ends[next->step] + junctions[entry] + next->score;
        }
        arcs[count] = ends[steps] + table_entry(from, "final", own->law);
    }
    free(ends);
    free(junctions);
}

lattice build_lattice(const network *net, const segue_segmenter_record *record)
{
    const bool of_genes = net->config.input == SEGUE_INPUT_GENES;
    const int64_t stride = of_genes ? 3 : 1,
                  kinds = of_genes ? 2 * (int64_t)STRAND_KINDS : net->config.labels,
                  durations = find_parameter(net, "prior.durations")->shape.size[0],
                  margin = net->config.whole_ends ? 0 : durations * stride,
                  rows = (record->length + stride - 1) / stride * stride + 2 * margin;
    const builder from = {
        net,
        record,
        of_genes,
        stride,
        durations,
        -margin,
        rows,
        of_genes ? STRAND_COLUMNS : 3 * kinds,
        {encode(net, record, false, -margin, rows),
         of_genes ? encode(net, record, true, record->length + margin - rows + 1, rows) : NULL}};
    lattice all = {record->length, stride, net->config.labels,
                   .sites = allocate(rows * kinds + 1, sizeof(site))};
    for (int64_t position = -margin; position < rows - margin; position++)
        for (int32_t kind = 0; kind < kinds; kind++) {
            all.sites[all.count] = make_site(&from, position, kind);
            all.count += isfinite(all.sites[all.count].score) != 0;
        }
    all.sites[all.count] = (site){rows - margin, rows / stride, .edge = record->length};
    all.initial = allocate(all.count, sizeof(double));
    all.arcs = allocate(all.count * (all.count + 1), sizeof(double));
    add_arcs(&from, &all);
    free(from.scores[0]);
    free(from.scores[1]);
    return all;
}

void free_lattice(lattice *all)
{
    free(all->sites);
    free(all->initial);
    free(all->arcs);
}

void forbid_sites(lattice *all, int64_t begin, int64_t end)
{
    for (int64_t to = 0; to < all->count; to++)
        if (all->sites[to].position >= begin && all->sites[to].position < end)
            for (int64_t from = 0; from < to; from++)
                all->arcs[from * (all->count + 1) + to] = -INFINITY;
}
