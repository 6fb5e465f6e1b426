#include "stretches.h"

#include <stdlib.h>

static int outer_first(const void *first, const void *second)
{
    const struct feature *a = first, *b = second;
    if (a->begin != b->begin)
        return COMPARE(a->begin, b->begin);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(b->order, a->order);
}

/* Rows of one label that overlap make one segment, but those that only touch stay two. */
static void mark_continuations(struct feature *features, int64_t count)
{
    int64_t reach[SEGUE_SEGMENTER_MAX_LABELS] = {0}, begins[SEGUE_SEGMENTER_MAX_LABELS] = {0};
    for (struct feature *row = features; row < features + count; row++) {
        if (row->begin >= reach[row->label])
            begins[row->label] = row->begin;
        row->continues = row->begin > begins[row->label];
        reach[row->label] = row->end > reach[row->label] ? row->end : reach[row->label];
    }
}

/* Labels the bases from the truth's end up to `end`. */
static void extend(struct segment_list *truth, int64_t end, int32_t label, bool joins)
{
    segue_segment *last = truth->count ? &truth->items[truth->count - 1] : NULL;
    int64_t begin = last ? last->end : 0;
    if (end <= begin)
        return;
    if (last && last->label == label && joins)
        last->end = end;
    else
        segment_list_add(truth, (segue_segment){.begin = begin, .end = end, .label = label});
}

void label_stretches(struct annotated_sequence *sequence, struct record *record)
{
    struct feature *features = sequence->features;
    if (sequence->count > 0) {
        qsort(features, (size_t)sequence->count, sizeof *features, outer_first);
        mark_continuations(features, sequence->count);
    }
    int64_t done = 0, open = 0; /* the first `open` features become a stack of unfinished ones */
    for (int64_t i = 0; i <= sequence->count; i++) {
        bool is_within = i < sequence->count && features[i].begin < record->length;
        int64_t until = is_within ? features[i].begin : record->length;
        while (open > 0 && done < until) {
            const struct feature *top = &features[open - 1];
            int64_t end = top->end < until ? top->end : until;
            extend(&record->truth, end, top->label, top->begin < done || top->continues);
            done = end > done ? end : done;
            open -= top->end <= until;
        }
        extend(&record->truth, until, NO_LABEL, false);
        done = until;
        if (is_within)
            features[open++] = features[i];
    }
}
