/* Annotated genes as hidden segments. One that the grammar cannot express is left unknown, so that
 * what is known always has a path. */
#include "bases.h"
#include "genes.h"
#include "targets.h"

/* The class that is entered at `position`, with the label changing at `edge`; or -1. */
static int32_t find_class(const segment_grammar *grammar, const segue_segmenter_record *record,
                          int32_t label_before, int32_t label, int64_t position, int64_t edge)
{
    for (int32_t class_id = 0; class_id < grammar->classes; class_id++) {
        const segment_class *candidate = &grammar->class_list[class_id];
        if (candidate->label == label && candidate->label_before == label_before &&
            position + candidate->shift == edge &&
            segue_gene_entry_bias(class_id, quartet_at(record, position), true) > FORBIDDEN &&
            segue_gene_entry_bias(class_id, quartet_at(record, position - 4), false) > FORBIDDEN)
            return class_id;
    }
    return -1;
}

static bool is_valid(const segment_grammar *grammar, const segue_segmenter_record *record,
                     const segment_target *target)
{
    const int64_t length = target->end - target->begin;
    if (!grammar->class_list[target->class_id].whole_steps)
        return length >= (int64_t)CODON * grammar->least_steps;
    for (int64_t position = target->begin; position < target->end; position += CODON)
        if (segue_gene_step_bias(target->class_id, quartet_at(record, position)) <= FORBIDDEN)
            return false;
    return length > 0 && length % CODON == 0;
}

/* Writes a target for each part, and begins the one after the gene. */
static bool convert_gene(const segment_grammar *grammar, const segue_segmenter_record *record,
                         const segue_segment *parts, int64_t count, segment_target *list)
{
    const int64_t left_stop = is_on_minus(parts[0].label) ? CODON : 0;
    int64_t coded = 0;
    for (int64_t index = 0; index <= count; index++) {
        const int32_t before = index > 0 ? parts[index - 1].label : SEGUE_GENE_NONE,
                      label = index < count ? parts[index].label : SEGUE_GENE_NONE;
        const int64_t edge = index > 0 ? parts[index - 1].end : parts[0].begin,
                      position = index == 0         ? edge + left_stop
                                 : index == count   ? edge + left_stop - CODON
                                 : is_coding(label) ? edge + (CODON - coded % CODON) % CODON
                                                    : edge - coded % CODON;
        list[index] = (segment_target){
            position, .class_id = find_class(grammar, record, before, label, position, edge)};
        if (list[index].class_id < 0 || (index < count && parts[index].begin != edge))
            return false;
        if (index > 0) {
            list[index - 1].end = position;
            if (!is_valid(grammar, record, &list[index - 1]) ||
                segue_gene_junction(list[index - 1].class_id, list[index].class_id) < 0)
                return false;
        }
        coded += is_coding(label) ? parts[index].end - parts[index].begin : 0;
    }
    return true;
}

/* Where the non-coding segments from `first` on stop touching, as an index. */
static int64_t end_of_spacer(const segue_segmenter_record *record, int64_t first)
{
    const segue_segment *segments = record->segments;
    int64_t last = first + 1;
    while (last < record->segment_count && segments[last].label == SEGUE_GENE_NONE &&
           segments[last].begin == segments[last - 1].end)
        last++;
    return last;
}

static int32_t any_spacer_class(const segment_grammar *grammar)
{
    int32_t class_id = 0;
    while (grammar->class_list[class_id].label != SEGUE_GENE_NONE)
        class_id++;
    return class_id;
}

/* Whether the parts lie between two known non-coding stretches that are long enough. */
static bool is_flanked(const segment_grammar *grammar, const segue_segmenter_record *record,
                       const segment_target *before, int64_t first, int64_t last)
{
    const segue_segment *segments = record->segments;
    const int64_t least = (int64_t)CODON * grammar->least_steps;
    return before && before->end == segments[first].begin && before->end - before->begin >= least &&
           last < record->segment_count && segments[last].begin == segments[last - 1].end &&
           segments[end_of_spacer(record, last) - 1].end - segments[last].begin >= least;
}

int64_t segue_gene_targets(const segment_grammar *grammar, const segue_segmenter_record *record,
                           segment_target *list, segment_targets *counts)
{
    const segue_segment *segments = record->segments;
    int64_t used = 0;
    bool follows_gene = false;
    for (int64_t first = 0, last; first < record->segment_count; first = last) {
        if (segments[first].label == SEGUE_GENE_NONE) {
            last = end_of_spacer(record, first);
            if (!follows_gene)
                list[used] = (segment_target){
                    segments[first].begin, .class_id = any_spacer_class(grammar), .is_open = true};
            list[used++].end = segments[last - 1].end;
            follows_gene = false;
            continue;
        }
        last = first + 1;
        while (last < record->segment_count && segments[last].label != SEGUE_GENE_NONE)
            last++;
        follows_gene = is_flanked(grammar, record, used ? &list[used - 1] : NULL, first, last) &&
                       convert_gene(grammar, record, segments + first, last - first, list + used);
        counts->genes++;
        counts->genes_left_out += !follows_gene;
        if (follows_gene) {
            list[used - 1].end = list[used].begin;
            used += last - first;
        }
    }
    return used;
}
