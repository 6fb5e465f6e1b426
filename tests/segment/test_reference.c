/* The reference itself, against brute force. */
#include "../allocate.h"
#include "gene_rules.h"
#include "models.h"
#include "paths.h"

enum { TINY = 4 };

typedef struct enumeration {
    const lattice *all;
    double weight, best, by_label[TINY][LABELS];
    int32_t labels[TINY];
} enumeration;

static void walk(enumeration *sums, int64_t from, double score)
{
    const lattice *all = sums->all;
    if (from == all->count) {
        sums->weight += exp(score);
        sums->best = fmax(sums->best, score);
        for (int position = 0; position < TINY; position++)
            sums->by_label[position][sums->labels[position]] += exp(score);
    }
    for (int64_t to = from + 1; to <= all->count && isfinite(score); to++) {
        for (int64_t position = all->sites[from].edge; position < all->sites[to].edge; position++)
            sums->labels[position] = all->sites[from].label;
        walk(sums, to, score + arc_of(all, from, to));
    }
}

DEVICE_TEST(reference, sums_over_every_path)
{
    segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
    config.durations = 2;
    segue_segmenter *model = noisy_model(context, config, 1);
    network net = read_network(model);
    corpus set = {0};
    lattice all = build_lattice(&net, add_record(&set, config.input, TINY, 3, &(uint64_t){1}));
    enumeration sums = {&all, .best = -INFINITY};
    for (int64_t first = 0; first < all.count; first++)
        walk(&sums, first, all.initial[first]);

    cr_expect_float_eq(log_weight(&all, (knowledge){0}), log(sums.weight), 1e-10);
    cr_expect_float_eq(best_score(&all, (knowledge){0}, NULL), sums.best, 1e-10);
    double *probabilities = arc_probabilities(&all),
           *marginals = label_marginals(&all, probabilities);
    for (int cell = 0; cell < TINY * LABELS; cell++) {
        const double weight = sums.by_label[cell / LABELS][cell % LABELS];
        const segue_segment known = {cell / LABELS, cell / LABELS + 1, .label = cell % LABELS};
        cr_expect_float_eq(marginals[cell], weight / sums.weight, 1e-10);
        cr_expect_float_eq(log_weight(&all, (knowledge){&known, .count = 1}), log(weight), 1e-10);
    }
    free(probabilities);
    free(marginals);
    free_lattice(&all);
    free_corpus(&set);
    free_network(&net);
    segue_segmenter_destroy(model);
}

typedef struct gene_search {
    const segue_segmenter_record *record;
    const lattice *all;
    segue_segment parts[32];
    int64_t accepted, refused, spliced;
    double weight;
} gene_search;

/* Whether the letters let the label change there. */
static bool is_site(const segue_segmenter_record *record, int64_t edge, int32_t left, int32_t right)
{
    const bool on_minus = left >= SEGUE_GENE_CODING_MINUS || right >= SEGUE_GENE_CODING_MINUS;
    const int32_t coding = SEGUE_GENE_CODING_PLUS + 2 * on_minus, before = on_minus ? right : left,
                  after = on_minus ? left : right;
    const int64_t at = on_minus ? record->length - edge : edge;
    if (after == coding)
        return before == SEGUE_GENE_NONE
                   ? reads(record, on_minus, at, "ATG")
                   : before == coding + 1 && reads(record, on_minus, at - 2, "AG");
    if (before != coding)
        return false;
    if (after == coding + 1)
        return reads(record, on_minus, at, "GT") || reads(record, on_minus, at, "GC");
    return after == SEGUE_GENE_NONE &&
           (reads(record, on_minus, at - 3, "TAA") || reads(record, on_minus, at - 3, "TAG") ||
            reads(record, on_minus, at - 3, "TGA"));
}

static void set_phases(segue_segment *parts, int64_t count)
{
    for (int on_minus = 0; on_minus < 2; on_minus++)
        for (int64_t index = 0, coded = 0; index < count; index++) {
            segue_segment *part = &parts[on_minus ? count - 1 - index : index];
            if (part->label == SEGUE_GENE_NONE)
                coded = 0;
            if (part->label == SEGUE_GENE_CODING_PLUS + 2 * on_minus) {
                part->phase = (int32_t)((3 - coded % 3) % 3);
                coded += part->end - part->begin;
            }
        }
}

/* Lengths of seven and eight are allowed only at some offsets. */
static void judge(gene_search *search, int64_t count)
{
    set_phases(search->parts, count);
    const double weight = log_weight(search->all, (knowledge){search->parts, count, true});
    const char *fault = broken_rule(search->record, search->parts, count, isfinite(weight) ? 7 : 9);
    cr_assert_eq(isfinite(weight) != 0, fault == NULL, "%s: %s", (const char *)search->record->data,
                 fault ? fault : "a gene is missed");
    search->weight += exp(weight);
    search->refused += fault != NULL;
    search->accepted += fault == NULL;
    for (int64_t index = 0; index < count && !fault; index++)
        search->spliced += search->parts[index].phase != 0;
}

static void extend(gene_search *search, int64_t count, int64_t begin, int32_t label)
{
    cr_assert_lt(count, COUNT(search->parts));
    for (int64_t end = begin + 1; end <= search->record->length; end++) {
        search->parts[count] = (segue_segment){begin, end, .label = label};
        if (end == search->record->length && label == SEGUE_GENE_NONE)
            judge(search, count + 1);
        for (int32_t next = 0; next < SEGUE_GENE_LABELS && end < search->record->length; next++)
            if (is_site(search->record, end, label, next))
                extend(search, count + 1, end, next);
    }
}

DEVICE_TEST(slow_reference, has_just_the_genes_that_obey_the_rules)
{
    /* The first two split a codon at every place, into halves of which some make a stop. */
    static const char *const TEXTS[] = {"ATGTGTAGTGTGTCCCCAGAAGGAGCCCTAACTAACTAA",
                                        "ATGCCCTAGTGGTCCCCCAGAGAAGCCCTGACTGACTGA",
                                        "ATGCCCTAACCTTAGGGCATCCATGNCCGCCAGCCCTAG"};
    segue_segmenter *model = noisy_model(context, small_config(SEGUE_INPUT_GENES), 1);
    network net = read_network(model);
    /* The margins are kept free of genes, here and below. */
    for (int law = 1; law < 4; law++)
        find_parameter(&net, "tables.initial")->values[law] =
            find_parameter(&net, "tables.final")->values[law] = -INFINITY;
    gene_search search = {0};
    for (int64_t index = 0; index < 2 * COUNT(TEXTS); index++) {
        corpus set = {0};
        segue_segmenter_record *genome = add_genome(&set, 100);
        add_spacer(genome, "CCCCCCCCCCCC");
        add_spacer(genome, TEXTS[index / 2]);
        add_spacer(genome, &"CCCCCCCCCCCC"[index % 3]);
        search.record = index % 2 ? add_mirror(&set, genome) : genome;
        lattice all = build_lattice(&net, search.record);
        forbid_sites(&all, INT64_MIN, 0);
        forbid_sites(&all, all.length, INT64_MAX);
        search.all = &all;
        search.weight = 0;
        extend(&search, 0, 0, SEGUE_GENE_NONE);
        cr_expect_float_eq(log(search.weight), log_weight(&all, (knowledge){0}), 1e-10);
        free_lattice(&all);
        free_corpus(&set);
    }
    cr_expect(search.accepted > 30 && search.refused > 40 && search.spliced > 10,
              "%ld, %ld and %ld", search.accepted, search.refused, search.spliced);
    free_network(&net);
    segue_segmenter_destroy(model);
}
