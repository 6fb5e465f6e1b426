/* Constraints in the model, and the loss for partial labels. */
#include "compare.h"
#include "terms.h"

#include <string.h>

static problem example(unsigned features)
{
    return PROBLEM(.B = 3, .T = 41, SMALL_TABLES, .features = ALL_ARRAYS | features,
                   .lengths = (int32_t[]){41, 17, 30});
}

DEVICE_TEST(constraints, each_kind_alone)
{
    expect_agreement(context, example(FIXED_LABELS));
    expect_agreement(context, example(ALLOWED_SETS));
    expect_agreement(context, example(FIXED_BOUNDARIES));
}

DEVICE_TEST(constraints, with_every_other_feature)
{
    const unsigned layouts[] = {0, PACKED, BY_DURATION, BY_DURATION | PACKED};
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        expect_agreement_with(context,
                              example(CONSTRAINED | CENTRED | WEIGHTED | FORBIDDING | layouts[i]),
                              (call_options){.views = true});
}

DEVICE_TEST(constraints, boundaries_without_boundary_scores)
{
    unsigned features = WITH_TAIL | FIXED_BOUNDARIES | RAGGED;
    expect_agreement(context, PROBLEM(.B = 3, .T = 41, SMALL_TABLES, .features = features));
    expect_agreement(context,
                     PROBLEM(.B = 3, .T = 41, SMALL_TABLES, .features = features | BY_DURATION));
}

/* The model stays possible, but not the given segmentations: one for each kind of constraint. */
DEVICE_TEST(constraints, forbid_a_given_segmentation_that_breaks_them)
{
    for (int sign = -1; sign <= 1; sign += 2) {
        problem p = example(CONSTRAINED);
        memset(p.rules.boundaries, 0, (size_t)p.rows * sizeof(int32_t));
        for (int64_t row = 0; row < p.rows; row++) {
            p.rules.labels[row] = -1;
            for (int64_t c = 0; c < p.C; c++)
                p.rules.allowed[row * p.C + c] = 1;
        }
        p.rules.labels[40] = (p.given.labels[40] + 1) % 3;
        p.rules.allowed[element_at(&p, 1, 0, p.given.labels[p.first_row[1]])] = 0;
        int64_t row = p.first_row[2] + 9;
        p.given.labels[row] = p.given.labels[row - 1];
        p.given.boundaries[row] = sign < 0;
        p.rules.boundaries[row] = sign;
        for (int64_t b = 0; b < p.B; b++)
            cr_assert_not(fits(&p, p.rules, p.given, b));
        expect_agreement(context, p);
    }
}

DEVICE_TEST(constraints, that_nothing_fits_spoil_no_other_sequence)
{
    problem p = example(CONSTRAINED | WEIGHTED);
    memset(p.rules.allowed + element_at(&p, 0, 20, 0), 0, (size_t)p.C * sizeof(int32_t));
    int64_t row = p.first_row[2] + 7;
    p.rules.labels[row - 1] = 0;
    p.rules.labels[row] = 1;
    p.rules.boundaries[row] = -1;
    expect_agreement(context, p);
}

/* Marks on every row, so that whichever rows begin and end a window have them. */
static problem marked_throughout(unsigned features)
{
    problem p = PROBLEM(.B = 2, .T = 900, SMALL_TABLES, .lengths = (int32_t[]){900, 401},
                        .features = ALL_ARRAYS | CONSTRAINED | features);
    for (int64_t b = 0; b < p.B; b++) {
        for (int64_t t = 0, next = 0; t < p.lengths[b]; t++) {
            int64_t row = p.first_row[b] + t;
            if (p.rules.boundaries[row] == 0)
                p.known.boundaries[row] = t == next ? 1 : -1;
            if (t == next)
                next = segment_end(&p, p.given, b, t);
        }
    }
    return p;
}

LIMITED_DEVICE_TEST(constraints, across_windows, TINY_BINDINGS)
{
    const unsigned features[] = {0, PACKED | CENTRED | WEIGHTED, BY_DURATION | PACKED};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        expect_agreement_with(context, marked_throughout(features[i]),
                              (call_options){.views = true});
}

DEVICE_TEST(partial_loss, any_subset_of_what_is_known)
{
    problem p = example(FIXED_LABELS | CENTRED | WEIGHTED);
    for (int subset = 0; subset < 8; subset++) {
        problem less = p;
        less.known =
            (constraints){subset & 1 ? p.known.labels : NULL, subset & 2 ? p.known.allowed : NULL,
                          subset & 4 ? p.known.boundaries : NULL};
        expect_op_agrees(context, &less, PARTIAL_LOSS, (call_options){0});
    }
    problem_free(&p);
}

DEVICE_TEST(partial_loss, of_all_labels_leaves_only_the_cuts_open)
{
    problem p = example(WEIGHTED), labelled = p;
    labelled.known = (constraints){.labels = p.given.labels};
    results partial = device_run(context, &labelled, PARTIAL_LOSS),
            full = device_run(context, &p, LOSS);
    expect_correct((subject){context, &labelled, PARTIAL_LOSS}, &partial);
    for (int64_t b = 0; b < p.B; b++)
        cr_expect_lt(partial.totals[b], full.totals[b] - 0.01);
    results_free(&partial);
    results_free(&full);
    problem_free(&p);
}

DEVICE_TEST(partial_loss, of_a_whole_segmentation_is_its_loss)
{
    problem p = marked_throughout(CENTRED | WEIGHTED);
    memcpy(p.known.labels, p.given.labels, (size_t)p.rows * sizeof(int32_t));
    results partial = device_run(context, &p, PARTIAL_LOSS);
    expect_correct((subject){context, &p, LOSS}, &partial);
    results_free(&partial);
    problem_free(&p);
}

/* The first contradicts the model's constraints, and the second is impossible in any case. */
DEVICE_TEST(partial_loss, of_labels_that_nothing_fits_is_infinite_and_has_no_gradient)
{
    const unsigned features[] = {0, BY_DURATION | PACKED | CENTRED};
    for (size_t i = 0; i < COUNT_OF(features); i++) {
        problem p = example(CONSTRAINED | WEIGHTED | features[i]);
        p.rules.labels[12] = p.given.labels[12];
        p.known.labels[12] = (p.given.labels[12] + 1) % 3;
        fill_position(&p, EMISSION, 1, 3, -INFINITY);
        subject s = {context, &p, PARTIAL_LOSS};
        results got = device_run(context, &p, PARTIAL_LOSS);
        expect_total(s, 0, got.totals[0], INFINITY);
        expect_total(s, 1, got.totals[1], INFINITY);
        expect_correct(s, &got);
        expect_op_agrees(context, &p, PARTIAL_LOSS, (call_options){.omitted = GRADIENT_BITS});
        results_free(&got);
        problem_free(&p);
    }
}
