/* A model, with what the tool saves beside it in order to read files for it. */
#ifndef SEGUE_TOOL_SEGMENT_SEGMENTER_H
#define SEGUE_TOOL_SEGMENT_SEGMENTER_H

#include "formats.h"
#include "lexicon.h"

struct segmenter {
    segue_context *context; /* not its own */
    segue_segmenter *model;
    const struct format *format;
    struct schema schema;
    struct lexicon lexicon; /* for tokens */
};

void segmenter_save(const struct segmenter *segmenter, const char *path);
struct segmenter segmenter_load(segue_context *context, const char *path);
void segmenter_free(struct segmenter *segmenter);

/* Turns records from a reader into what the model takes. */
void segmenter_prepare(const struct segmenter *segmenter, struct record *records, int64_t count);

#endif
