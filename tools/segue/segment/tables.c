#include "tables.h"

#include "arrays.h"
#include "rows.h"
#include "text.h"

#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const TABLE_EXTENSIONS[] = {".csv", ".tsv", NULL};

struct table_output {
    const struct destination *to;
    int separator;
    bool has_header; /* it waits for a record, which says what its marks are */
};

static void *open_table(const struct destination *to)
{
    struct table_output *table = allocate(1, sizeof *table);
    bool is_tabbed = has_extension(to->path, (const char *const[]){".tsv", NULL});
    *table = (struct table_output){to, is_tabbed ? '\t' : ',', false};
    return table;
}

static void write_text(const struct table_output *table, const char *text, int after)
{
    bool is_formula =
        *text && strchr(FORMULA_MARKS, *text) && text[1] && !parse_number(text, &(double){0});
    char *guarded = is_formula ? format_text("'%s", text) : NULL;
    text = guarded ? guarded : text;
    if (strpbrk(text, ",;\t\"\n"))
        csv_fwrite(table->to->stream, text, strlen(text));
    else
        fputs(text, table->to->stream);
    fputc(after, table->to->stream);
    free(guarded);
}

static void write_segments(void *state, const struct record *record,
                           const struct prediction *prediction)
{
    struct table_output *table = state;
    const struct destination *to = table->to;
    int gap = table->separator, after_posterior = record->marks ? gap : '\n';
    if (!table->has_header) {
        fprintf(to->stream, "record%cbegin%cend%clabel%cposterior%c", gap, gap, gap, gap,
                after_posterior);
        if (record->marks)
            fprintf(to->stream, "first_%s%clast_%s\n", record->mark_noun, gap, record->mark_noun);
        table->has_header = true;
    }
    for (int64_t i = 0; i < prediction->count; i++) {
        const segue_segment *segment = &prediction->segments[i];
        write_text(table, record->name, gap);
        fprintf(to->stream, "%" PRId64 "%c%" PRId64 "%c", segment->begin, gap, segment->end, gap);
        write_text(table, to->schema->labels[segment->label], gap);
        bool is_intergenic =
            to->schema->input == SEGUE_INPUT_GENES && segment->label == SEGUE_GENE_NONE;
        if (to->has_posteriors && !is_intergenic)
            fprintf(to->stream, "%.4g", segment->posterior);
        fputc(after_posterior, to->stream);
        if (record->marks) {
            write_text(table, record->marks[segment->begin], gap);
            write_text(table, record->marks[segment->end - 1], '\n');
        }
    }
}

static void write_track(void *state, const struct record *record,
                        const struct prediction *prediction)
{
    struct table_output *table = state;
    const struct destination *to = table->to;
    int gap = table->separator;
    int32_t labels = to->schema->label_count;
    int32_t first = to->track_label == NO_LABEL ? 0 : to->track_label;
    int32_t last = to->track_label == NO_LABEL ? labels - 1 : to->track_label;
    if (!table->has_header) {
        fprintf(to->stream, "record%cposition%c", gap, gap);
        if (record->marks)
            write_text(table, record->mark_noun, gap);
        for (int32_t label = first; label <= last; label++)
            write_text(table, to->schema->labels[label], label < last ? gap : '\n');
        table->has_header = true;
    }
    const float *marginals = prediction->track.marginals;
    for (int64_t at = prediction->track.begin; at < prediction->track.end; at++) {
        write_text(table, record->name, gap);
        fprintf(to->stream, "%" PRId64 "%c", at, gap);
        if (record->marks)
            write_text(table, record->marks[at], gap);
        for (int32_t label = first; label <= last; label++)
            fprintf(to->stream, "%.4f%c", marginals[label], label < last ? gap : '\n');
        marginals += labels;
    }
}

const struct writer SEGMENT_TABLE_WRITER = {TABLE_EXTENSIONS, open_table, write_segments, free};
const struct writer TRACK_TABLE_WRITER = {TABLE_EXTENSIONS, open_table, write_track, free};
