#include "truth.h"

#include "arrays.h"
#include "bed.h"
#include "genes.h"
#include "gff.h"
#include "report.h"
#include "stretches.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A record that the annotation never names is taken to be empty only if it is so short that, at
 * the density of the others, it would have fewer genes or stretches than this. */
enum { FEW_FEATURES = 10 };

struct genome_truth {
    const struct source *source;
    struct schema *schema;
    struct annotation annotation;
    int32_t labels[SEGUE_SEGMENTER_MAX_LABELS]; /* the schema's, for each of the annotation's */
    double longest_empty;
    json_t *unnamed; /* the FASTA's names that the annotation lacks, by their stems */
    char *first_name, *first_unknown; /* in the FASTA */
    int64_t unknown_records, overlapped_genes;
};

/* Reading the annotation */

static void add_chosen_labels(struct schema *labels, const char *list)
{
    char *copy = format_text("%s", list);
    for (char *rest = copy; rest;) {
        const char *name = trim(strsep(&rest, ","));
        if (!*name)
            fail_usage("--feature takes names with commas between them, but got '%s'", list);
        schema_add_label(labels, name, "--feature", 1);
    }
    free(copy);
}

static struct annotation read_annotation(const struct source *source, const struct schema *schema)
{
    static const char *const gff[] = {".gff3", ".gff", ".gtf", ".gff2", NULL};
    static const char *const bed[] = {".bed", ".bed3", ".bed4", ".bed6", ".bed12", NULL};
    const char *path = source->annotation;
    bool is_gff = has_extension(path, gff);
    if (!is_gff && !has_extension(path, bed))
        fail("the name of the annotation %s must end in .gff3, .gff, .gtf or .bed", path);
    bool genes_are_wanted = !schema->is_settled || schema->input == SEGUE_INPUT_GENES;
    struct annotation annotation = annotation_new(path);
    if (source->feature)
        add_chosen_labels(&annotation.labels, source->feature);
    else if (is_gff && !genes_are_wanted)
        for (int32_t label = 0; label < schema->label_count; label++)
            schema_add_label(&annotation.labels, schema->labels[label], path, 1);
    struct text_file file = text_file_open(path);
    if (is_gff)
        read_gff(&annotation, &file);
    else
        read_bed(&annotation, &file, genes_are_wanted);
    text_file_close(&file);
    return annotation;
}

/* The first of an annotation's labels that is not a gene label, or NULL. */
static const char *find_other_label(const struct schema *labels)
{
    struct schema genes = {.input = SEGUE_INPUT_GENES};
    schema_name_labels(&genes, SEGUE_GENE_LABELS);
    const char *other = NULL;
    for (int32_t label = 0; label < labels->label_count && !other; label++)
        if (schema_find_label(&genes, labels->labels[label]) == NO_LABEL)
            other = labels->labels[label];
    schema_free(&genes);
    return other;
}

static void settle_labels(struct genome_truth *truth)
{
    struct schema *schema = truth->schema;
    const struct annotation *annotation = &truth->annotation;
    const char *other = find_other_label(&annotation->labels);
    if (!schema->is_settled)
        schema->input = other ? SEGUE_INPUT_DNA : SEGUE_INPUT_GENES;
    if (schema->input == SEGUE_INPUT_GENES) {
        if (other)
            fail("%s gives the label '%s', but genes are needed, from GFF3, GTF or BED12%s",
                 annotation->path, other, truth->source->feature ? ", without --feature" : "");
        schema_name_labels(schema, SEGUE_GENE_LABELS);
    }
    for (int32_t label = 0; label < annotation->labels.label_count; label++)
        truth->labels[label] =
            schema_add_label(schema, annotation->labels.labels[label], annotation->path, 1);
    if (schema->background == NO_LABEL && !schema->is_settled)
        schema->background = schema_find_label(schema, "background");
}

/* Fails if there is nothing of the kinds that were asked for. */
static double bases_for_each_feature(const struct genome_truth *truth)
{
    const struct annotation *annotation = &truth->annotation;
    bool is_used[SEGUE_SEGMENTER_MAX_LABELS] = {0};
    bool *is_counted = allocate(annotation->name_count, sizeof *is_counted);
    double bases = 0, features = 0;
    for (int64_t i = 0; i < annotation->count; i++) {
        const struct annotated_sequence *sequence = &annotation->sequences[i];
        bases += (double)sequence->reach;
        for (int64_t j = 0; j < sequence->count; j++) {
            const struct feature *feature = &sequence->features[j];
            is_used[feature->label] = true;
            features += !annotation->has_transcripts || !is_counted[feature->transcript];
            if (annotation->has_transcripts)
                is_counted[feature->transcript] = true;
        }
    }
    free(is_counted);
    for (int32_t label = 0; label < annotation->labels.label_count; label++)
        if (truth->source->feature && !is_used[label])
            fail("%s has no row of the kind '%s'", annotation->path,
                 annotation->labels.labels[label]);
    if (features == 0 && annotation->has_transcripts)
        fail("%s has no coding gene; to take other kinds of row as labels, use --feature",
             annotation->path);
    if (features == 0)
        fail("%s has no row that gives a label", annotation->path);
    return bases / features;
}

struct genome_truth *genome_truth_open(const struct source *source, struct schema *schema)
{
    struct genome_truth *truth = allocate(1, sizeof *truth);
    *truth = (struct genome_truth){.source = source,
                                   .schema = schema,
                                   .annotation = read_annotation(source, schema),
                                   .longest_empty = SEGUE_SEGMENTER_MAX_LENGTH,
                                   .unnamed = json_object()};
    if (source->truth != TRUTH_PREDICTED)
        truth->longest_empty = FEW_FEATURES * bases_for_each_feature(truth);
    settle_labels(truth);
    return truth;
}

void genome_truth_close(struct genome_truth *truth)
{
    annotation_free(&truth->annotation);
    json_decref(truth->unnamed);
    free(truth->first_name);
    free(truth->first_unknown);
    free(truth);
}

/* Labelling a record */

/* What chr1, Chr1 and 1 have in common. To be freed. */
static char *stem_of(const char *name)
{
    char *stem = format_text("%s", name + (strncasecmp(name, "chr", 3) == 0 ? 3 : 0));
    for (char *letter = stem; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return stem;
}

static void fill_background(struct schema *schema, const char *path, struct segment_list *truth)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < truth->count; i++) {
        segue_segment segment = truth->items[i];
        if (segment.label == NO_LABEL && schema->background != NO_LABEL)
            segment.label = schema->background;
        if (segment.label == NO_LABEL) {
            segment.label = schema_add_label(schema, "background", path, 1);
            schema->background = schema->is_settled ? NO_LABEL : segment.label;
        }
        if (kept > 0 && segment.label == schema->background &&
            truth->items[kept - 1].label == segment.label)
            truth->items[kept - 1].end = segment.end;
        else
            truth->items[kept++] = segment;
    }
    truth->count = kept;
}

void genome_truth_label(struct genome_truth *truth, struct record *record)
{
    const struct annotation *annotation = &truth->annotation;
    struct annotated_sequence empty = {0}, *sequence = annotation_find(annotation, record->name);
    if (!truth->first_name)
        truth->first_name = format_text("%s", record->name);
    if (!sequence) {
        char *stem = stem_of(record->name);
        json_object_set_new_nocheck(truth->unnamed, stem, json_string_nocheck(record->name));
        free(stem);
        if ((double)record->length > truth->longest_empty) {
            if (truth->unknown_records++ == 0)
                truth->first_unknown = format_text("%s", record->name);
            return;
        }
        sequence = &empty;
    }
    sequence->is_in_fasta = true;
    if (sequence->reach > record->length && !sequence->is_circular && !truth->source->clip)
        fail("%s, line %zu: the end, %" PRId64 ", is past that of %s, which has %" PRId64
             " bases in %s; if the sequence was cut short, use --clip",
             annotation->path, sequence->reach_line, sequence->reach, record->name, record->length,
             truth->source->input);
    if (annotation->has_transcripts) {
        truth->overlapped_genes +=
            label_genes(annotation, sequence, truth->source->truth == TRUTH_PREDICTED, record);
        return;
    }
    for (int64_t i = 0; i < sequence->count; i++)
        sequence->features[i].label = truth->labels[sequence->features[i].label];
    label_stretches(sequence, record);
    fill_background(truth->schema, annotation->path, &record->truth);
}

static void check_names(const struct genome_truth *truth)
{
    const struct annotation *annotation = &truth->annotation;
    const struct annotated_sequence *absent = NULL;
    bool any_matches = false;
    for (int64_t i = 0; i < annotation->count; i++) {
        const struct annotated_sequence *sequence = &annotation->sequences[i];
        any_matches |= sequence->is_in_fasta;
        if (sequence->is_in_fasta)
            continue;
        absent = absent ? absent : sequence;
        char *stem = stem_of(sequence->name);
        const char *alike = json_string_value(json_object_get(truth->unnamed, stem));
        free(stem);
        if (alike)
            fail("%s, line %zu: %s has no sequence '%.100s', but has '%.100s'; give them one name",
                 annotation->path, sequence->first_line, truth->source->input, sequence->name,
                 alike);
    }
    if (absent && !any_matches)
        fail("%s, line %zu: %s has no sequence '%.100s', nor any other that is named there; its "
             "first is '%.100s'",
             annotation->path, absent->first_line, truth->source->input, absent->name,
             truth->first_name);
    if (absent && !truth->source->clip && !truth->source->is_selective)
        fail("%s, line %zu: %s has no sequence '%.100s'; if it is meant to hold only a part of the "
             "genome, use --clip",
             annotation->path, absent->first_line, truth->source->input, absent->name);
}

void genome_truth_finish(const struct genome_truth *truth)
{
    const char *path = truth->annotation.path;
    check_names(truth);
    if (truth->unknown_records)
        note("%s has nothing on %s%s, so those bases' labels count as unknown", path,
             truth->first_unknown, truth->unknown_records > 1 ? " and other long sequences" : "");
    if (truth->overlapped_genes)
        note("%s: genes left out for overlapping longer ones: %" PRId64, path,
             truth->overlapped_genes);
}
