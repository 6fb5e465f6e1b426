#include "../io/files.h"
#include "policies.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

TestSuite(exit_policy_file, .init = make_folder, .fini = remove_folder);

static const segue_note NOTES[] = {{"model", "µ"}, {0}};

static void expect_stored(const char *file, const segue_exit_policy *expected)
{
    segue_exit_policy *loaded;
    segue_note *notes;
    segue_error error;
    require_fine(segue_exit_policy_load(file, &loaded, &notes, &error), &error);
    cr_expect_str_eq(segue_notes_find(notes, "model"), NOTES[0].value);
    segue_exit_policy_info info = segue_exit_policy_describe(loaded);
    cr_assert(info.rule == expected->rule && info.exits == 3 && info.classes == 2);
    segue_exit_log log = make_log(0, 100, 3, 2, 0.1);
    for (int64_t sample = 0; sample < log.samples; sample++) {
        segue_exit_state state = {0};
        for (int64_t exit = 0; exit < 3; exit++) {
            struct verdict verdict = expected_verdict(expected, &log, sample, exit);
            bool stop = segue_exit_decide(loaded, &state, row_of(&log, sample, exit));
            if (!verdict.is_close && (stop != verdict.stop || state.answer != verdict.answer))
                cr_assert_fail("%s: sample %d", segue_exit_rule_name(info.rule), (int)sample);
        }
    }
    free_log(&log);
    segue_notes_destroy(notes);
    segue_exit_policy_destroy(loaded);
}

Test(exit_policy_file, loads_what_was_saved)
{
    path file = path_of("policy");
    for (segue_exit_rule rule = SEGUE_EXIT_CONFIDENCE; rule < SEGUE_EXIT_RULES; rule++) {
        segue_exit_policy *policy = random_policy(rule, 3, 2, 0);
        cr_assert_eq(segue_exit_policy_save(policy, file.text, NOTES, NULL), SEGUE_OK);
        expect_stored(file.text, policy);
        segue_exit_policy_destroy(policy);
    }
}

Test(exit_policy_file, loads_version_1)
{
    segue_exit_policy *history = random_policy(SEGUE_EXIT_EEFP_HISTORY, 3, 2, 0);
    segue_exit_policy *index = random_policy(SEGUE_EXIT_T_TAMER, 3, 2, 0);
    expect_stored(FIXTURES "/history_v1.safetensors", history);
    expect_stored(FIXTURES "/index_v1.safetensors", index);
    segue_exit_policy_destroy(history);
    segue_exit_policy_destroy(index);
}

static void expect_bad_file(path file, const char *cause)
{
    segue_exit_policy *policy;
    segue_error error;
    expect_refused(segue_exit_policy_load(file.text, &policy, NULL, &error), &error, SEGUE_BAD_FILE,
                   cause);
    cr_expect(!policy && strstr(error.message, file.text), "%s", error.message);
}

Test(exit_policy_file, refuses_damage)
{
    const char *const causes[] = {"exit 1", "exit 1", "exit 1", "a size", "a size", "tables"};
    path file = path_of("policy");
    for (int damage = 0; damage < 6; damage++) {
        segue_exit_policy *policy = random_policy(SEGUE_EXIT_T_TAMER, 3, 2, 0);
        nn_gate *gate = &policy->gates[1];
        gate->threshold = damage == 0 ? NAN : 1;
        gate->scale = damage == 1 ? 0 : 1;
        gate->table[gate->cells] = damage == 2 ? (float)gate->bins : 0;
        policy->sizes.groups += damage == 3 ? 1000 : 0;
        policy->sizes.bins = damage == 4 ? 0 : policy->sizes.bins + (damage == 5);
        cr_assert_eq(segue_exit_policy_save(policy, file.text, NULL, NULL), SEGUE_OK);
        expect_bad_file(file, causes[damage]);
        segue_exit_policy_destroy(policy);
    }
}

Test(exit_policy_file, refuses_other_formats)
{
#define HEADER(format, version, rule)                                                              \
    "{\"__metadata__\":{\"segue.format\":\"" format "\",\"segue.version\":\"" version              \
    "\",\"segue.rule\":\"" rule "\"}}"
    expect_bad_file(write_safetensors(HEADER("weights", "1", "patience"), "", 0), "weights");
    expect_bad_file(write_safetensors(HEADER("exit-policy", "2", "patience"), "", 0), "version 2");
    expect_bad_file(write_safetensors(HEADER("exit-policy", "1", "best"), "", 0), "no rule");
    expect_bad_file(write_safetensors(HEADER("exit-policy", "1", "patience"), "", 0), "sizes");
}
