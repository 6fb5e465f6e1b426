#include "arrays.h"
#include "genes.h"
#include "gff.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct gff_writer {
    const struct destination *to;
    char *seqid;    /* the present record's name, escaped */
    int64_t number; /* of the last gene or stretch */
};

/* As GFF3 asks of a seqid, which is strict enough for any column. To be freed. */
static char *escaped(const char *text)
{
    char *copy = allocate((int64_t)strlen(text) + 1, 3), *to = copy;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        to += sprintf(to, isalnum(*byte) || strchr(".:^*$@!+_?-|", *byte) ? "%c" : "%%%02X", *byte);
    return copy;
}

static void begin_row(const struct gff_writer *writer, const char *type, int64_t begin, int64_t end)
{
    fprintf(writer->to->stream, "%s\tsegue\t%s\t%" PRId64 "\t%" PRId64 "\t", writer->seqid, type,
            begin + 1, end);
}

static void begin_scored_row(const struct gff_writer *writer, const char *type,
                             const segue_segment *segment)
{
    begin_row(writer, type, segment->begin, segment->end);
    fprintf(writer->to->stream, writer->to->has_posteriors ? "%.3f\t" : ".\t", segment->posterior);
}

/* A gene that reaches a record's end may go on beyond it. The marks are NCBI's. */
static void end_gene_row(FILE *stream, int64_t begin, int64_t end, int64_t length)
{
    if (begin == 0 || end == length)
        fputs(";partial=true", stream);
    if (begin == 0)
        fputs(";start_range=.,1", stream);
    if (end == length)
        fprintf(stream, ";end_range=%" PRId64 ",.", end);
    fputc('\n', stream);
}

static void write_gene(struct gff_writer *writer, const segue_segment *first,
                       const segue_segment *last, int64_t length)
{
    FILE *stream = writer->to->stream;
    int64_t number = ++writer->number;
    char strand = strand_of(first->label);
    begin_row(writer, "gene", first->begin, last->end);
    fprintf(stream, ".\t%c\t.\tID=g%" PRId64, strand, number);
    end_gene_row(stream, first->begin, last->end, length);
    begin_row(writer, "mRNA", first->begin, last->end);
    fprintf(stream, ".\t%c\t.\tID=g%" PRId64 ".t1;Parent=g%" PRId64, strand, number, number);
    end_gene_row(stream, first->begin, last->end, length);
    for (const segue_segment *part = first; part <= last; part++) {
        begin_scored_row(writer, is_intron(part->label) ? "intron" : "CDS", part);
        if (is_intron(part->label))
            fprintf(stream, "%c\t.\t", strand);
        else
            fprintf(stream, "%c\t%d\tID=g%" PRId64 ".t1.cds;", strand, (int)part->phase, number);
        fprintf(stream, "Parent=g%" PRId64 ".t1\n", number);
    }
}

static void write_stretch(struct gff_writer *writer, const segue_segment *segment)
{
    char *type = escaped(writer->to->schema->labels[segment->label]);
    begin_scored_row(writer, type, segment);
    fprintf(writer->to->stream, ".\t.\tID=s%" PRId64 "\n", ++writer->number);
    free(type);
}

static bool are_of_one_gene(const segue_segment *before, const segue_segment *after)
{
    return strand_of(before->label) == strand_of(after->label) &&
           is_intron(before->label) != is_intron(after->label);
}

static void write_record(void *state, const struct record *record,
                         const struct prediction *prediction)
{
    struct gff_writer *writer = state;
    const struct schema *schema = writer->to->schema;
    if (record->length == 0)
        return;
    writer->seqid = escaped(record->name);
    fprintf(writer->to->stream, "##sequence-region %s 1 %" PRId64 "\n", writer->seqid,
            record->length);
    const segue_segment *end = prediction->segments + prediction->count;
    for (const segue_segment *last = prediction->segments; last < end; last++) {
        const segue_segment *first = last;
        if (first->label == schema->background)
            continue;
        if (schema->input != SEGUE_INPUT_GENES) {
            write_stretch(writer, first);
            continue;
        }
        while (last + 1 < end && are_of_one_gene(last, last + 1))
            last++;
        write_gene(writer, first, last, record->length);
    }
    free(writer->seqid);
}

static void *open_writer(const struct destination *to)
{
    struct gff_writer *writer = allocate(1, sizeof *writer);
    writer->to = to;
    fputs("##gff-version 3\n", to->stream);
    return writer;
}

const struct writer GFF_WRITER = {.extensions = (const char *const[]){".gff3", ".gff", NULL},
                                  .open = open_writer,
                                  .write = write_record,
                                  .close = free};
