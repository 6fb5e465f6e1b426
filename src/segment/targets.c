#include "targets.h"

#include "src/core/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static segue_status check_data(const segue_segmenter_config *config,
                               const segue_segmenter_record *record, int64_t index,
                               segue_error *error)
{
    if (record->length < 0 || record->length > SEGUE_SEGMENTER_MAX_LENGTH)
        return segue_error_set(error, record->length < 0 ? SEGUE_BAD_ARGUMENT : SEGUE_PAST_LIMIT,
                               "records[%" PRId64 "].length is %" PRId64 "; expected 0 to %d",
                               index, record->length, SEGUE_SEGMENTER_MAX_LENGTH);
    if (record->length > 0 && !record->data)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "records[%" PRId64 "].data is NULL",
                               index);
    const bool are_values = config->input == SEGUE_INPUT_VALUES;
    for (int64_t cell = 0; cell < record->length * config->columns; cell++)
        if (are_values ? isinf(((const float *)record->data)[cell])
                       : ((const int32_t *)record->data)[cell] >= config->vocabulary)
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "records[%" PRId64 "].data[%" PRId64 ", %" PRId64 "] is %s",
                                   index, cell / config->columns, cell % config->columns,
                                   are_values ? "infinite" : "not below the vocabulary's size");
    return SEGUE_OK;
}

static segue_status check_segments(const segue_segmenter_config *config,
                                   const segue_segmenter_record *record, int64_t index,
                                   segue_error *error)
{
    if (record->segment_count < 0 || (record->segment_count > 0 && !record->segments))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT,
                               "records[%" PRId64 "] has %" PRId64 " segments%s", index,
                               record->segment_count, record->segments ? "" : " at NULL");
    for (int64_t number = 0, free_from = 0; number < record->segment_count; number++) {
        const segue_segment *segment = &record->segments[number];
        const char *fault = segment->label < 0 || segment->label >= config->labels
                                ? "has a label that is not from 0 to labels - 1"
                            : segment->begin >= segment->end ? "is empty"
                            : segment->begin < 0 || segment->end > record->length
                                ? "does not lie within its record"
                            : segment->begin < free_from ? "begins before the previous one ends"
                                                         : NULL;
        if (fault)
            return segue_error_set(error, SEGUE_BAD_VALUE,
                                   "records[%" PRId64 "].segments[%" PRId64 "] %s", index, number,
                                   fault);
        free_from = segment->end;
    }
    return SEGUE_OK;
}

segue_status segue_segment_check_records(const segue_segmenter_config *config,
                                         const segue_segmenter_record *records, int64_t count,
                                         bool are_labelled, segue_error *error)
{
    if (count < 0 || (count > 0 && !records))
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "count is %" PRId64 "%s", count,
                               count < 0 ? "; expected 0 or more" : ", but records is NULL");
    for (int64_t index = 0; index < count; index++) {
        SEGUE_TRY(check_data(config, &records[index], index, error));
        if (are_labelled)
            SEGUE_TRY(check_segments(config, &records[index], index, error));
    }
    return SEGUE_OK;
}

static int64_t plain_targets(const segue_segmenter_record *record, bool whole_ends,
                             segment_target *list)
{
    int64_t known_edge = whole_ends ? 0 : -1;
    for (int64_t index = 0; index < record->segment_count; index++) {
        const segue_segment *segment = &record->segments[index];
        list[index] = (segment_target){segment->begin, segment->end, segment->label,
                                       .is_open = segment->begin != known_edge};
        known_edge = segment->end;
    }
    return record->segment_count;
}

segue_status segue_segment_find_targets(const segue_segmenter_config *config,
                                        const segment_grammar *grammar,
                                        const segue_segmenter_record *records, int64_t count,
                                        segment_targets *targets, segue_error *error)
{
    *targets = (segment_targets){.records = records, .record_count = count};
    SEGUE_TRY(segue_segment_check_records(config, records, count, true, error));
    int64_t total = 0;
    for (int64_t index = 0; index < count; index++)
        total += records[index].segment_count;
    targets->list = calloc(total + 1, sizeof *targets->list);
    targets->firsts = calloc(count + 1, sizeof *targets->firsts);
    if (!targets->list || !targets->firsts)
        return segue_error_no_host_memory(error);
    for (int64_t index = 0; index < count; index++) {
        segment_target *list = targets->list + targets->firsts[index];
        targets->firsts[index + 1] =
            targets->firsts[index] +
            (grammar->of_genes ? segue_gene_targets(grammar, &records[index], list, targets)
                               : plain_targets(&records[index], config->whole_ends, list));
    }
    for (int64_t index = 0; index < targets->firsts[count]; index++)
        targets->known_positions += targets->list[index].end - targets->list[index].begin;
    if (grammar->of_genes && targets->genes == targets->genes_left_out)
        return segue_error_set(error, SEGUE_BAD_VALUE,
                               "none of the records' %" PRId64
                               " genes can be learned from: each needs ATG, a stop codon at its "
                               "end and none before, and introns from GT or GC to AG",
                               targets->genes);
    if (targets->known_positions == 0)
        return segue_error_set(error, SEGUE_BAD_VALUE,
                               "the records have no segments to learn from");
    return SEGUE_OK;
}

void segue_segment_free_targets(segment_targets *targets)
{
    free(targets->list);
    free(targets->firsts);
}
