/* A stretch of a record as SVG: its data, the truth, the prediction and how sure that is. */
#ifndef SEGUE_TOOL_SEGMENT_PICTURE_H
#define SEGUE_TOOL_SEGMENT_PICTURE_H

#include "formats.h"

struct picture {
    const struct format *format;
    const struct schema *schema;
    int32_t model_labels; /* the first of the schema's, which have marginals */
    const struct record *record;
    const struct prediction *prediction; /* its track is the stretch, and is not empty */
    bool has_posteriors;
};

/* Any but an .svg, or NULL, is bad usage. */
void picture_check_path(const char *path);

/* How much of a record's start a picture can show in detail. */
int64_t picture_default_length(const struct schema *schema, const struct record *record);

/* Errors in writing are left in the stream's state. */
void picture_draw(FILE *file, const struct picture *picture);

#endif
