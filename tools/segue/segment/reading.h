/* The records that a command's options name, in batches. */
#ifndef SEGUE_TOOL_SEGMENT_READING_H
#define SEGUE_TOOL_SEGMENT_READING_H

#include "command.h"
#include "formats.h"

struct reading {
    struct text_list inputs, annotations;
    const char *format_name, *record_names;
    struct source source; /* what all the files share */

    const struct format *format;
    struct schema *schema;
    struct source *sources;
    void **readers; /* all stay open, as their records point into them */
    size_t file;    /* the one being read */
    json_t *chosen; /* for each name in --records, whether it was met; or NULL for all */
    int64_t records, positions, known_positions; /* so far */
};

/* Returns the number of options, which it puts after the `count` that are there. */
enum { READING_OPTIONS = 10 };
size_t reading_options(struct reading *reading, struct command_option *options, size_t count);

/* `expected` is a model's format, or NULL. */
void reading_open(struct reading *reading, const struct format *expected, struct schema *schema,
                  enum truth truth);
void reading_close(struct reading *reading);

/* The same records, with the labels that another program wrote to `path`. It borrows from `of`,
 * which has one input. */
struct reading reading_of_predictions(const struct reading *of, const char *path);

struct batch {
    struct record *records;
    segue_segmenter_record *views;
    int64_t count;
};

/* Takes records until it has at least so many positions. The batch is empty at the end. */
struct batch reading_next(struct reading *reading, int64_t positions);
void batch_free(struct batch *batch);

#endif
