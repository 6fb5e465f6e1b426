#include "bed.h"

#include <inttypes.h>
#include <string.h>

enum {
    CHROM,
    START,
    END,
    NAME,
    SCORE,
    STRAND,
    THICK_START,
    THICK_END,
    COLOUR,
    BLOCK_COUNT,
    BLOCK_SIZES,
    BLOCK_STARTS,
    COLUMNS
};

static int64_t next_of_list(const struct text_file *file, const char *what, char **list)
{
    if (!*list || !**list)
        text_file_reject(file, "a %s is missing", what);
    return parse_coordinate(file, what, trim(strsep(list, ",")));
}

static void read_transcript(struct annotation *annotation, const struct text_file *file,
                            struct annotated_sequence *sequence, struct feature row, char **fields)
{
    int64_t thick_begin = parse_coordinate(file, "thick start", fields[THICK_START]);
    int64_t thick_end = parse_coordinate(file, "thick end", fields[THICK_END]);
    if (thick_begin == thick_end)
        return;
    if (thick_begin < row.begin || thick_end > row.end || thick_end < thick_begin)
        text_file_reject(file, "the thick start and end do not lie, in order, within the row");
    bool plus = strcmp(fields[STRAND], "+") == 0;
    if (!plus && strcmp(fields[STRAND], "-") != 0)
        text_file_reject(file, "a gene's strand is + or -, but this one's is '%.40s'",
                         fields[STRAND]);
    struct feature part = {.label = plus ? SEGUE_GENE_CODING_PLUS : SEGUE_GENE_CODING_MINUS,
                           .transcript = annotation_name(annotation, NULL),
                           .id = NO_NAME};
    int64_t count = parse_coordinate(file, "block count", fields[BLOCK_COUNT]);
    char *sizes = fields[BLOCK_SIZES], *starts = fields[BLOCK_STARTS];
    for (int64_t block = 1; block <= count; block++) {
        int64_t begin = row.begin + next_of_list(file, "block start", &starts);
        int64_t end = begin + next_of_list(file, "block size", &sizes);
        if (end > row.end)
            text_file_reject(file, "block %" PRId64 " goes past the row's end", block);
        part.begin = begin > thick_begin ? begin : thick_begin;
        part.end = end < thick_end ? end : thick_end;
        if (part.begin < part.end)
            add_feature(sequence, part);
    }
    if ((sizes && *sizes) || (starts && *starts))
        text_file_reject(file, "there are more blocks than the block count, %" PRId64, count);
}

static int32_t read_label(struct schema *labels, const struct text_file *file, const char *name)
{
    name = name && *name && strcmp(name, ".") != 0 ? name : "feature";
    if (labels->is_settled)
        return schema_find_label(labels, name);
    if (labels->label_count == SEGUE_SEGMENTER_MAX_LABELS - 1 &&
        schema_find_label(labels, name) == NO_LABEL)
        text_file_reject(file,
                         "the fourth column gives labels, and with '%.40s' there are more than %d; "
                         "if all rows are of one kind, keep the first three columns",
                         name, labels->label_count);
    return schema_add_label(labels, name, file->path, file->line);
}

void read_bed(struct annotation *annotation, struct text_file *file, bool genes_are_wanted)
{
    annotation->labels.is_settled = annotation->labels.label_count > 0;
    for (char *line; (line = text_file_line(file));) {
        char *fields[COLUMNS + 1] = {0};
        int count = split_fields(line, fields, COLUMNS + 1);
        if (is_remark(fields, count))
            continue;
        if (annotation->count == 0)
            annotation->has_transcripts =
                genes_are_wanted && !annotation->labels.is_settled && count >= COLUMNS;
        int needed = annotation->has_transcripts ? COLUMNS : NAME;
        if (count < needed)
            text_file_reject(file, "expected %d columns of BED, but got %d", needed, count);
        if (annotation->count == 0 && is_header(fields[START]))
            continue;
        struct feature row = {.begin = parse_coordinate(file, "start", fields[START]),
                              .end = parse_coordinate(file, "end", fields[END])};
        if (row.end < row.begin)
            text_file_reject(file, "the end, %" PRId64 ", is before the start, %" PRId64, row.end,
                             row.begin);
        struct annotated_sequence *sequence =
            annotation_add_row(annotation, file, fields[CHROM], row.end);
        if (annotation->has_transcripts)
            read_transcript(annotation, file, sequence, row, fields);
        else if (row.begin < row.end &&
                 (row.label = read_label(&annotation->labels, file, fields[NAME])) != NO_LABEL)
            add_feature(sequence, row);
    }
}
