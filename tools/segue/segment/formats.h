/* The kinds of file that the segmenter reads and writes. A new one is a struct format and a row in
 * formats.c. What cannot be read for certain ends the process, with the file, line and cause. */
#ifndef SEGUE_TOOL_SEGMENT_FORMATS_H
#define SEGUE_TOOL_SEGMENT_FORMATS_H

#include "records.h"

#include <stdio.h>

enum truth {
    TRUTH_UNUSED, /* the files need have no labels */
    TRUTH_REQUIRED,
    TRUTH_PREDICTED /* the labels are another program's output, and may be none at all */
};

/* The user's files, and the options about them, each of which may be NULL but for `input`. */
struct source {
    const char *input;
    enum truth truth;
    bool shows_truth; /* though it is unused, labels that the input itself has are read */
    const char *annotation, *feature; /* for a genome; `feature` picks types of row as labels */
    bool is_selective; /* the user chose records, so an annotation may describe more of them */
    bool clip;         /* what an annotation has beyond the records is left out, and is no error */
    const char *label_column; /* for text and signals */
    const char *columns, *time_column, *record_column;
};

struct prediction {
    const segue_segment *segments; /* they cover the record */
    int64_t count;
    segue_marginals_request track; /* for a track: [end - begin, the schema's label_count] */
};

/* What a writer is opened with. It outlasts the writer. */
struct destination {
    FILE *stream; /* the caller checks it for errors, and closes it */
    const char *path;
    const struct schema *schema;
    const void *reader; /* of the records */
    bool has_posteriors;
    int32_t track_label; /* the one label that a track should show, or NO_LABEL for its default */
};

/* Of segments or of a track. It gets the chosen records in the order in which they were read. */
struct writer {
    const char *const *extensions; /* in lower case, with the dot; NULL ends them */
    /* Fails if the format cannot hold what the schema describes. `open` and `close` may be NULL,
     * and then the state is the destination. */
    void *(*open)(const struct destination *to);
    void (*write)(void *state, const struct record *record, const struct prediction *prediction);
    void (*close)(void *state);
};

struct format {
    const char *name; /* saved with a model */
    const char *const *extensions;
    const char *record_noun, *position_noun; /* such as "sequence" and "base" */
    bool is_annotated_apart;                 /* its labels are in a second file */

    /* Both arguments outlast the reader. An unsettled schema is complete after the last record. */
    void *(*open)(const struct source *source, struct schema *schema);
    /* Fills in a zeroed record, or returns false at the end. The caller gathers the records into
     * bounded batches, and drops those that the user did not choose. */
    bool (*next)(void *reader, struct record *record);
    void (*close)(void *reader);

    const struct writer *const *segment_writers, *const *track_writers; /* NULL ends them */
};

extern const struct format GENOME_FORMAT, CONLL_FORMAT, SIGNAL_FORMAT;

/* In any letter case, and with or without a last ".gz" or ".bgz". */
bool has_extension(const char *path, const char *const *extensions);

/* Fails if the output that `option` names ends in one of those two. */
void refuse_compression(const char *option, const char *path);

/* NULL if there is none of this name. */
const struct format *format_named(const char *name);

/* The one that --format chose; or else the input's own, by its extension. `expected`, unless NULL,
 * is a model's, and any other then fails. */
const struct format *format_choose(const char *choice, const char *input,
                                   const struct format *expected);

/* By the extension of the file that `option` names. */
const struct writer *writer_choose(const struct writer *const *writers, const char *option,
                                   const char *path);

#endif
