#include "split.h"

#include "arrays.h"
#include "random.h"
#include "report.h"
#include "rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

struct command_option hold_out_option(struct split_choices *choices)
{
    return (struct command_option){"hold-out", "SHARE", "of the rows, to evaluate on (default 0.5)",
                                   .text = &choices->share};
}

struct command_option in_order_option(struct split_choices *choices)
{
    return (struct command_option){"no-shuffle", NULL, "hold out the last rows, not random ones",
                                   .flag = &choices->in_order};
}

struct split split_rows(const struct split_choices *choices, const char *path, int64_t rows,
                        int64_t least_fitted)
{
    double share = 0.5;
    if (choices->share && !(parse_number(choices->share, &share) && share > 0 && share < 1))
        fail_usage("--hold-out is '%s'; expected a number between 0 and 1", choices->share);
    struct split split = {.held_out = (int64_t)ceil(share * (double)rows - 1e-9)};
    split.fitted = rows - split.held_out;
    if (split.fitted < least_fitted || split.held_out < 1)
        fail("%s has too few samples: of its %" PRId64 " rows, %" PRId64
             " are held out and %" PRId64 " left to fit to; expected at least 1 and %" PRId64,
             path, rows, split.held_out, split.fitted, least_fitted);
    split.rows = allocate(rows, sizeof *split.rows);
    uint64_t state = choices->seed;
    for (int64_t i = 0; i < rows; i++) {
        int64_t place = choices->in_order ? i : (int64_t)(random_uniform(&state) * (double)(i + 1));
        split.rows[i] = split.rows[place];
        split.rows[place] = i;
    }
    return split;
}

void *split_arrange(const struct split *split, const void *array, size_t row_bytes)
{
    int64_t rows = split->fitted + split->held_out;
    char *copy = allocate(rows, row_bytes);
    for (int64_t i = 0; i < rows; i++)
        memcpy(copy + (size_t)i * row_bytes,
               (const char *)array + (size_t)split->rows[i] * row_bytes, row_bytes);
    return copy;
}
