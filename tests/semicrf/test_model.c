/* Every operation against the reference: each feature alone, all together, and the edge shapes. */
#include "compare.h"

static void expect_features_agree(segue_context *context, unsigned features)
{
    expect_agreement(context, PROBLEM(.B = 3, .T = 41, SMALL_TABLES, .features = features));
}

DEVICE_TEST(model, required_arrays_only)
{
    expect_features_agree(context, 0);
}

DEVICE_TEST(slow_model, tail)
{
    expect_features_agree(context, WITH_TAIL);
}

DEVICE_TEST(slow_model, start)
{
    expect_features_agree(context, WITH_START);
}

DEVICE_TEST(slow_model, end)
{
    expect_features_agree(context, WITH_END);
}

DEVICE_TEST(model, each_feature_that_needs_no_kernels_of_its_own)
{
    const unsigned features[] = {WITH_INITIAL,    WITH_FINAL, CENTRED,   RAGGED,
                                 RAGGED | PACKED, WEIGHTED,   FORBIDDING};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        expect_features_agree(context, features[i]);
}

DEVICE_TEST(slow_model, transition_by_duration)
{
    expect_features_agree(context, BY_DURATION);
}

DEVICE_TEST(model, everything)
{
    expect_features_agree(context, ALL_ARRAYS);
    expect_features_agree(context, EVERYTHING & ~BY_DURATION);
    expect_features_agree(context, EVERYTHING);
    expect_features_agree(context, EVERYTHING | PACKED);
}

DEVICE_TEST(model, centring_a_label_that_is_forbidden_throughout)
{
    problem p = PROBLEM(.B = 2, .T = 41, SMALL_TABLES, .features = CENTRED);
    for (int64_t t = 0; t < p.T; t++)
        p.scores[EMISSION][element_at(&p, 0, t, 1)] = -1e9f;
    expect_agreement(context, p);
}

DEVICE_TEST(slow_shapes, one_duration)
{
    problem p = PROBLEM(.B = 3, .T = 41, .K = 1, .C = 4, .features = ALL_ARRAYS | RAGGED);
    p.scores[TAIL][0] = -INFINITY;
    expect_agreement(context, p);
}

DEVICE_TEST(slow_shapes, one_label)
{
    expect_agreement(context, PROBLEM(.B = 3, .T = 41, .K = 6, .C = 1, .features = ALL_ARRAYS));
}

DEVICE_TEST(slow_shapes, more_durations_than_positions)
{
    expect_agreement(context, PROBLEM(.B = 3, .T = 20, AWKWARD_TABLES, .features = ALL_ARRAYS));
}

DEVICE_TEST(slow_shapes, awkward_sizes)
{
    expect_agreement(context, PROBLEM(.B = 5, .T = 333, AWKWARD_TABLES,
                                      .features = ALL_ARRAYS | RAGGED | FORBIDDING));
}

DEVICE_TEST(slow_shapes, many_durations)
{
    expect_agreement(context,
                     PROBLEM(.B = 1, .T = 2300, .K = 1030, .C = 3, .features = ALL_ARRAYS));
}

DEVICE_TEST(slow_shapes, many_labels)
{
    expect_agreement(context, PROBLEM(.B = 2, .T = 30, .K = 3, .C = 150, .features = ALL_ARRAYS));
}

DEVICE_TEST(shapes, every_length_up_to_150)
{
    int32_t lengths[151];
    for (int32_t b = 0; b < 151; b++)
        lengths[b] = b;
    expect_agreement(context, PROBLEM(.B = 151, .T = 150, SMALL_TABLES, .features = ALL_ARRAYS,
                                      .lengths = lengths));
}

LAST_DEVICE_TEST(slow_shapes, more_sequences_than_workgroups_on_an_axis)
{
    expect_agreement(context,
                     PROBLEM(.B = 66000, .T = 2, SMALL_TABLES, .features = ALL_ARRAYS | RAGGED));
}

DEVICE_TEST(shapes, no_sequences)
{
    expect_agreement(context, PROBLEM(.B = 0, .T = 7, SMALL_TABLES, .features = ALL_ARRAYS));
}

DEVICE_TEST(shapes, no_positions)
{
    expect_agreement(context, PROBLEM(.B = 2, .T = 0, SMALL_TABLES, .features = ALL_ARRAYS));
}
