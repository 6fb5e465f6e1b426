#include "step_sizes.h"

#include <math.h>

enum { ROW_MULTIPLE = 64, LEAST_PADDED = 16 };

/* The decoder's rows are what a batch should run out of, so the rest has some to spare. */
insertion_sizes segue_insertion_step_sizes(const insertion_census *census, int64_t batch,
                                           int64_t draws_each)
{
    const double spared = (double)batch + 2 * sqrt((double)batch);
    const uint64_t longest = insertion_most_rows(census);
    const uint64_t rows = (uint64_t)(((double)batch + 0.5) * insertion_mean_rows(census, 0.5));
    const uint64_t whole_rows = (uint64_t)(spared * insertion_mean_rows(census, 1));
    return (insertion_sizes){
        .sequences = (int64_t)spared,
        .prompt = (int64_t)census->longest_prompt,
        .length = (int64_t)most(census->longest_target, 1),
        .whole_rows = (int64_t)round_up(most(whole_rows, longest), ROW_MULTIPLE),
        .draws = (int64_t)spared * draws_each,
        .rows = (int64_t)round_up(most(rows, longest) * draws_each, ROW_MULTIPLE),
    };
}

static insertion_census count_up_to(const segue_insertion_example *examples, uint64_t count,
                                    int64_t rows)
{
    insertion_census census = {0};
    for (uint64_t index = 0; index < count; index++)
        if (insertion_rows_of(examples[index].prompt, examples[index].target.length) <= rows)
            segue_insertion_count(&census, &examples[index]);
    return census;
}

static int64_t rows_for(int64_t sequences, insertion_sizes sizes, int64_t bound)
{
    return (int64_t)least(round_up(sequences * insertion_columns(sizes), ROW_MULTIPLE), bound);
}

bool segue_insertion_shorten_step(const segue_insertion_example *examples,
                                  const insertion_census *census, insertion_sizes *sizes)
{
    const int64_t columns = insertion_columns(*sizes);
    insertion_census best = {0};
    double least_cost = (double)columns / 2; /* the mean columns of a step */
    for (int64_t bound = columns / 4; bound >= LEAST_PADDED; bound /= 2) {
        const insertion_census shorter = count_up_to(examples, census->count, bound);
        const double fits =
            pow((double)shorter.count / (double)census->count, (double)sizes->sequences);
        const double cost =
            fits * (double)insertion_most_rows(&shorter) + (1 - fits) * (double)columns;
        if (cost < least_cost) {
            least_cost = cost;
            best = shorter;
        }
    }
    if (best.count == 0)
        return false;
    sizes->prompt = (int64_t)best.longest_prompt;
    sizes->length = (int64_t)most(best.longest_target, 1);
    sizes->whole_rows = rows_for(sizes->sequences, *sizes, sizes->whole_rows);
    sizes->rows = rows_for(sizes->draws, *sizes, sizes->rows);
    return true;
}
