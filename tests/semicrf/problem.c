#include "problem.h"

#include <stdlib.h>

const char *const array_names[ARRAYS] = {"emission", "duration", "transition", "tail",
                                         "start",    "end",      "initial",    "final"};

static void free_constraints(constraints c)
{
    free(c.labels);
    free(c.allowed);
    free(c.boundaries);
}

void problem_free(problem *p)
{
    for (int array = 0; array < ARRAYS; array++)
        free(p->scores[array]);
    free(p->first_row);
    free(p->lengths);
    free(p->weights);
    free(p->given.labels);
    free(p->given.boundaries);
    free_constraints(p->rules);
    free_constraints(p->known);
    free(p->queries);
}

void resize_queries(problem *p, int64_t count)
{
    free(p->queries);
    p->queries = allocate(count, sizeof *p->queries);
    p->query_rows = p->query_count = (int32_t)count;
}

bool is_by_position(enum array array)
{
    return array == EMISSION || array == START || array == END;
}

bool forbids(float score)
{
    return score <= -1e8f;
}

segue_shape position_shape(const problem *p)
{
    return p->features & PACKED ? SEGUE_SHAPE(p->rows) : SEGUE_SHAPE(p->B, p->T);
}

segue_shape array_shape(const problem *p, enum array array)
{
    if (is_by_position(array)) {
        segue_shape shape = position_shape(p);
        shape.size[shape.rank++] = p->C;
        return shape;
    }
    if (array == DURATION)
        return SEGUE_SHAPE(p->K, p->C);
    if (array == TRANSITION)
        return p->features & BY_DURATION ? SEGUE_SHAPE(p->K, p->C, p->C) : SEGUE_SHAPE(p->C, p->C);
    return SEGUE_SHAPE(p->C);
}

int64_t array_elements(const problem *p, enum array array)
{
    return segue_shape_elements(array_shape(p, array));
}

int64_t element_at(const problem *p, int64_t sequence, int64_t position, int64_t label)
{
    return (p->first_row[sequence] + position) * p->C + label;
}

int64_t transition_at(const problem *p, int64_t row, int64_t previous, int64_t label)
{
    return ((p->features & BY_DURATION ? row : 0) * p->C + previous) * p->C + label;
}

void fill_scores(problem *p, enum array array, float score)
{
    for (int64_t i = 0, count = array_elements(p, array); i < count; i++)
        p->scores[array][i] = score;
}

void fill_position(problem *p, enum array array, int64_t sequence, int64_t position, float score)
{
    for (int64_t c = 0; c < p->C; c++)
        p->scores[array][element_at(p, sequence, position, c)] = score;
}
