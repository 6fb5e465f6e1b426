#include "../io/files.h"
#include "logs.h"

#include <stdio.h>

TestSuite(cascade_file, .init = make_folder, .fini = remove_folder);

static const segue_note NOTES[] = {{"models", "small, large"}, {0}};

static segue_cascade *load(const char *file)
{
    segue_cascade *policy;
    segue_note *notes;
    segue_error error;
    cr_assert_eq(segue_cascade_load(file, &policy, &notes, &error), SEGUE_OK, "%s", error.message);
    cr_expect_str_eq(segue_notes_find(notes, "models"), NOTES[0].value);
    segue_notes_destroy(notes);
    return policy;
}

Test(cascade_file, every_kind_serves_as_before_once_loaded)
{
    struct sample sample = make_sample(HONEST, 3, 500, 1);
    const double edge_costs[] = {0, 1, 5, 0, 0, 2, 0, 0, 0};
    for (segue_topology topology = 0; topology <= SEGUE_TOPOLOGY_SKIP; topology++) {
        segue_cascade_graph graph = {topology, 3, (double[]){1, 2, 4}, (int32_t[]){-1, 0, 0},
                                     topology == SEGUE_TOPOLOGY_SKIP ? edge_costs : NULL};
        segue_cascade_fitter *fitter = make_fitter(&graph, &sample, NULL);
        for (segue_cascade_kind kind = SEGUE_CASCADE_SINGLE; kind < SEGUE_CASCADE_KINDS; kind++) {
            segue_cascade *policy = fit_policy(fitter, kind, SEGUE_CASCADE_LAMBDA, 0.97);
            cr_assert_eq(segue_cascade_save(policy, path_of("policy").text, NOTES, NULL), SEGUE_OK);
            segue_cascade *loaded = load(path_of("policy").text);
            cr_expect_eq(segue_cascade_describe(loaded)->kind, kind);
            cr_expect_eq(segue_cascade_describe(loaded)->lambda, 0.97);
            cr_expect_eq(replay(loaded, &sample).cost, replay(policy, &sample).cost);
            cr_expect_eq(replay(loaded, &sample).accuracy, replay(policy, &sample).accuracy);
            segue_cascade_destroy(policy);
            segue_cascade_destroy(loaded);
        }
        segue_cascade_fitter_destroy(fitter);
    }
    cr_expect_eq(files_in_folder(), 1);
    free_sample(&sample);
}

/* Each was fitted, with lambda 0.95 and 4 bins, to 500 biased rows of a line that costs 1 and 2. */
static const char *const VERSION_1[] = {FIXTURES "/index_v1.safetensors",
                                        FIXTURES "/agreement_v1.safetensors"};

Test(cascade_file, loads_version_1)
{
    struct sample sample = make_sample(BIASED, 2, 1000, 2);
    for (int i = 0; i < 2; i++) {
        segue_cascade *policy = load(VERSION_1[i]);
        cr_expect_eq(segue_cascade_describe(policy)->kind,
                     i ? SEGUE_CASCADE_AGREEMENT : SEGUE_CASCADE_INDEX);
        cr_expect_eq(replay(policy, &sample).accuracy, 1);
        cr_expect_float_eq(replay(policy, &sample).cost, 1 + 0.3 * 2, 0.08);
        segue_cascade_destroy(policy);
    }
    free_sample(&sample);
}

/* Sets words of the data, in turn, to a number that is no node, bin or stage. */
Test(cascade_file, a_damaged_file_is_refused_or_still_serves_safely)
{
    static unsigned char bytes[16384];
    struct sample sample = make_sample(BIASED, 2, 20, 3);
    for (int i = 0; i < 2; i++) {
        FILE *file = fopen(VERSION_1[i], "rb");
        size_t size = fread(bytes, 1, sizeof bytes, file), refused = 0;
        fclose(file);
        size_t data = 8 + bytes[0] + 256U * bytes[1];
        for (size_t at = data; at < size; at += at < data + 100 ? 4 : 28) {
            int32_t old;
            memcpy(&old, bytes + at, 4);
            memcpy(bytes + at, &(int32_t){1 << 24}, 4);
            segue_cascade *policy;
            segue_status status =
                segue_cascade_load(write_file("damaged", bytes, size).text, &policy, NULL, NULL);
            refused += status == SEGUE_BAD_FILE && !policy;
            if (status == SEGUE_OK)
                replay(policy, &sample);
            segue_cascade_destroy(policy);
            memcpy(bytes + at, &old, 4);
        }
        cr_expect_gt(refused, 30);
        segue_cascade *policy;
        EXPECT_REFUSAL(
            segue_cascade_load(write_file("short", bytes, size - 1).text, &policy, NULL, &error),
            SEGUE_BAD_FILE, "short");
    }
    free_sample(&sample);
}
