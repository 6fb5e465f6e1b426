/* Splits a short signal into quiet and loud stretches. A stretch lasts at least three samples, so
 * the lone spike stays quiet and the lone dip stays loud. */
#include <math.h>
#include <segue/segue.h>
#include <stdio.h>
#include <stdlib.h>

enum { T = 12, K = 3, C = 2 };

static void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK) {
        fprintf(stderr, "%s\n", segue_context_error(context));
        exit(EXIT_FAILURE);
    }
}

static segue_tensor *tensor(segue_context *context, segue_dtype dtype, segue_shape shape,
                            const void *data)
{
    segue_tensor *made;
    check(context, segue_tensor_create(context, dtype, shape, data, &made));
    return made;
}

int main(int argc, char **argv)
{
    const float signal[T] = {0.1f, 0, 0.9f, 0.1f, 0, 1, 0.9f, 0.2f, 1, 0.1f, 0, 0.1f};
    float emission[T][C];
    for (int t = 0; t < T; t++) {
        emission[t][0] = -signal[t] * signal[t];
        emission[t][1] = -(1 - signal[t]) * (1 - signal[t]);
    }
    const float duration[K][C] = {{-INFINITY, -INFINITY}, {-INFINITY, -INFINITY}, {0, 0}};
    const float tail[C] = {0, 0}; /* lengths beyond K cost nothing more */
    const float transition[C][C] = {{-INFINITY, -0.5f}, {-0.5f, -INFINITY}};

    segue_context *context;
    segue_error error;
    segue_context_params params = {.device = argc > 1 ? argv[1] : "auto"};
    if (segue_context_create(&params, &context, &error) != SEGUE_OK) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }

    segue_semicrf model = {
        .emission = tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(1, T, C), emission),
        .duration = tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(K, C), duration),
        .transition = tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(C, C), transition),
        .tail = tensor(context, SEGUE_FLOAT32, SEGUE_SHAPE(C), tail),
    };
    segue_semicrf_decoding best = {
        .segments = tensor(context, SEGUE_INT32, SEGUE_SHAPE(T, 4), NULL),
        .segment_count = tensor(context, SEGUE_INT32, SEGUE_SHAPE(1), NULL),
    };
    check(context, segue_semicrf_decode(context, &model, &best));

    int32_t count, segments[T][4]; /* sequence, begin, end, label */
    check(context, segue_tensor_read(best.segment_count, &count, sizeof count));
    check(context, segue_tensor_read(best.segments, segments, sizeof segments));
    for (int i = 0; i < count; i++)
        printf("[%d, %d) %s\n", segments[i][1], segments[i][2], segments[i][3] ? "loud" : "quiet");

    segue_context_destroy(context); /* frees the tensors too */
    return EXIT_SUCCESS;
}
