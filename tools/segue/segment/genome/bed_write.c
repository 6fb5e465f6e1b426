#include "bed.h"
#include "genes.h"

#include <inttypes.h>

/* BED's score is a whole number up to this, and a track is rounded likewise. */
enum { STEPS = 1000 };

static int steps_of(float probability)
{
    return probability >= 1 ? STEPS : probability > 0 ? (int)(probability * STEPS + 0.5F) : 0;
}

static void write_segments(void *state, const struct record *record,
                           const struct prediction *prediction)
{
    const struct destination *to = state;
    for (int64_t i = 0; i < prediction->count; i++) {
        segue_segment segment = prediction->segments[i];
        fprintf(to->stream, "%s\t%" PRId64 "\t%" PRId64 "\t%s\t%d\t%c\n", record->name,
                segment.begin, segment.end, to->schema->labels[segment.label],
                steps_of(segment.posterior),
                to->schema->input == SEGUE_INPUT_GENES ? strand_of(segment.label) : '.');
    }
}

static float track_value(const struct destination *to, const float *marginals)
{
    if (to->track_label != NO_LABEL)
        return marginals[to->track_label];
    if (to->schema->background != NO_LABEL)
        return 1 - marginals[to->schema->background];
    float most = 0;
    for (int32_t label = 0; label < to->schema->label_count; label++)
        most = marginals[label] > most ? marginals[label] : most;
    return most;
}

/* Writes at least `digits` digits that end before `end`, and returns their beginning. */
static char *prepend_number(char *end, int64_t number, int digits)
{
    for (; number > 0 || digits > 0; number /= 10, digits--)
        *--end = (char)('0' + number % 10);
    return end;
}

/* A track can have a row for each base, and fprintf would take longer than predicting it. */
static void write_run(FILE *stream, const char *name, int64_t begin, int64_t end, int steps)
{
    char row[64], *const row_end = row + sizeof row, *text = row_end;
    *--text = '\n';
    text = prepend_number(text, steps % STEPS, 3);
    *--text = '.';
    text = prepend_number(text, steps / STEPS, 1);
    *--text = '\t';
    text = prepend_number(text, end, 1);
    *--text = '\t';
    text = prepend_number(text, begin, 1);
    *--text = '\t';
    fputs(name, stream);
    fwrite(text, 1, (size_t)(row_end - text), stream);
}

static void write_track(void *state, const struct record *record,
                        const struct prediction *prediction)
{
    const struct destination *to = state;
    segue_marginals_request track = prediction->track;
    int64_t run_begin = track.begin;
    int run_steps = 0;
    for (int64_t position = track.begin; position < track.end; position++) {
        int steps = steps_of(
            track_value(to, track.marginals + (position - track.begin) * to->schema->label_count));
        if (steps != run_steps && position > run_begin) {
            write_run(to->stream, record->name, run_begin, position, run_steps);
            run_begin = position;
        }
        run_steps = steps;
    }
    if (run_begin < track.end)
        write_run(to->stream, record->name, run_begin, track.end, run_steps);
}

const struct writer BED_WRITER = {.extensions = (const char *const[]){".bed", NULL},
                                  .write = write_segments};

const struct writer BEDGRAPH_WRITER = {
    .extensions = (const char *const[]){".bedgraph", ".bdg", ".bg", NULL}, .write = write_track};
