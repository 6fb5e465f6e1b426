#include "logs.h"

#include "../allocate.h"
#include "../semicrf/random.h"

#include <criterion/criterion.h>
#include <string.h>

segue_exit_log make_log(uint64_t seed, int64_t samples, int64_t exits, int64_t classes,
                        double hopeless)
{
    int32_t *labels = allocate((size_t)samples, sizeof *labels);
    segue_exit_log log = {samples, exits, classes,
                          allocate((size_t)(samples * exits * classes), sizeof(float)),
                          .labels = labels};
    for (int64_t sample = 0; sample < samples; sample++) {
        labels[sample] = (int32_t)random_between(&seed, 0, classes - 1);
        bool is_hopeless = random_chance(&seed, hopeless);
        double pace = is_hopeless ? 0 : 1.5 * exp(0.5 * random_normal(&seed));
        for (int64_t c = 0; c < classes; c++) {
            double lasting = random_normal(&seed), sign = c == labels[sample] ? 1 : 0;
            for (int64_t exit = 0; exit < exits; exit++)
                row_of(&log, sample, exit)[c] =
                    (float)(is_hopeless ? 0.1 * (lasting - 4 * sign)
                                        : lasting + random_normal(&seed) +
                                              sign * pace * (double)(exit + 1));
        }
    }
    return log;
}

void free_log(segue_exit_log *log)
{
    free((void *)log->logits);
    free((void *)log->labels);
}

float *row_of(const segue_exit_log *log, int64_t sample, int64_t exit)
{
    return (float *)log->logits + (sample * log->exits + exit) * log->classes;
}

int32_t answer_of(const float *logits, int64_t classes)
{
    int32_t answer = (int32_t)classes - 1;
    for (int32_t c = answer; c >= 0; c--)
        if (logits[c] >= logits[answer])
            answer = c;
    return answer;
}

static int descending(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

double *sorted_probabilities(const float *logits, int64_t classes, double scale)
{
    double *values = allocate((size_t)classes, sizeof *values), total = 0;
    for (int64_t c = 0; c < classes; c++)
        values[c] = logits[c];
    qsort(values, (size_t)classes, sizeof *values, descending);
    for (int64_t c = classes - 1; c >= 0; c--)
        total += values[c] = exp(scale * (values[c] - values[0]));
    for (int64_t c = 0; c < classes; c++)
        values[c] /= total;
    return values;
}

void require_fine(segue_status status, const segue_error *error)
{
    cr_assert_eq(status, SEGUE_OK, "%s", error->message);
}

void expect_refused(segue_status status, const segue_error *error, segue_status expected,
                    const char *cause)
{
    cr_expect_eq(status, expected, "%s, for \"%s\"", segue_status_name(status), cause);
    cr_expect(strstr(error->message, cause), "\"%s\" lacks \"%s\"", error->message, cause);
}
