#include "models.h"

static const float VALUES[4][COLUMNS] = {{1, 2}, {3, 4}, {5, 6}, {7, INFINITY}};
static const segue_segment SEGMENTS[] = {{0, 1, .label = 0}, {1, 3, .label = 1}};
static const corpus GOOD = {{{3, VALUES, SEGMENTS, 2}}, 1};

static void expect_no_model(segue_context *context, segue_segmenter_config config,
                            segue_segmenter_record record, segue_status status, const char *cause)
{
    segue_segmenter *model;
    FAILS(segue_segmenter_create(context, &config, &record, 1, 0, &model), status, cause);
    cr_expect_null(model);
}

DEVICE_TEST(bad_arguments, of_the_config)
{
#define REFUSED(field, value, status)                                                              \
    do {                                                                                           \
        segue_segmenter_config config = small_config(SEGUE_INPUT_TOKENS);                          \
        config.field = value;                                                                      \
        expect_no_model(context, config, GOOD.records[0], status, #field " is ");                  \
    } while (0)
    REFUSED(input, 4, SEGUE_BAD_ARGUMENT);
    REFUSED(columns, 0, SEGUE_BAD_ARGUMENT);
    REFUSED(columns, SEGUE_SEGMENTER_MAX_COLUMNS + 1, SEGUE_PAST_LIMIT);
    REFUSED(vocabulary, 0, SEGUE_BAD_ARGUMENT);
    REFUSED(vocabulary, SEGUE_SEGMENTER_MAX_VOCABULARY + 1, SEGUE_PAST_LIMIT);
    REFUSED(labels, 0, SEGUE_BAD_ARGUMENT);
    REFUSED(labels, SEGUE_SEGMENTER_MAX_LABELS + 1, SEGUE_PAST_LIMIT);
    REFUSED(width, -1, SEGUE_BAD_ARGUMENT);
    REFUSED(layers, 25, SEGUE_PAST_LIMIT);
    REFUSED(durations, SEGUE_SEGMENTER_MAX_DURATIONS + 1, SEGUE_PAST_LIMIT);
    REFUSED(encoder, 3, SEGUE_BAD_ARGUMENT);
    expect_no_model(context, (segue_segmenter_config){SEGUE_INPUT_GENES, .whole_ends = true},
                    GOOD.records[0], SEGUE_BAD_ARGUMENT, "whole_ends");

    segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
    config.encoder = SEGUE_ENCODER_ATTENTION;
    config.width = 7;
    expect_no_model(context, config, GOOD.records[0], SEGUE_BAD_ARGUMENT, "width is 7");
    config.width = 8;

    segue_segmenter *model;
    cr_expect_eq(segue_segmenter_create(NULL, &config, GOOD.records, 1, 0, &model),
                 SEGUE_BAD_ARGUMENT);
    FAILS(segue_segmenter_create(context, NULL, GOOD.records, 1, 0, &model), SEGUE_BAD_ARGUMENT,
          "config");
    FAILS(segue_segmenter_create(context, &config, GOOD.records, 1, 0, NULL), SEGUE_BAD_ARGUMENT,
          "model");
    FAILS(segue_segmenter_create(context, &config, NULL, 1, 0, &model), SEGUE_BAD_ARGUMENT,
          "records");
    FAILS(segue_segmenter_create(context, &config, GOOD.records, -1, 0, &model), SEGUE_BAD_ARGUMENT,
          "count");
    FAILS(segue_segmenter_create(context, &config, NULL, 0, 0, &model), SEGUE_BAD_VALUE,
          "no segments");
}

DEVICE_TEST(bad_arguments, of_the_records)
{
    const struct {
        segue_segmenter_record record;
        segue_status status;
        const char *cause;
    } cases[] = {
        {{-1, VALUES, SEGMENTS, 2}, SEGUE_BAD_ARGUMENT, "records[0].length is -1"},
        {{SEGUE_SEGMENTER_MAX_LENGTH + 1, VALUES, SEGMENTS, 2},
         SEGUE_PAST_LIMIT,
         "records[0].length"},
        {{3, NULL, SEGMENTS, 2}, SEGUE_BAD_ARGUMENT, "records[0].data is NULL"},
        {{4, VALUES, SEGMENTS, 2}, SEGUE_BAD_VALUE, "records[0].data[3, 1] is infinite"},
        {{3, VALUES, NULL, 2}, SEGUE_BAD_ARGUMENT, "2 segments at NULL"},
        {{3, VALUES, SEGMENTS, -1}, SEGUE_BAD_ARGUMENT, "-1 segments"},
        {{2, VALUES, SEGMENTS, 2}, SEGUE_BAD_VALUE, "segments[1] does not lie within"},
        {{3, VALUES, &(segue_segment){1, 1, .label = 0}, 1},
         SEGUE_BAD_VALUE,
         "segments[0] is empty"},
        {{3, VALUES, &(segue_segment){0, 1, .label = LABELS}, 1}, SEGUE_BAD_VALUE, "has a label"},
        {{3, VALUES, (segue_segment[]){SEGMENTS[1], SEGMENTS[0]}, 2},
         SEGUE_BAD_VALUE,
         "begins before"},
    };
    for (int64_t index = 0; index < COUNT(cases); index++)
        expect_no_model(context, small_config(SEGUE_INPUT_VALUES), cases[index].record,
                        cases[index].status, cases[index].cause);
    expect_no_model(context, small_config(SEGUE_INPUT_TOKENS),
                    (segue_segmenter_record){1, (int32_t[]){0, VOCABULARY}, SEGMENTS, 1},
                    SEGUE_BAD_VALUE, "data[0, 1] is not below");
    expect_no_model(context, small_config(SEGUE_INPUT_GENES),
                    (segue_segmenter_record){3, "CAT", SEGMENTS, 2}, SEGUE_BAD_VALUE, "1 genes");
}

static void expect_no_trainer(segue_context *context, segue_segmenter *model,
                              segue_segmenter_record record, segue_segmenter_training_params params,
                              segue_status status, const char *cause)
{
    segue_segmenter_trainer *trainer;
    FAILS(segue_segmenter_trainer_create(model, &record, 1, &params, &trainer), status, cause);
    cr_expect_null(trainer);
}

static segue_status fill_nothing(void *user, int64_t step, segue_graph **graph, segue_error *error)
{
    (void)user, (void)step, (void)graph, (void)error;
    return SEGUE_OK;
}

DEVICE_TEST(bad_arguments, of_training)
{
    const struct {
        segue_segmenter_training_params params;
        segue_status status;
        const char *cause;
    } cases[] = {
        {{.batch = -1}, SEGUE_BAD_ARGUMENT, "batch is -1"},
        {{.batch = INT64_MAX}, SEGUE_PAST_LIMIT, "batch"},
        {{.dropout = 1}, SEGUE_BAD_ARGUMENT, "dropout is 1"},
        {{.dropout = NAN}, SEGUE_BAD_ARGUMENT, "dropout"},
        {{.optimizer.average_decay = 0.9}, SEGUE_BAD_ARGUMENT, "average_decay"},
        {{.optimizer.steps = -1}, SEGUE_BAD_ARGUMENT, "steps"},
    };
    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_VALUES), &GOOD);
    for (int64_t index = 0; index < COUNT(cases); index++)
        expect_no_trainer(context, model, GOOD.records[0], cases[index].params, cases[index].status,
                          cases[index].cause);
    const segue_segment other[] = {{0, 1, .label = 1}, {1, 3, .label = 0}};
    expect_no_trainer(context, model, (segue_segmenter_record){3, VALUES, other, 2},
                      (segue_segmenter_training_params){0}, SEGUE_BAD_VALUE,
                      "label 0 after label 1 at 1");

    segue_segmenter_trainer *trainer;
    FAILS(segue_segmenter_trainer_create(model, GOOD.records, 1, NULL, NULL), SEGUE_BAD_ARGUMENT,
          "trainer");
    cr_expect_eq(segue_segmenter_trainer_create(NULL, GOOD.records, 1, NULL, &trainer),
                 SEGUE_BAD_ARGUMENT);
    cr_expect_eq(segue_segmenter_train(NULL, NULL, NULL), SEGUE_BAD_ARGUMENT);
    OK(segue_segmenter_trainer_create(model, GOOD.records, 1, NULL, &trainer));
    FAILS(segue_segmenter_train(trainer, &(segue_training_loop){.fill = fill_nothing}, NULL),
          SEGUE_BAD_ARGUMENT, "loop.fill");
    segue_segmenter_trainer_destroy(trainer);
    segue_segmenter_destroy(model);
}

DEVICE_TEST(bad_arguments, of_prediction)
{
    segue_segmenter *model = new_model(context, small_config(SEGUE_INPUT_VALUES), &GOOD);
    segue_segmenter_prediction_params params = {0};
    cr_expect_eq(segue_segmenter_predict(NULL, GOOD.records, 1, &params), SEGUE_BAD_ARGUMENT);
    FAILS(segue_segmenter_predict(model, GOOD.records, 1, NULL), SEGUE_BAD_ARGUMENT, "params");
    FAILS(segue_segmenter_predict(model, &(segue_segmenter_record){4, .data = VALUES}, 1, &params),
          SEGUE_BAD_VALUE, "infinite");
    float room[1];
    const segue_marginals_request requests[] = {
        {-1, 1, room}, {2, 1, room}, {0, 4, room}, {0, 1, NULL}};
    for (params.requests = requests; params.requests < requests + COUNT(requests);
         params.requests++)
        FAILS(segue_segmenter_predict(model, GOOD.records, 1, &params), SEGUE_BAD_ARGUMENT,
              "requests[0]");

    /* A failure in the scan leaves the model usable. */
    params.requests = NULL;
    fill_parameter(model, "head.bias", NAN);
    FAILS(segue_segmenter_predict(model, GOOD.records, 1, &params), SEGUE_BAD_VALUE, "NaN");
    fill_parameter(model, "head.bias", 0);
    free_predictions(predict(model, GOOD.records, 1), 1);
    segue_segmenter_destroy(model);
}
