/* Generated logs of models that tell five classes apart. */
#ifndef TESTS_CASCADE_LOGS_H
#define TESTS_CASCADE_LOGS_H

#include <criterion/criterion.h>
#include <segue/cascade.h>
#include <string.h>

enum { CLASSES = 5, MOST = SEGUE_CASCADE_MAX_NODES };

#define EXPECT_REFUSAL(call, status, words)                                                        \
    do {                                                                                           \
        segue_error error = {""};                                                                  \
        cr_expect_eq(call, status, "%s", error.message);                                           \
        cr_expect(strstr(error.message, words), "'%s' lacks '%s'", error.message, words);          \
    } while (0)

enum habit {
    HONEST,        /* later models are better, and confidence tells, on a scale of each one's own */
    UNINFORMATIVE, /* all are right 70% of the time, independently, at one confidence */
    BIASED,        /* the first is wrong exactly when it says class 0, and the others are right */
};

struct sample {
    segue_cascade_log log;
    int32_t *predictions;
    double *confidences;
    bool *correct;
};

struct sample make_sample(enum habit habit, int32_t nodes, int64_t rows, uint64_t seed);
void free_sample(struct sample *sample);

segue_cascade_fitter *make_fitter(const segue_cascade_graph *graph, const struct sample *sample,
                                  const segue_cascade_params *params);
segue_cascade *fit_policy(segue_cascade_fitter *fitter, segue_cascade_kind kind,
                          segue_cascade_aim aim, double value);
segue_cascade_outcome replay(const segue_cascade *policy, const struct sample *sample);

/* Whether the graph lets `node` run now. `ran` has a bit for each that has, of which `last`, or -1,
 * was the latest. */
bool may_run(const segue_cascade_graph *graph, uint64_t ran, int32_t last, int32_t node);
double cost_of(const segue_cascade_graph *graph, int32_t last, int32_t node);

#endif
