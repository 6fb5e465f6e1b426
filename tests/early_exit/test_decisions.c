#include "../allocate.h"
#include "../tensors.h"
#include "policies.h"

#include <math.h>
#include <string.h>

enum { EXITS = 4 };

/* [exits, samples] */
struct decisions {
    int32_t *stops, *answers;
};

static struct decisions allocate_decisions(const segue_exit_log *log)
{
    size_t count = (size_t)(log->samples * log->exits);
    return (struct decisions){allocate(count, sizeof(int32_t)), allocate(count, sizeof(int32_t))};
}

static void free_decisions(struct decisions decisions)
{
    free(decisions.stops);
    free(decisions.answers);
}

static struct decisions decide_on_host(const segue_exit_policy *policy, const segue_exit_log *log)
{
    struct decisions made = allocate_decisions(log);
    segue_exit_state state;
    memset(&state, 0xff, sizeof state);
    for (int64_t sample = 0; sample < log->samples; sample++) {
        state.exits = 0;
        for (int64_t exit = 0, at = sample; exit < log->exits; exit++, at += log->samples) {
            made.stops[at] = segue_exit_decide(policy, &state, row_of(log, sample, exit));
            made.answers[at] = state.answer;
        }
    }
    return made;
}

static void copy_out(segue_context *context, segue_tensor *tensor, int32_t *to)
{
    require_ok(context, segue_tensor_read(tensor, to, segue_tensor_bytes(tensor)));
}

static struct decisions decide_on_device(segue_context *context, const segue_exit_policy *policy,
                                         const segue_exit_log *log)
{
    const segue_shape shape = SEGUE_SHAPE(log->samples, log->classes);
    segue_graph *graph;
    require_ok(context, segue_graph_create(context, NULL, &graph));
    segue_tensor *stops[EXITS], *answers[EXITS];
    segue_exit_decision decision = {0};
    float *rows = allocate((size_t)segue_shape_elements(shape), sizeof *rows);
    for (int64_t exit = 0; exit < EXITS; exit++) {
        for (int64_t sample = 0; sample < log->samples; sample++)
            memcpy(rows + sample * log->classes, row_of(log, sample, exit),
                   (size_t)log->classes * sizeof *rows);
        segue_value *logits = segue_graph_input(graph, floats(context, shape, rows));
        decision = segue_exit_decide_batch(graph, policy, exit, logits, decision.memory);
        stops[exit] = integers(context, SEGUE_SHAPE(log->samples), NULL);
        answers[exit] = integers(context, SEGUE_SHAPE(log->samples), NULL);
        if (exit + 1 < EXITS)
            segue_graph_output(graph, decision.stop, stops[exit]);
        segue_graph_output(graph, decision.answer, answers[exit]);
    }
    cr_assert(!decision.stop && !decision.memory);
    for (int run = 0; run < 2; run++) /* the second is recorded */
        require_ok(context, segue_graph_run(graph));
    struct decisions made = allocate_decisions(log);
    for (int64_t exit = 0; exit < EXITS; exit++) {
        copy_out(context, stops[exit], made.stops + exit * log->samples);
        copy_out(context, answers[exit], made.answers + exit * log->samples);
    }
    for (int64_t sample = 0; sample < log->samples; sample++)
        made.stops[(EXITS - 1) * log->samples + sample] = 1;
    segue_graph_destroy(graph);
    free(rows);
    return made;
}

/* With no context, on the host. */
static struct decisions decide(segue_context *context, const segue_exit_policy *policy,
                               const segue_exit_log *log)
{
    return context ? decide_on_device(context, policy, log) : decide_on_host(policy, log);
}

static void expect_reference(segue_context *context, segue_exit_rule rule,
                             const segue_exit_log *log)
{
    segue_exit_policy *policy = random_policy(rule, EXITS, (int32_t)log->classes, rule);
    struct decisions made = decide(context, policy, log);
    int64_t compared[2] = {0, 0};
    for (int64_t exit = 0, at = 0; exit < EXITS; exit++)
        for (int64_t sample = 0; sample < log->samples; sample++, at++) {
            struct verdict expected = expected_verdict(policy, log, sample, exit);
            if (expected.is_close)
                continue;
            compared[expected.stop] += exit + 1 < EXITS;
            if (made.stops[at] != expected.stop || made.answers[at] != expected.answer)
                cr_assert_fail("%s, %d classes: sample %d at exit %d", segue_exit_rule_name(rule),
                               (int)log->classes, (int)sample, (int)exit);
        }
    cr_expect(log->samples < 100 || (compared[0] > 5 && compared[1] > 5),
              "%s, %d classes: %d go on, %d stop", segue_exit_rule_name(rule), (int)log->classes,
              (int)compared[0], (int)compared[1]);
    free_decisions(made);
    segue_exit_policy_destroy(policy);
}

static void check_every_rule(segue_context *context, int64_t samples, int64_t classes)
{
    segue_exit_log log = make_log((uint64_t)classes, samples, EXITS, classes, 0.1);
    for (int64_t sample = 0; sample < samples; sample += 3)
        for (int64_t c = 0; c < EXITS * classes; c++) {
            float *logit = row_of(&log, sample, 0) + c;
            *logit = c % classes == 1 && sample % 2 ? -INFINITY : roundf(*logit);
        }
    for (segue_exit_rule rule = SEGUE_EXIT_CALIBRATED; rule < SEGUE_EXIT_RULES; rule++)
        expect_reference(context, rule, &log);
    free_log(&log);
}

/* Each row that is no distribution must be taken as the plain one beside it. */
static void check_odd_logits(segue_context *context)
{
    static const float PAIRS[][2][3] = {
        {{NAN, 1, 0}, {-1e4f, 1, 0}},
        {{0, 1, INFINITY}, {0, 1, 1e4f}},
        {{NAN, -NAN, -INFINITY}, {0, 0, 0}},
        {{-3e38f, 3e38f, 0}, {0, 1e4f, 0}},
    };
    segue_exit_log log = make_log(0, 8, EXITS, 3, 0);
    for (int64_t sample = 0; sample < 8; sample++)
        for (int64_t exit = 0; exit < EXITS; exit++)
            memcpy(row_of(&log, sample, exit), PAIRS[(sample / 2 + exit) % 4][sample % 2],
                   sizeof PAIRS[0][0]);
    for (segue_exit_rule rule = SEGUE_EXIT_CALIBRATED; rule < SEGUE_EXIT_RULES; rule++) {
        segue_exit_policy *policy = random_policy(rule, EXITS, 3, 1);
        struct decisions made = decide(context, policy, &log);
        for (int at = 0; at < 8 * EXITS; at += 2)
            cr_expect(made.stops[at] == made.stops[at + 1] &&
                          made.answers[at] == made.answers[at + 1],
                      "%s at %d", segue_exit_rule_name(rule), at);
        free_decisions(made);
        segue_exit_policy_destroy(policy);
    }
    free_log(&log);
}

static void check_small_shapes(segue_context *context)
{
    check_every_rule(context, 131, 2);
    check_every_rule(context, 131, 7);
    check_every_rule(context, 43, 77);
    check_every_rule(context, 2, 1031);
    check_every_rule(context, 0, 3);
    check_odd_logits(context);
}

Test(exit_decisions, on_the_host_match_the_reference)
{
    check_small_shapes(NULL);
}

DEVICE_TEST(checked, exit_decisions_of_a_few_rows)
{
    check_every_rule(context, 3, 9);
}

DEVICE_TEST(exit_decisions, on_the_device_match_the_reference)
{
    check_small_shapes(context);
}

LIMITED_DEVICE_TEST(slow_exit_decisions, at_the_floor, FLOOR_LIMITS)
{
    check_small_shapes(context);
    segue_exit_log log = make_log(0, 1, EXITS, SEGUE_EXIT_MAX_CLASSES, 0);
    for (int64_t exit = 0; exit < EXITS; exit++)
        row_of(&log, 0, exit)[SEGUE_EXIT_MAX_CLASSES - 1 - exit] = 15;
    expect_reference(context, SEGUE_EXIT_EEFP_CURRENT, &log);
    free_log(&log);
}

static void expect_bad_batch(segue_context *context, int64_t exit, segue_shape logits,
                             const segue_shape *memory, const char *cause)
{
    segue_exit_policy *policy = random_policy(SEGUE_EXIT_PATIENCE, EXITS, 3, 0);
    segue_graph *graph;
    require_ok(context, segue_graph_create(context, NULL, &graph));
    segue_exit_decision decision = segue_exit_decide_batch(
        graph, policy, exit, segue_graph_input(graph, floats(context, logits, NULL)),
        memory ? segue_graph_input(graph, floats(context, *memory, NULL)) : NULL);
    cr_expect(!decision.stop && !decision.answer);
    expect_failure(context, segue_graph_status(graph), SEGUE_BAD_ARGUMENT, cause);
    segue_graph_destroy(graph);
    segue_exit_policy_destroy(policy);
}

DEVICE_TEST(exit_decisions, bad_operands_are_refused)
{
    expect_bad_batch(context, EXITS, SEGUE_SHAPE(5, 3), NULL, "exit is 4");
    expect_bad_batch(context, 0, SEGUE_SHAPE(5, 4), NULL, "[B, 3]");
    expect_bad_batch(context, 1, SEGUE_SHAPE(5, 3), NULL, "memory");
    expect_bad_batch(context, 1, SEGUE_SHAPE(5, 3), &SEGUE_SHAPE(4, 2), "[5, 2]");
}
