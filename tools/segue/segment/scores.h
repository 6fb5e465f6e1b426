/* Scoring segments, and the parts of a report that the commands share. */
#ifndef SEGUE_TOOL_SEGMENT_SCORES_H
#define SEGUE_TOOL_SEGMENT_SCORES_H

#include "reading.h"

#include <segue/segment_metrics.h>

struct command_option background_option(const char **name);
void apply_background(struct schema *schema, const char *name);

/* The schema may have gained labels since the last record. */
void tally_record(segue_segment_tally *tally, const struct schema *schema,
                  const struct record *record, const segue_segment *predicted, int64_t count);

json_t *scores_as_json(const segue_segment_tally *tally, const struct schema *schema);
void print_scores(const segue_segment_tally *tally, const struct schema *schema);

void add_counts(json_t *report, const struct reading *reading);
void add_device(json_t *report, const segue_context *context);

#endif
