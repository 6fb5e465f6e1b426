#include "gff.h"

#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define NO_BREAK_SPACE "\xC2\xA0"

enum { SEQID, SOURCE, TYPE, START, END, SCORE, STRAND, PHASE, ATTRIBUTES, COLUMNS };

/* Each may be NULL. `transcript` is for rows without parents: GTF's name, or GFF2's group. */
struct attributes {
    char *id, *parents, *transcript, *gene;
    bool is_circular, is_pseudogene, is_trans_spliced;
};

static bool is(const char *text, const char *word)
{
    return strcasecmp(text, word) == 0;
}

static char *unescape(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool escaped = *from == '%' && isxdigit((unsigned char)from[1]) &&
                       isxdigit((unsigned char)from[2]) && strncmp(from, "%00", 3) != 0;
        *to++ = (char)(escaped ? strtol((char[]){from[1], from[2], '\0'}, NULL, 16) : *from);
        from += escaped ? 2 : 0;
    }
    *to = '\0';
    return text;
}

/* Cuts off GFF3's key=value or GTF's key "value", in whose quotes a semicolon is text. */
static char *next_attribute(char **text, char **value)
{
    char *key = *text + strspn(*text, "; \t"), *key_end = key + strcspn(key, "=; ");
    char *begin = key_end + strspn(key_end, "= ");
    char *quote = *key_end == ' ' && *begin == '"' ? strchr(begin + 1, '"') : NULL;
    char *end = quote ? quote + 1 : begin + strcspn(begin, ";");
    *text = *end ? end + 1 : end;
    *key_end = *end = '\0';
    *value = trim(begin);
    return key;
}

/* GFF2 names a row's group first: by a lone word, or after one of these keys. */
static char *group_of(char *key, char *value, bool is_last)
{
    if (!*value)
        return is_last && *key && !is(key, ".") ? key : NULL;
    bool is_group = is(key, "name") || is(key, "Transcript") || is(key, "mRNA") || is(key, "CDS") ||
                    is(key, "Sequence");
    return is_group ? value : NULL;
}

static struct attributes parse_attributes(char *text)
{
    struct attributes found = {0};
    char *group = NULL, *origin = NULL;
    for (char *space = text; (space = strstr(space, NO_BREAK_SPACE));)
        space[0] = space[1] = ' ';
    for (bool may_be_group = text[strcspn(text, "=; ")] != '='; *text; may_be_group = false) {
        char *value, *key = next_attribute(&text, &value);
        if (may_be_group)
            group = group_of(key, value, !*text);
        if (is(key, "pseudo"))
            found.is_pseudogene = !is(value, "false");
        if (!*value)
            continue;
        if (is(key, "ID"))
            found.id = unescape(value);
        else if (is(key, "Parent"))
            found.parents = value;
        else if (is(key, "Derives_from"))
            origin = value;
        else if (is(key, "transcript_id") || is(key, "transcriptId"))
            found.transcript = value;
        else if (is(key, "gene_id"))
            found.gene = value;
        else if (is(key, "Is_circular"))
            found.is_circular = is(value, "true");
        else if (is(key, "exception"))
            found.is_trans_spliced |= strstr(value, "trans-splicing") != NULL;
    }
    found.parents = found.parents ? found.parents : origin;
    found.transcript = found.transcript ? found.transcript : group;
    return found;
}

static int64_t next_parent(struct annotation *annotation, char **parents)
{
    return annotation_name(annotation, unescape(trim(strsep(parents, ","))));
}

/* A GTF's transcripts are named within their genes: NCBI's may all be unknown_transcript_1. */
static int64_t name_transcript(struct annotation *annotation, struct attributes attributes)
{
    if (!attributes.transcript)
        return annotation_name(annotation, attributes.id ? attributes.id : attributes.gene);
    if (!attributes.gene)
        return annotation_name(annotation, attributes.transcript);
    char *name = format_text("%s\t%s", attributes.gene, attributes.transcript);
    int64_t transcript = annotation_name(annotation, name);
    int64_t gene = annotation_name(annotation, attributes.gene);
    annotation->parents[transcript] = gene;
    free(name);
    return transcript;
}

static void add_part(struct annotation *annotation, struct annotated_sequence *sequence,
                     struct feature part, struct attributes attributes)
{
    if (attributes.is_pseudogene)
        return;
    /* What lies between such parts is no intron, and may be a whole organelle's genes. */
    if (attributes.is_trans_spliced)
        attributes = (struct attributes){0};
    part.id = attributes.id ? annotation_name(annotation, attributes.id) : NO_NAME;
    do {
        part.transcript = attributes.parents ? next_parent(annotation, &attributes.parents)
                                             : name_transcript(annotation, attributes);
        add_feature(sequence, part);
    } while (attributes.parents);
}

static void read_gene_row(struct annotation *annotation, const struct text_file *file,
                          struct annotated_sequence *sequence, struct feature row, char **fields,
                          struct attributes attributes)
{
    const char *type = fields[TYPE];
    bool plus = is(fields[STRAND], "+"), minus = is(fields[STRAND], "-");
    row.is_stop_codon = is(type, "stop_codon");
    if (is(type, "CDS") || is(type, "SO:0000316") || row.is_stop_codon) {
        if (!plus && !minus)
            text_file_reject(file, "a %s's strand is + or -, but this one's is '%.40s'", type,
                             fields[STRAND]);
        row.label = plus ? SEGUE_GENE_CODING_PLUS : SEGUE_GENE_CODING_MINUS;
        add_part(annotation, sequence, row, attributes);
    } else if (is(type, "intron") && (plus || minus)) {
        row.label = plus ? SEGUE_GENE_INTRON_PLUS : SEGUE_GENE_INTRON_MINUS;
        add_part(annotation, sequence, row, attributes);
    } else if (attributes.id && attributes.parents && !is(type, "gene") && !is(type, "exon")) {
        int64_t child = annotation_name(annotation, attributes.id);
        int64_t parent = next_parent(annotation, &attributes.parents);
        annotation->parents[child] = parent;
    }
}

static int32_t find_type(const struct schema *labels, const char *type)
{
    int32_t label = schema_find_label(labels, type);
    for (int32_t other = 0; other < labels->label_count && label == NO_LABEL; other++)
        if (is(labels->labels[other], type))
            label = other;
    return label;
}

static void read_row(struct annotation *annotation, const struct text_file *file, char **fields)
{
    struct feature row = {.begin = parse_coordinate(file, "start", fields[START]) - 1,
                          .end = parse_coordinate(file, "end", fields[END])};
    if (row.begin < 0)
        text_file_reject(file, "the start is 0, but GFF counts from 1");
    if (row.end <= row.begin)
        text_file_reject(file, "the end, %" PRId64 ", is before the start, %" PRId64, row.end,
                         row.begin + 1);
    fields[SEQID][strcspn(fields[SEQID], " ")] = '\0'; /* GeneMark copies the whole header */
    struct annotated_sequence *sequence =
        annotation_add_row(annotation, file, unescape(fields[SEQID]), row.end);
    struct attributes attributes = parse_attributes(fields[ATTRIBUTES]);
    sequence->is_circular |= attributes.is_circular;
    if (annotation->has_transcripts)
        read_gene_row(annotation, file, sequence, row, fields, attributes);
    else if ((row.label = find_type(&annotation->labels, unescape(fields[TYPE]))) != NO_LABEL)
        add_feature(sequence, row);
}

void read_gff(struct annotation *annotation, struct text_file *file)
{
    annotation->has_transcripts = annotation->labels.label_count == 0;
    /* Sequences may follow the rows. */
    for (char *line; (line = text_file_line(file)) && *line != '>';) {
        char no_attributes[] = "", *fields[COLUMNS] = {[ATTRIBUTES] = no_attributes};
        int count = split_fields(line, fields, COLUMNS);
        if (is_remark(fields, count))
            continue;
        if (count < ATTRIBUTES)
            text_file_reject(file, "a row of GFF or GTF has 9 columns, but this one has %d", count);
        if (annotation->count > 0 || !is_header(fields[START]))
            read_row(annotation, file, fields);
    }
}
