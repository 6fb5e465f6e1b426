/* What the encoder is told at each edge between bases. A few hundred genes are too few to learn the
 * statistics of codons by gradients, and enough to count them. */
#include "bases.h"
#include "genes.h"
#include "priors.h"

#include <math.h>
#include <stdlib.h>

enum { BETWEEN_GENES, IN_FRAME, IN_INTRON, SOURCES };

/* How many observations a shorter context is worth to a longer one. */
#define SHORTER_CONTEXT 200.0

typedef struct hexamer_counts {
    double of[SOURCES][KNOWN_HEXAMERS];
    float table[HEXAMERS][HEXAMER_CHANNELS];
} hexamer_counts;

static void count_target(hexamer_counts *counts, const segue_segmenter_record *record,
                         const segment_target *target, int32_t label)
{
    base_history history = {0};
    for (int64_t position = target->begin; position < target->end; position++) {
        push_base(&history, base_at(record, position));
        const int32_t hexamer = hexamer_of(history);
        if (hexamer >= KNOWN_HEXAMERS ||
            (is_coding(label) && (position + 1 - target->begin) % CODON != 0))
            continue;
        double *own = counts->of[label == SEGUE_GENE_NONE ? BETWEEN_GENES
                                 : is_coding(label)       ? IN_FRAME
                                                          : IN_INTRON];
        if (!is_on_minus(label))
            own[hexamer]++;
        if (is_on_minus(label) || label == SEGUE_GENE_NONE)
            own[opposite_hexamer(hexamer)]++;
    }
}

/* Adds to each hexamer the log-probability of its base number `place`, given those before it. */
static void add_log_probabilities(const double *counts, int place, double *sums)
{
    const int shift = 2 * (5 - place);
    double probabilities[KNOWN_HEXAMERS], seen[KNOWN_HEXAMERS];
    for (int32_t hexamer = 0; hexamer < KNOWN_HEXAMERS; hexamer++)
        probabilities[hexamer] = 0.25;
    for (int32_t words = 4; words <= 4 << 2 * place; words *= 4) {
        for (int32_t word = 0; word < words; word++)
            seen[word] = 0;
        for (int32_t hexamer = 0; hexamer < KNOWN_HEXAMERS; hexamer++)
            seen[(hexamer >> shift) % words] += counts[hexamer];
        for (int32_t hexamer = 0; hexamer < KNOWN_HEXAMERS; hexamer++) {
            const int32_t word = (hexamer >> shift) % words;
            const double *context = seen + (word & ~3);
            probabilities[hexamer] =
                (seen[word] + SHORTER_CONTEXT * probabilities[hexamer]) /
                (context[0] + context[1] + context[2] + context[3] + SHORTER_CONTEXT);
        }
    }
    for (int32_t hexamer = 0; hexamer < KNOWN_HEXAMERS; hexamer++)
        sums[hexamer] += log(probabilities[hexamer]);
}

static void add_log_odds(hexamer_counts *counts, int source, int channel, float sign)
{
    double sums[KNOWN_HEXAMERS] = {0};
    for (int place = CODON; place < 2 * CODON; place++)
        add_log_probabilities(counts->of[source], place, sums);
    for (int32_t hexamer = 0; hexamer < KNOWN_HEXAMERS; hexamer++)
        counts->table[hexamer][channel] += sign * (float)sums[hexamer];
}

/* The network starts out as the counts alone. */
static segue_status write_shortcut(segue_segmenter *model)
{
    float weights[HEXAMER_CHANNELS][STRAND_SCORES] = {{0}};
    weights[HEXAMER_CODING][SCORE_CODING] = weights[HEXAMER_INTRON][SCORE_INTRON] = 0.5F;
    return segue_weights_write(model->weights, "shortcut.weight",
                               SEGUE_SHAPE(HEXAMER_CHANNELS, STRAND_SCORES), weights[0]);
}

segue_status segue_segment_count_hexamers(segue_segmenter *model, const segment_targets *targets)
{
    hexamer_counts *counts = calloc(1, sizeof *counts);
    if (!counts)
        return segue_error_no_host_memory(model->error);
    for (int32_t hexamer = 0; hexamer < HEXAMERS; hexamer++)
        if (base_after(hexamer) < BASE_UNKNOWN)
            counts->table[hexamer][base_after(hexamer)] = 1;
    const bool of_genes = model->grammar.of_genes;
    for (int64_t record = 0; record < targets->record_count && of_genes; record++)
        for (int64_t index = targets->firsts[record]; index < targets->firsts[record + 1]; index++)
            count_target(counts, &targets->records[record], &targets->list[index],
                         model->grammar.class_list[targets->list[index].class_id].label);
    if (of_genes) {
        add_log_odds(counts, IN_FRAME, HEXAMER_CODING, 1);
        add_log_odds(counts, BETWEEN_GENES, HEXAMER_CODING, -1);
        add_log_odds(counts, IN_INTRON, HEXAMER_INTRON, 1);
        add_log_odds(counts, BETWEEN_GENES, HEXAMER_INTRON, -1);
    }
    segue_status status =
        segue_weights_write(model->weights, PRIOR "hexamers",
                            SEGUE_SHAPE(HEXAMERS, HEXAMER_CHANNELS), counts->table[0]);
    free(counts);
    return status == SEGUE_OK && of_genes ? write_shortcut(model) : status;
}
