/* The Semi-CRF that lies behind a segmenter's labels.
 *
 * It takes one step for every `stride` positions. A hidden segment has a class, and begins at some
 * offset within a step; together they make its state, offset * classes + class. So scores by
 * position and class, [N, classes], are also the scan's scores by step and state. Only genes have a
 * stride above 1, or classes other than the labels. */
#ifndef SEGUE_SEGMENT_GRAMMAR_H
#define SEGUE_SEGMENT_GRAMMAR_H

#include <segue/segmenter.h>

#define FORBIDDEN (-1e9F)

typedef struct segment_class {
    int32_t label;
    int32_t label_before; /* if the class implies it; else -1 */
    int32_t shift;        /* from where the hidden segment begins to where the label does */
    int32_t length_law;   /* the classes of one law share their durations */
    bool whole_steps;     /* its length is a multiple of the stride */
} segment_class;

typedef struct segment_grammar {
    bool of_genes;
    int32_t stride, labels, classes, states;
    int32_t length_laws;
    int32_t junctions;   /* the transitions of one junction share a score */
    int32_t least_steps; /* of a segment that may begin and end at any offsets */
    segment_class class_list[SEGUE_SEGMENTER_MAX_LABELS];
} segment_grammar;

void segue_segment_grammar(const segue_segmenter_config *config, segment_grammar *grammar);

/* The junction between two states, or -1 if the second never follows the first. */
int32_t segue_segment_junction(const segment_grammar *grammar, int32_t from, int32_t to);

static inline const segment_class *class_of(const segment_grammar *grammar, int32_t state)
{
    return &grammar->class_list[state % grammar->classes];
}

static inline int32_t offset_of(const segment_grammar *grammar, int32_t state)
{
    return state / grammar->classes;
}

/* Where the label changes in a record of that length, when a hidden segment begins at `position`.
 * What happens outside the record does not reach into it. */
static inline int64_t visible_edge(const segment_class *entered, int64_t position, int64_t length)
{
    return position < 0 ? 0 : position >= length ? length : position + entered->shift;
}

#endif
