#include "terms.h"

int64_t segment_end(const problem *p, segmentation path, int64_t sequence, int64_t begin)
{
    const int32_t *labels = path.labels + p->first_row[sequence];
    const int32_t *boundaries = path.boundaries + p->first_row[sequence];
    int64_t end = begin + 1;
    while (end < p->lengths[sequence] && !boundaries[end] && labels[end] == labels[begin])
        end++;
    return end;
}

void visit_terms(const problem *p, segmentation path, int64_t sequence, term_visitor *visit,
                 void *user)
{
    const int32_t *labels = path.labels + p->first_row[sequence];
    int64_t length = p->lengths[sequence];
    for (int64_t begin = 0, end; begin < length; begin = end) {
        end = segment_end(p, path, sequence, begin);
        int64_t label = labels[begin];
        int64_t beyond_table = end - begin - p->K;
        int64_t row = (beyond_table > 0 ? p->K : end - begin) - 1;

        if (begin == 0)
            visit(user, INITIAL, label, 1);
        else
            visit(user, TRANSITION, transition_at(p, row, labels[begin - 1], label), 1);
        visit(user, START, element_at(p, sequence, begin, label), 1);
        for (int64_t t = begin; t < end; t++)
            visit(user, EMISSION, element_at(p, sequence, t, label), 1);
        visit(user, DURATION, row * p->C + label, 1);
        if (beyond_table > 0)
            visit(user, TAIL, label, beyond_table);
        visit(user, END, element_at(p, sequence, end - 1, label), 1);
        if (end == length)
            visit(user, FINAL, label, 1);
    }
}

bool admits_label(const problem *p, constraints c, int64_t row, int64_t label)
{
    return (!c.labels || c.labels[row] < 0 || c.labels[row] == label) &&
           (!c.allowed || c.allowed[row * p->C + label]);
}

bool fits(const problem *p, constraints c, segmentation path, int64_t sequence)
{
    for (int64_t t = 0, next = 0; t < p->lengths[sequence]; t++) {
        int64_t row = p->first_row[sequence] + t;
        int32_t mark = c.boundaries && t > 0 ? c.boundaries[row] : 0;
        if (!admits_label(p, c, row, path.labels[row]) || (t == next ? mark < 0 : mark > 0))
            return false;
        if (t == next)
            next = segment_end(p, path, sequence, t);
    }
    return true;
}
