#include "samples.h"

#include <math.h>
#include <stdlib.h>

#define GAP SEGUE_INSERTION_GAP
#define BAD SEGUE_BAD_ARGUMENT

#define EXPECT_BAD_CONFIG(field, value, status, cause)                                             \
    do {                                                                                           \
        segue_insertion_config config = small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY);   \
        segue_insertion_model *model;                                                              \
        config.field = value;                                                                      \
        FAILS(segue_insertion_create(context, &config, 0, &model), status, cause);                 \
        cr_expect_null(model);                                                                     \
    } while (0)

DEVICE_TEST(bad_arguments, configs)
{
    EXPECT_BAD_CONFIG(vocabulary, 0, BAD, "vocabulary is 0");
    EXPECT_BAD_CONFIG(vocabulary, INT64_MAX, SEGUE_PAST_LIMIT, "vocabulary");
    EXPECT_BAD_CONFIG(max_length, SEGUE_INSERTION_MAX_LENGTH + 1, SEGUE_PAST_LIMIT, "max_length");
    EXPECT_BAD_CONFIG(max_prompt, -1, BAD, "max_prompt is -1");
    EXPECT_BAD_CONFIG(order, 3, BAD, "order is 3");
    EXPECT_BAD_CONFIG(stop, 2, BAD, "stop is 2");
    EXPECT_BAD_CONFIG(decoder.layers, INT64_MAX, SEGUE_PAST_LIMIT, "decoder.layers");
    EXPECT_BAD_CONFIG(decoder.heads, 16, BAD, "decoder.heads is 16");
    EXPECT_BAD_CONFIG(decoder.width, 1024, BAD, "decoder.heads is 2");
    EXPECT_BAD_CONFIG(posterior.heads, 0, BAD, "posterior.heads is 0");
    segue_insertion_model *model;
    FAILS(segue_insertion_create(context, NULL, 0, &model), BAD, "config is NULL");
    FAILS(segue_insertion_suggest(context, NULL, 0, NULL), BAD, "config is NULL");
    segue_insertion_destroy(NULL);
    segue_insertion_trainer_destroy(NULL);
}

static bool receive_nothing(void *user, const segue_insertion_sample *given)
{
    (void)user, (void)given;
    cr_expect_fail("a call that is refused gave a sample");
    return false;
}

DEVICE_TEST(bad_arguments, examples_and_requests)
{
    const struct {
        segue_insertion_example example;
        segue_status status;
        const char *cause;
    } cases[] = {
        {{TOKENS(0, V), NO_TOKENS}, BAD, "[1].prompt.ids[1] is 3"},
        {{TOKENS(GAP), NO_TOKENS}, BAD, "[1].prompt.ids[0] is -1"},
        {{TOKENS(0, 0, 0, 0), NO_TOKENS}, SEGUE_PAST_LIMIT, "[1].prompt has 4 tokens"},
        {{{NULL, 2}, NO_TOKENS}, BAD, "[1].prompt.ids is NULL"},
        {{NO_TOKENS, TOKENS(0, -2)}, BAD, ".ids[1] is -2"},
        {{NO_TOKENS, TOKENS(0, 0, 0, 0, 0)}, SEGUE_PAST_LIMIT, " has 5 "},
        {{NO_TOKENS, {NULL, -1}}, BAD, " has -1 tokens"},
    };
    segue_insertion_model *model = new_model(context, small_config(0, 0), 1);
    const segue_insertion_sampling_params sampling = {.receive = receive_nothing};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const segue_insertion_example examples[2] = {[1] = cases[i].example};
        const segue_insertion_request requests[2] = {
            [1] = {examples[1].prompt, examples[1].target}};
        segue_insertion_config config = small_config(0, 0);
        segue_insertion_trainer *trainer;
        double scores[2];
        FAILS(segue_insertion_suggest(context, examples, 2, &config), cases[i].status,
              cases[i].cause);
        FAILS(segue_insertion_trainer_create(model, examples, 2, NULL, &trainer), cases[i].status,
              cases[i].cause);
        FAILS(segue_insertion_score(model, examples, 2, NULL, scores), cases[i].status,
              cases[i].cause);
        FAILS(segue_insertion_generate(model, requests, 2, &sampling), cases[i].status,
              cases[i].cause);
        cr_expect_null(trainer);
    }
    segue_insertion_destroy(model);
}

#define TRAIN(count, ...)                                                                          \
    segue_insertion_trainer_create(model, &example, count,                                         \
                                   &(segue_insertion_training_params){__VA_ARGS__}, &trainer)
#define SCORE(count, ...)                                                                          \
    segue_insertion_score(model, &example, count, &(segue_insertion_scoring_params){__VA_ARGS__},  \
                          &score)
#define GENERATE(count, ...)                                                                       \
    segue_insertion_generate(                                                                      \
        model, NULL, count,                                                                        \
        &(segue_insertion_sampling_params){.receive = receive_nothing, __VA_ARGS__})

DEVICE_TEST(bad_arguments, params)
{
    const int32_t ids[SEGUE_INSERTION_MAX_EXACT + 1] = {0};
    const segue_insertion_example example = {.target = {ids, sizeof ids / sizeof *ids}};
    segue_insertion_config config = small_config(SEGUE_ORDER_LEARNED, SEGUE_STOP_BY_POLICY);
    config.max_length = 20;
    segue_insertion_model *model = new_model(context, config, 1);
    segue_insertion_trainer *trainer;
    double score;
    FAILS(TRAIN(0, .seed = 0), BAD, "count is 0");
    FAILS(TRAIN(1, .batch = -1), BAD, "batch is -1");
    FAILS(TRAIN(1, .batch = INT64_MAX), SEGUE_PAST_LIMIT, "batch");
    FAILS(TRAIN(1, .draws = 1), BAD, "draws is 1");
    FAILS(TRAIN(1, .uniform_share = NAN), BAD, "uniform_share is nan");
    FAILS(TRAIN(1, .dropout = 1), BAD, "is 1");
    FAILS(TRAIN(1, .precision = 7), BAD, "precision is 7");
    FAILS(TRAIN(1, .optimizer.steps = -5), BAD, "steps is -5");
    FAILS(TRAIN(1, .optimizer.average_decay = 0.9), BAD, "average_decay is 0.9");
    FAILS(SCORE(-1, .seed = 0), BAD, "count is -1");
    FAILS(SCORE(1, .exact = true), SEGUE_PAST_LIMIT, "17 tokens");
    FAILS(SCORE(1, .draws = -1), BAD, "draws is -1");
    FAILS(SCORE(1, .precision = 7), BAD, "precision is 7");
    FAILS(segue_insertion_score(model, &example, 1, NULL, NULL), BAD, "scores is NULL");
    FAILS(segue_insertion_score(model, NULL, 1, NULL, &score), BAD, "examples is NULL");
    FAILS(GENERATE(-1, .seed = 0), BAD, "count is -1");
    FAILS(GENERATE(1, .max_length = 21), SEGUE_PAST_LIMIT, "max_length is 21");
    FAILS(GENERATE(1, .min_insertions = 21), BAD, "min_insertions is 21");
    FAILS(GENERATE(1, .choice.temperature = -1), BAD, "temperature is -1");
    FAILS(GENERATE(1, .choice.top_p = 2), BAD, "top_p is 2");
    FAILS(segue_insertion_generate(model, NULL, 1, NULL), BAD, "receive");
    segue_insertion_destroy(model);
}

DEVICE_TEST(bad_arguments, weights_that_are_not_finite_fail_until_they_are_mended)
{
    const segue_insertion_example example = {.target = TOKENS(0, 1)};
    segue_insertion_model *model = new_model(context, small_config(SEGUE_ORDER_UNIFORM, 0), 1);
    float scale[MAX_WIDTH] = {NAN};
    OK(segue_weights_write(segue_insertion_weights(model), "decoder.norm.scale",
                           SEGUE_SHAPE(MAX_WIDTH), scale));
    double score;
    FAILS(GENERATE(1, .seed = 0), SEGUE_BAD_VALUE, "NaN");
    cr_expect(SCORE(1, .exact = true) == SEGUE_BAD_VALUE || isnan(score));
    cr_expect(SCORE(1, .exact = false) == SEGUE_BAD_VALUE || isnan(score));
    scale[0] = 1;
    OK(segue_weights_write(segue_insertion_weights(model), "decoder.norm.scale",
                           SEGUE_SHAPE(MAX_WIDTH), scale));
    free(generate(context, model, NULL, 1, (segue_insertion_sampling_params){0}));
    segue_insertion_destroy(model);
}

#define FLOATS(...) segue_graph_input(graph, floats(context, SEGUE_SHAPE(__VA_ARGS__), NULL))
#define INTEGERS(...) segue_graph_input(graph, integers(context, SEGUE_SHAPE(__VA_ARGS__), NULL))
#define TARGETS ((segue_insertion_targets){INTEGERS(2, 3), INTEGERS(2)})
#define LOGITS(...)                                                                                \
    &(segue_insertion_logits)                                                                      \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

/* The call may use `prefix`, of 2 draws that are padded to 3. */
#define EXPECT_REFUSAL(status, cause, piece, ...)                                                  \
    do {                                                                                           \
        segue_graph *graph = make_graph(context, (segue_graph_params){0});                         \
        segue_insertion_prefix prefix =                                                            \
            segue_insertion_cut(graph, TARGETS, INTEGERS(2, 3), INTEGERS(2));                      \
        cr_expect_not_null(prefix.slots);                                                          \
        segue_insertion_##piece(graph, __VA_ARGS__);                                               \
        FAILS(segue_graph_status(graph), status, cause);                                           \
        segue_graph_destroy(graph);                                                                \
    } while (0)

DEVICE_TEST(bad_arguments, pieces)
{
    EXPECT_REFUSAL(BAD, "kind is 3", scores, TARGETS, 3, NULL);
    EXPECT_REFUSAL(BAD, "learned is required", scores, TARGETS, SEGUE_ORDER_LEARNED, NULL);
    EXPECT_REFUSAL(BAD, "learned is given", scores, TARGETS, SEGUE_ORDER_UNIFORM, FLOATS(2, 3));
    EXPECT_REFUSAL(BAD, "learned has shape [2, 4]", scores, TARGETS, 0, FLOATS(2, 4));
    EXPECT_REFUSAL(BAD, "tokens is required", cut, (segue_insertion_targets){0}, NULL, NULL);
    EXPECT_REFUSAL(BAD, "order is float32", cut, TARGETS, FLOATS(2, 3), INTEGERS(2));
    EXPECT_REFUSAL(BAD, "steps has shape [3]", cut, TARGETS, INTEGERS(2, 3), INTEGERS(3));
    EXPECT_REFUSAL(BAD, "L at least 1", draw_order, FLOATS(2, 0), INTEGERS(2, 2));
    EXPECT_REFUSAL(SEGUE_PAST_LIMIT, "1025", draw_order, FLOATS(2, 1025), INTEGERS(2, 2));
    EXPECT_REFUSAL(BAD, "keys has shape [2]", draw_order, FLOATS(2, 3), INTEGERS(2));
    EXPECT_REFUSAL(BAD, "prefix is required", log_prefix, FLOATS(2, 3), NULL);
    EXPECT_REFUSAL(BAD, "scores has shape [2, 4]", log_prefix, FLOATS(2, 4), &prefix);
    EXPECT_REFUSAL(BAD, "logits is required", next, NULL, &prefix);
    EXPECT_REFUSAL(BAD, "first_rows is required", next, LOGITS(FLOATS(9), .content = FLOATS(9, 2)),
                   &prefix);
    EXPECT_REFUSAL(BAD, "location has shape [2, 4]", next,
                   LOGITS(FLOATS(2, 4), .content = FLOATS(2, 5, 2)), &prefix);
    EXPECT_REFUSAL(BAD, "at least one token", next,
                   LOGITS(FLOATS(2, 5), FLOATS(2, 5, 1), .stop = SEGUE_STOP_BY_CLASSIFIER),
                   &prefix);
    EXPECT_REFUSAL(BAD, "stop is 2", moves, LOGITS(FLOATS(2, 5), FLOATS(2, 5, 2), .stop = 2),
                   INTEGERS(2), 3);
    EXPECT_REFUSAL(BAD, "length is -1", moves, LOGITS(FLOATS(2, 5), .content = FLOATS(2, 5, 2)),
                   INTEGERS(2), -1);
    EXPECT_REFUSAL(BAD, "next has shape [2, 3]", elbo, FLOATS(2, 3), &prefix, FLOATS(2, 3));
    EXPECT_REFUSAL(BAD, "draws is 1", rloo, FLOATS(4), FLOATS(4), 1);
    EXPECT_REFUSAL(BAD, "draws is 3", rloo, FLOATS(4), FLOATS(4), 3);
    EXPECT_REFUSAL(BAD, "log_prefix has shape [2]", rloo, FLOATS(4), FLOATS(2), 2);
}
