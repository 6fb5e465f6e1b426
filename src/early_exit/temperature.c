/* Temperature scaling. The labels' log-loss is convex in the scale, one over the temperature. */
#include "src/core/error.h"
#include "src/early_exit/scores.h"

#include <math.h>

/* The bound matters for an exit that is always right, or no better than chance. */
static const double MAX_SCALE = 100;
static const double TOLERANCE = 1e-6;
/* A logit this far below the largest is a mask, such as -1e9, and says nothing of the scale. */
static const double MASKED = -5e3;
enum { MAX_STEPS = 60 };

struct slopes {
    double first, second;
};

static struct slopes loss_slopes(const segue_exit_log *log, int64_t exit, double scale)
{
    struct slopes slopes = {0, 0};
    for (int64_t sample = 0; sample < log->samples; sample++) {
        const float *logits = logits_of(log, sample, exit);
        double largest = logits[top_class(logits, log->classes)];
        double label_gap = logits[log->labels[sample]] - largest, total = 0, sum = 0, squares = 0;
        if (label_gap < MASKED)
            continue;
        for (int64_t c = 0; c < log->classes; c++) {
            double gap = logits[c] - largest;
            if (gap < MASKED)
                continue;
            double weight = exp(scale * gap);
            total += weight;
            sum += weight * gap;
            squares += weight * gap * gap;
        }
        double mean = sum / total;
        slopes.first += mean - label_gap;
        slopes.second += squares / total - mean * mean;
    }
    return slopes;
}

/* Newton's method, which bisects where a step would leave the bracket. */
double segue_exit_temperature(const segue_exit_log *log, int64_t exit)
{
    double low = 1 / MAX_SCALE, high = MAX_SCALE, scale = 1, change = 1;
    for (int step = 0; step < MAX_STEPS && change > TOLERANCE; step++) {
        struct slopes slopes = loss_slopes(log, exit, scale);
        if (slopes.first == 0)
            break;
        *(slopes.first < 0 ? &low : &high) = scale;
        double next = scale - slopes.first / slopes.second;
        if (!(next >= low && next <= high))
            next = sqrt(low * high);
        change = fabs(next / scale - 1);
        scale = next;
    }
    return 1 / scale;
}

segue_status segue_exit_calibrate(const segue_exit_log *log, double *temperatures,
                                  segue_error *error)
{
    SEGUE_TRY(segue_exit_log_check(log, error));
    if (!temperatures)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "temperatures is NULL");
    for (int64_t exit = 0; exit < log->exits; exit++)
        temperatures[exit] = segue_exit_temperature(log, exit);
    return SEGUE_OK;
}
