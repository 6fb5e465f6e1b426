/* What is read from a user's files, whatever their format. */
#ifndef SEGUE_TOOL_SEGMENT_RECORDS_H
#define SEGUE_TOOL_SEGMENT_RECORDS_H

#include <jansson.h>
#include <segue/segmenter.h>

#define NO_LABEL (-1)

/* How files become records. A reader makes it from the training data, and it is saved with the
 * model, so that other files are then read in the same way. */
struct schema {
    bool is_settled; /* by a model or an earlier file: a reader follows it, and only adds labels */
    segue_segmenter_input input;
    int64_t columns;
    bool whole_ends;
    char *labels[SEGUE_SEGMENTER_MAX_LABELS];
    int32_t label_count;
    int32_t background; /* the label of what lies between the things sought, or NO_LABEL */
    json_t *details;    /* an object, for whatever else the format must remember */
};

struct schema schema_new(void);
void schema_free(struct schema *schema);

/* The label of exactly this name, or NO_LABEL. */
int32_t schema_find_label(const struct schema *schema, const char *name);

/* The same, but a new name is added. One too many, or one that is not text, fails at its place. */
int32_t schema_add_label(struct schema *schema, const char *name, const char *path, size_t line);

/* The same for a field of a table, where 1.0 is 1 and letter case seldom counts. */
int32_t schema_add_alike(struct schema *schema, const char *name, const char *path, size_t line);

/* Names the labels that no file does: those of genes, or else by their numbers. In DNA the first
 * is the background. */
void schema_name_labels(struct schema *schema, int32_t count);

/* The same as schema_find_label for a name that `option` gave, but it fails if there is none. */
int32_t schema_choose_label(const struct schema *schema, const char *option, const char *name);

json_t *labels_as_json(const struct schema *schema);

/* The zero value is empty. */
struct segment_list {
    segue_segment *items;
    int64_t count, capacity;
};

void segment_list_add(struct segment_list *list, segue_segment segment);

/* A sequence, a sentence or a recording. It owns its name, its data and its truth. */
struct record {
    char *name;
    int64_t length;
    void *data;                /* as in segue_segmenter_record */
    struct segment_list truth; /* likewise, so the background has segments too */
    size_t origin;             /* the reader's own, to find the record in its file again */
    /* Unless NULL, what its file shows at each position, and a word for that, such as "token". The
     * array is the record's, and the strings are the reader's. */
    const char **marks, *mark_noun;
};

segue_segmenter_record record_view(const struct record *record);
void record_free(struct record *record);

#endif
