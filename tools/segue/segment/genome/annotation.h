/* An annotation's rows, by the sequence that they describe. gff_read.c and bed_read.c read them. */
#ifndef SEGUE_TOOL_GENOME_ANNOTATION_H
#define SEGUE_TOOL_GENOME_ANNOTATION_H

#include "segment/records.h"
#include "text_file.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

enum { NO_NAME = -1 };

struct feature {
    int64_t begin, end; /* from 0, and the end is exclusive */
    int64_t order;      /* among its sequence's features, as read */
    int32_t label;      /* a segue_gene_label in a transcript; else one of the annotation's */
    bool continues;     /* a stretch of its label that began before it */
    /* These are for a part of a transcript. */
    bool is_stop_codon;
    int64_t transcript, id; /* numbers of names */
};

struct annotated_sequence {
    char *name;
    size_t first_line;
    int64_t reach; /* the greatest end of any row */
    size_t reach_line;
    bool is_circular, is_in_fasta;
    struct feature *features;
    int64_t count, capacity;
};

struct annotation {
    const char *path;
    bool has_transcripts; /* rather than stretches that have labels */
    struct schema labels; /* those of such stretches */
    struct annotated_sequence *sequences;
    int64_t count, capacity;
    json_t *sequence_numbers, *name_numbers;
    int64_t *parents; /* for each name: what it belongs to, or NO_NAME */
    int64_t name_count, name_capacity;
};

struct annotation annotation_new(const char *path);
void annotation_free(struct annotation *annotation);

/* NULL if no row names it. */
struct annotated_sequence *annotation_find(const struct annotation *annotation, const char *name);

/* Counts the file's last line as a row on the named sequence, which lasts until the next call. */
struct annotated_sequence *annotation_add_row(struct annotation *annotation,
                                              const struct text_file *file, const char *name,
                                              int64_t end);

void add_feature(struct annotated_sequence *sequence, struct feature feature);

/* The number of a gene's, a transcript's or a part's name. NULL gets a new number each time. */
int64_t annotation_name(struct annotation *annotation, const char *name);

/* What the readers share. */

/* Cuts a line into at most `most` fields, at its tabs or, if it has none, at its spaces. Returns
 * their number, without any empty ones at the end. */
int split_fields(char *line, char **fields, int most);

/* Takes the blanks, and then a pair of quotes, from around a text. */
char *trim(char *text);

/* Whether a line is empty, a comment, or a genome browser's settings. */
bool is_remark(char *const *fields, int count);

/* Whether a row's field for the start holds that column's name. */
bool is_header(const char *start);

int64_t parse_coordinate(const struct text_file *file, const char *what, const char *field);

#endif
