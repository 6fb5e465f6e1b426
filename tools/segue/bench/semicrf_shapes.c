#include "semicrf_shapes.h"

#include "arrays.h"
#include "random.h"
#include "report.h"
#include "shapes.h"

#include <math.h>
#include <string.h>

const struct shape NAMED_SHAPES[NAMED_SHAPE_COUNT] = {
    {"text", {64, 128, 8, 9}, false},        {"speech", {32, 300, 30, 39}, false},
    {"batch", {64, 1000, 100, 24}, false},   {"wide", {16, 1000, 16, 128}, false},
    {"genome", {1, 1000000, 200, 6}, false}, {"long", {4, 100000, 1000, 24}, true},
};

struct shape parse_shape(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(NAMED_SHAPES); i++)
        if (strcmp(text, NAMED_SHAPES[i].name) == 0)
            return NAMED_SHAPES[i];
    segue_shape sizes;
    if (!scan_sizes(text, 4, &sizes))
        fail_usage("--shape is '%s'; expected B,T,K,C, all positive, or one of text, speech, "
                   "batch, wide, genome and long",
                   text);
    const int64_t *size = sizes.size;
    return (struct shape){.sizes = {size[0], size[1], size[2], size[3]}};
}

static int64_t log_uniform(uint64_t *random, double least, double most)
{
    return (int64_t)(least * pow((most + 1) / least, random_uniform(random)));
}

struct shape random_shape(uint64_t *random)
{
    const double most_scores = 1e7, most_work = 1e10;
    for (;;) {
        struct sizes sizes;
        sizes.batch = log_uniform(random, 1, 256);
        sizes.length = log_uniform(random, 100, 1e6);
        sizes.durations = log_uniform(random, 2, 1000);
        sizes.labels = log_uniform(random, 2, 128);
        double scores = (double)(sizes.batch * sizes.length * sizes.labels);
        if (sizes.durations <= sizes.length && scores <= most_scores &&
            scores * (double)(sizes.durations + sizes.labels) <= most_work)
            return (struct shape){.name = "random", .sizes = sizes};
    }
}
