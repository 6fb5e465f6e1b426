#include "scores.h"

#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct command_option background_option(const char **name)
{
    return (struct command_option){"background", "LABEL", "is left out of the segment F1, as O is",
                                   .text = name};
}

void apply_background(struct schema *schema, const char *name)
{
    if (!name)
        return;
    int32_t label = schema_choose_label(schema, "background", name);
    if (schema->input != SEGUE_INPUT_VALUES && label != schema->background)
        fail_usage("--background is for signals; text and genomes have their own");
    schema->background = label;
}

void tally_record(segue_segment_tally *tally, const struct schema *schema,
                  const struct record *record, const segue_segment *predicted, int64_t count)
{
    tally->labels = schema->label_count;
    tally->background = schema->background;
    segue_segmenter_record view = record_view(record);
    segue_error error;
    check_on(record->name, segue_segment_tally_add(tally, &view, predicted, count, &error), &error);
}

static segue_matches coding_exons(const segue_segment_tally *tally)
{
    segue_matches plus = tally->segments[SEGUE_GENE_CODING_PLUS];
    segue_matches minus = tally->segments[SEGUE_GENE_CODING_MINUS];
    return (segue_matches){plus.predicted + minus.predicted, plus.actual + minus.actual,
                           plus.right + minus.right};
}

static void add_shares(json_t *object, const char *prefix, segue_matches matches)
{
    const struct {
        const char *name;
        double value;
    } shares[] = {{"f1", segue_f1_of(matches)},
                  {"precision", segue_precision_of(matches)},
                  {"recall", segue_recall_of(matches)}};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        char key[64];
        snprintf(key, sizeof key, "%s_%s", prefix, shares[i].name);
        json_object_set_new(object, key, json_number_or_null(shares[i].value));
    }
}

static json_t *label_as_json(const segue_segment_tally *tally, int32_t label)
{
    segue_matches segments = tally->segments[label];
    json_t *scores =
        json_pack("{sI sI sI sI}", "positions", (json_int_t)tally->positions[label].actual,
                  "segments", (json_int_t)segments.actual, "predicted_segments",
                  (json_int_t)segments.predicted, "right_segments", (json_int_t)segments.right);
    add_shares(scores, "segment", segments);
    add_shares(scores, "position", tally->positions[label]);
    return scores;
}

static json_t *calibration_as_json(const segue_segment_tally *tally)
{
    json_t *bins = json_array();
    for (int i = 0; i < SEGUE_CALIBRATION_BINS; i++) {
        segue_calibration_bin bin = tally->calibration[i];
        double segments = bin.segments ? (double)bin.segments : NAN;
        json_array_append_new(
            bins,
            json_pack("{sf sf sI so so}", "from", (double)i / SEGUE_CALIBRATION_BINS, "to",
                      (i + 1.0) / SEGUE_CALIBRATION_BINS, "segments", (json_int_t)bin.segments,
                      "posterior", json_number_or_null(bin.posterior_sum / segments), "right",
                      json_number_or_null((double)bin.right / segments)));
    }
    return bins;
}

json_t *scores_as_json(const segue_segment_tally *tally, const struct schema *schema)
{
    segue_segment_scores scores = segue_segment_tally_scores(tally);
    json_t *report = json_pack("{so}", "accuracy", json_number_or_null(scores.accuracy));
    add_shares(report, "boundary", tally->boundaries);
    add_shares(report, "segment", scores.segments);
    if (schema->input == SEGUE_INPUT_GENES)
        add_shares(report, "coding_exon", coding_exons(tally));
    json_object_set_new(report, "macro_f1", json_number_or_null(scores.macro_f1));
    json_object_set_new(report, "background",
                        schema->background == NO_LABEL
                            ? json_null()
                            : json_string(schema->labels[schema->background]));
    json_t *labels = json_object();
    for (int32_t label = 0; label < schema->label_count; label++)
        json_object_set_new(labels, schema->labels[label], label_as_json(tally, label));
    json_object_set_new(report, "by_label", labels);
    if (tally->has_posteriors) {
        json_object_set_new(report, "ece", json_number_or_null(scores.ece));
        json_object_set_new(report, "calibration", calibration_as_json(tally));
    }
    return report;
}

static void print_share(double share)
{
    if (isnan(share))
        printf(" %9s", "-");
    else
        printf(" %9.4f", share);
}

static void print_row(int width, const char *prefix, const char *name, segue_matches matches)
{
    printf("%s%-*s", prefix, width - (int)strlen(prefix), name);
    print_share(segue_f1_of(matches));
    print_share(segue_precision_of(matches));
    print_share(segue_recall_of(matches));
    printf(" %9" PRId64 " %9" PRId64 "\n", matches.actual, matches.predicted);
}

void print_scores(const segue_segment_tally *tally, const struct schema *schema)
{
    segue_segment_scores scores = segue_segment_tally_scores(tally);
    int width = (int)strlen("coding exons");
    for (int32_t label = 0; label < schema->label_count; label++)
        width = (int)fmax(width, 2 + (double)strlen(schema->labels[label]));
    printf("accuracy %.2f%% of %" PRId64 " positions\n\n", 100 * scores.accuracy,
           scores.positions.actual);
    printf("%*s %9s %9s %9s %9s %9s\n", width, "", "F1", "precision", "recall", "true",
           "predicted");
    print_row(width, "", "boundaries", tally->boundaries);
    if (schema->input == SEGUE_INPUT_GENES)
        print_row(width, "", "coding exons", coding_exons(tally));
    print_row(width, "", "segments", scores.segments);
    for (int32_t label = 0; label < schema->label_count; label++)
        if (label != schema->background)
            print_row(width, "  ", schema->labels[label], tally->segments[label]);
    if (!isnan(scores.ece))
        printf("\nexpected calibration error of the segments' posteriors: %.4f\n", scores.ece);
}

void add_counts(json_t *report, const struct reading *reading)
{
    json_object_set_new(report, "records", json_integer(reading->records));
    json_object_set_new(report, "positions", json_integer(reading->positions));
    if (reading->source.truth == TRUTH_REQUIRED)
        json_object_set_new(report, "known_positions", json_integer(reading->known_positions));
}

void add_device(json_t *report, const segue_context *context)
{
    const segue_device_info *device = segue_context_device(context);
    json_object_set_new(report, "device", json_string(device->id));
    json_object_set_new(report, "device_name", json_string(device->name));
}
