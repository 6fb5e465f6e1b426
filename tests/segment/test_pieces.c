/* A record's result does not depend on its company, or on how the device's memory cuts it up. */
#include "models.h"

static corpus mixed_records(segue_segmenter_input input, int64_t longest, int64_t count)
{
    corpus set = {0};
    uint64_t random = 5;
    while (set.count < count) {
        const int64_t length =
            set.count == 3 ? longest : random_between(&random, 0, set.count % 8 ? 3 : 99);
        if (input == SEGUE_INPUT_GENES)
            add_messy_dna(&set, length, &random);
        else
            add_record(&set, input, length, 9, &random);
    }
    return set;
}

static void check_company(segue_context *context, segue_segmenter_config config, int64_t longest)
{
    segue_segmenter *model = noisy_model(context, config, 1);
    corpus set = mixed_records(config.input, longest, MOST_RECORDS);
    prediction *together = predict(model, set.records, set.count);
    for (int64_t index = 0; index < set.count; index += index < 4 ? 1 : 79) {
        prediction *alone = predict(model, &set.records[index], 1);
        expect_same(model, alone, &together[index], 3e-4);
        free_predictions(alone, 1);
    }
    free_predictions(together, set.count);
    free_corpus(&set);
    segue_segmenter_destroy(model);
}

FIRST_DEVICE_TEST(slow_pieces, a_record_is_the_same_alone_and_packed)
{
    segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
    for (config.encoder = 0; config.encoder <= SEGUE_ENCODER_PAL; config.encoder++) {
        config.whole_ends = config.encoder == SEGUE_ENCODER_CONVOLUTION;
        check_company(context, config, 700);
    }
}

static void check_limits(segue_context *context, segue_segmenter_config config, int64_t longest,
                         segue_limits limits)
{
    segue_context *small =
        open_sibling(context, (segue_context_params){.cache_folder = getenv("SEGUE_TEST_CACHE"),
                                                     .limits = limits});
    segue_segmenter *model = noisy_model(context, config, 1),
                    *cramped = noisy_model(small, config, 1);
    corpus set = mixed_records(config.input, longest, 12);
    prediction *whole = predict(model, set.records, set.count),
               *cut = predict(cramped, set.records, set.count);
    for (int64_t index = 0; index < set.count; index++)
        expect_same(model, &whole[index], &cut[index], 1e-3);
    free_predictions(whole, set.count);
    free_predictions(cut, set.count);
    free_corpus(&set);
    segue_segmenter_destroy(model);
    segue_segmenter_destroy(cramped);
    segue_context_destroy(small);
}

FIRST_DEVICE_TEST(slow_pieces, kept_pieces_do_not_show)
{
    segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
    for (; config.encoder <= SEGUE_ENCODER_ATTENTION; config.encoder++) {
        config.centre = config.encoder == SEGUE_ENCODER_ATTENTION;
        check_limits(context, config, 4000, (segue_limits){SMALL_BINDINGS});
    }
}

/* The encoder's scores take 44 bytes a position, so a quarter of the memory holds only some. The
 * scan must leave room for those. */
FIRST_DEVICE_TEST(slow_pieces, pieces_that_are_computed_again_do_not_show)
{
    check_limits(context, small_config(SEGUE_INPUT_VALUES), 36000,
                 (segue_limits){.memory_bytes = 4 << 20});
}

FIRST_DEVICE_TEST(slow_pieces, of_genes_do_not_show)
{
    check_limits(context, small_config(SEGUE_INPUT_GENES), 1800,
                 (segue_limits){.binding_bytes = 1 << 19});
}

LIMITED_DEVICE_TEST(pieces, shorter_than_the_reach_are_refused, SMALL_BINDINGS)
{
    segue_segmenter_config config = small_config(SEGUE_INPUT_VALUES);
    config.layers = 8;
    segue_segmenter *model = noisy_model(context, config, 1);
    corpus set = mixed_records(config.input, 1000, 4);
    FAILS(segue_segmenter_predict(model, set.records, set.count,
                                  &(segue_segmenter_prediction_params){0}),
          SEGUE_PAST_LIMIT, "reach");
    free_corpus(&set);
    segue_segmenter_destroy(model);
}
