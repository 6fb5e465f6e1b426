/* Splits a signal into quiet and loud stretches while it arrives, and prints each stretch as soon
 * as no later sample can change it. */
#include <inttypes.h>
#include <math.h>
#include <segue/segue.h>
#include <stdio.h>
#include <stdlib.h>

enum { T = 24, BLOCK = 4, K = 3, C = 2 };

static void check(const segue_context *context, segue_status status)
{
    if (status != SEGUE_OK) {
        fprintf(stderr, "%s\n", segue_context_error(context));
        exit(EXIT_FAILURE);
    }
}

static segue_tensor *tensor(segue_context *context, segue_shape shape, const void *data)
{
    segue_tensor *made;
    check(context, segue_tensor_create(context, SEGUE_FLOAT32, shape, data, &made));
    return made;
}

static void print_settled(segue_context *context, segue_stream *stream)
{
    for (;;) {
        segue_stream_segment segment;
        size_t count;
        check(context, segue_stream_take(stream, &segment, 1, &count));
        if (count == 0)
            return;
        printf("[%" PRId64 ", %" PRId64 ") %s\n", segment.begin, segment.end,
               segment.label ? "loud" : "quiet");
    }
}

int main(int argc, char **argv)
{
    const float signal[T] = {0, 0, 1, 0, 0, 0, 1, 1, 1, 0, 1, 1,
                             1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1};
    const float duration[K][C] = {{-INFINITY, -INFINITY}, {-INFINITY, -INFINITY}, {0, 0}};
    const float tail[C] = {-0.1f, -0.1f};
    const float transition[C][C] = {{-INFINITY, -1}, {-1, -INFINITY}};

    segue_context *context;
    segue_error error;
    segue_context_params params = {.device = argc > 1 ? argv[1] : "auto"};
    if (segue_context_create(&params, &context, &error) != SEGUE_OK) {
        fprintf(stderr, "%s\n", error.message);
        return EXIT_FAILURE;
    }
    segue_stream_tables tables = {
        .duration = tensor(context, SEGUE_SHAPE(K, C), duration),
        .transition = tensor(context, SEGUE_SHAPE(C, C), transition),
        .tail = tensor(context, SEGUE_SHAPE(C), tail),
    };
    segue_stream *stream;
    check(context, segue_stream_create(context, &tables, &stream));

    segue_tensor *block = tensor(context, SEGUE_SHAPE(BLOCK, C), NULL);
    for (int first = 0; first < T; first += BLOCK) {
        float emission[BLOCK][C], now[C];
        for (int t = 0; t < BLOCK; t++)
            for (int c = 0; c < C; c++)
                emission[t][c] = -2 * fabsf(signal[first + t] - (float)c);
        check(context, segue_tensor_write(block, emission, sizeof emission));
        check(context, segue_stream_push(stream, &(segue_stream_scores){.emission = block}));
        check(context, segue_stream_probabilities(stream, C, NULL, now));
        printf("after %d samples: loud with probability %.2f\n", first + BLOCK, now[1]);
        print_settled(context, stream);
    }
    check(context, segue_stream_finish(stream, NULL));
    print_settled(context, stream);

    segue_stream_destroy(stream);
    segue_context_destroy(context);
    return EXIT_SUCCESS;
}
