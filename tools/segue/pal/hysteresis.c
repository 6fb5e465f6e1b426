/* segue pal fit and segue pal predict. */
#include "arrays.h"
#include "device.h"
#include "hysteresis_plots.h"
#include "inputs.h"
#include "json_output.h"
#include "plot.h"
#include "progress.h"
#include "report.h"
#include "rows.h"
#include "staging.h"
#include "temporaries.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

struct run {
    struct curve_choices choices;
    const char *out, *loops_path, *measure_path, *device;
    bool hold_out, json;
    struct progress progress;
    double begin_ms;

    struct curves curves;
    struct staged_files files;
    struct staged_file *result, *loops, *measure;
    segue_context *context;
    segue_hysteresis model;
    double *predicted;
};

/* Returns the operand. */
static const char *parse_run(struct run *run, const struct invocation *call,
                             const struct command_option *own, size_t own_count)
{
    struct curve_choices *choices = &run->choices;
    const char *progress;
    const struct command_option shared[] = {
        {"data", "FILE", "CSV, TSV or MicroMag reversal curves; needed, and may be repeated",
         .list = &choices->paths},
        {"x", "COLUMN", "the input's name, or its number from 1", .text = &choices->x},
        {"y", "COLUMN", "the measured output's", .text = &choices->y},
        {"curve", "COLUMN", "one that changes where a new curve begins", .text = &choices->curve},
        {"start", "STATE", "before each curve of a table: low, high or demagnetised",
         .text = &choices->start},
        {"draw-loops", "SVG", "draw the measured and the predicted curves",
         .text = &run->loops_path},
        {"draw-model", "SVG", "draw the model's measure", .text = &run->measure_path},
        progress_option(&progress),
        device_option(&run->device),
        json_option(&run->json),
    };
    run->begin_ms = now_ms();
    const char *operand = parse_joined_arguments(call, own, own_count, shared, COUNT_OF(shared));
    if (choices->paths.count == 0)
        fail_usage("--data FILE is missing; see 'segue %s --help'", call->command->name);
    run->progress = progress_begin(progress);
    run->progress.task = call->argv[0];
    return operand;
}

/* Bad data and bad destinations are found before any time goes into the device. */
static void open_run(struct run *run)
{
    temporaries_watch();
    run->curves = curves_read(&run->choices);
    if (run->hold_out && run->curves.count < 2)
        fail("--hold-out needs two curves or more, but %s is one; name the column that tells "
             "curves apart with --curve",
             run->choices.paths.items[0]);
    run->result = staged_files_add(&run->files, run->out);
    run->loops = run->loops_path ? staged_files_add(&run->files, run->loops_path) : NULL;
    run->measure = run->measure_path ? staged_files_add(&run->files, run->measure_path) : NULL;
    run->context = open_device_with((segue_context_params){
        .device = run->device, .progress = progress_report, .user = &run->progress});
}

static void predict(struct run *run)
{
    run->predicted = allocate((int64_t)run->curves.samples, sizeof *run->predicted);
    check(run->context, segue_hysteresis_predict(run->context, &run->model, run->curves.records,
                                                 run->curves.count, run->predicted));
}

/* Draws what was asked for, then puts all the files in place. */
static void publish(struct run *run, const char *model_path)
{
    if (run->loops) {
        const struct text_list *paths = &run->choices.paths;
        char *title = format_text("%s%s", file_name(paths->items[0]),
                                  paths->count > 1 ? " and other files" : "");
        draw_loops(staged_stream(run->loops), title, &run->curves, run->predicted, run->hold_out);
        free(title);
    }
    if (run->measure)
        draw_measure(staged_stream(run->measure), file_name(model_path), &run->curves, &run->model);
    staged_files_publish(&run->files);
    clear_status();
}

/* Adds the error over every `stride`th curve from `first` on to the JSON, or else prints it. */
static void report_error(const struct run *run, json_t *report, const char *key, const char *title,
                         size_t first, size_t stride)
{
    struct axis measured = axis_named(NULL);
    size_t curves = 0, samples = 0;
    double norm = 0;
    const double *predicted = run->predicted;
    for (size_t i = 0; i < run->curves.count; predicted += run->curves.records[i++].length) {
        const segue_record *record = &run->curves.records[i];
        size_t length = record->output ? (size_t)record->length : 0;
        axis_include(&measured, record->output, length);
        if (length == 0 || i % stride != first)
            continue;
        for (size_t t = 0; t < length; t++)
            norm = hypot(norm, predicted[t] - record->output[t]);
        curves++;
        samples += length;
    }
    if (samples == 0)
        return;
    double rms = norm / sqrt((double)samples), range = measured.high - measured.low;
    if (run->json) {
        json_object_set_new(report, key,
                            json_pack("{sI sI so so}", "curves", (json_int_t)curves, "samples",
                                      (json_int_t)samples, "rms", json_number_or_null(rms),
                                      "rms_share", json_number_or_null(rms / range)));
        return;
    }
    printf("%s: %zu curve%s, %zu samples, RMS error %.3g", title, curves, curves == 1 ? "" : "s",
           samples, rms);
    if (range > 0)
        printf(" (%.3g%% of the output's range)", 100 * rms / range);
    putchar('\n');
}

static json_t *begin_report(const struct run *run)
{
    return json_pack("{ss sI sI sI}", "device", segue_context_device(run->context)->id, "curves",
                     (json_int_t)run->curves.count, "samples", (json_int_t)run->curves.samples,
                     "cells", (json_int_t)run->model.cells);
}

static int finish(struct run *run, json_t *report)
{
    json_object_set_new(report, "ms", json_real(now_ms() - run->begin_ms));
    if (run->json)
        print_json(report);
    else
        json_decref(report);
    segue_context_destroy(run->context);
    segue_hysteresis_free(&run->model);
    curves_free(&run->curves);
    free(run->predicted);
    free(run->choices.paths.items);
    return EXIT_SUCCESS;
}

/* Whether the input ever goes back towards the saturation that it came from. */
static bool reverses(const segue_record *record)
{
    bool found = record->start == SEGUE_START_DEMAGNETISED;
    for (int64_t t = 1; t < record->length && !found; t++) {
        double step = record->input[t] - record->input[t - 1];
        found = record->start == SEGUE_START_LOW ? step < 0 : step > 0;
    }
    return found;
}

/* Returns the smoothing. */
static double fit(struct run *run, const segue_hysteresis_params *params)
{
    segue_record *records = allocate((int64_t)run->curves.count, sizeof *records);
    size_t count = 0;
    for (size_t i = 0; i < run->curves.count; i += run->hold_out ? 2 : 1)
        records[count++] = run->curves.records[i];
    double smoothing;
    check(run->context,
          segue_hysteresis_fit(run->context, records, count, params, &run->model, &smoothing));
    bool any_reverses = false;
    for (size_t i = 0; i < count; i++)
        any_reverses |= reverses(&records[i]);
    if (!any_reverses)
        note("the input never turns back, so the data cannot determine a loop; are the rows in "
             "the order of time, and is --start right?");
    free(records);
    return smoothing;
}

static void save_model(const struct run *run)
{
    segue_note notes[CURVE_NOTES];
    curves_describe(&run->curves, notes);
    segue_error error;
    /* An interrupt would leave the library's own temporary file behind. */
    temporaries_lock();
    if (segue_hysteresis_save(&run->model, run->result->staged_path, notes, &error) != SEGUE_OK)
        fail("cannot write %s: %s", run->out, error.message);
    temporaries_unlock();
}

int run_pal_fit(const struct invocation *call)
{
    struct run run = {0};
    segue_hysteresis_params params = {0};
    uint64_t cells = 0;
    const char *smoothing = NULL;
    const struct command_option options[] = {
        {"out", "MODEL", "the model, a safetensors file", .required = true, .text = &run.out},
        {"hold-out", NULL, "fit on every other curve, and test on the rest", .flag = &run.hold_out},
        {"non-negative", NULL, "allow no negative mass", .flag = &params.non_negative},
        {"cells", "N", "between the edges (default: up to 48, by the data)", .number = &cells},
        {"smoothing", "X", "the weight of roughness (default: by the data)", .text = &smoothing},
    };
    parse_run(&run, call, options, COUNT_OF(options));
    if (cells && (cells < SEGUE_HYSTERESIS_MIN_CELLS || cells > SEGUE_HYSTERESIS_MAX_CELLS))
        fail_usage("--cells is %" PRIu64 "; expected %d to %d", cells, SEGUE_HYSTERESIS_MIN_CELLS,
                   SEGUE_HYSTERESIS_MAX_CELLS);
    if (smoothing && !(parse_number(smoothing, &params.smoothing) && params.smoothing > 0 &&
                       isfinite(params.smoothing)))
        fail_usage("--smoothing is '%s'; expected a number above 0, such as 1e-6", smoothing);
    params.cells = (int64_t)cells;

    open_run(&run);
    double used = fit(&run, &params);
    predict(&run);
    save_model(&run);
    publish(&run, run.out);

    json_t *report = begin_report(&run);
    json_object_set_new(report, "smoothing", json_real(used));
    if (!run.json)
        printf("wrote to %s: %" PRId64 " cells, smoothing %.3g, on %s\n", run.out, run.model.cells,
               used, segue_context_device(run.context)->id);
    report_error(&run, report, "fitted", "fitted", 0, run.hold_out ? 2 : 1);
    if (run.hold_out)
        report_error(&run, report, "held_out", "held out", 1, 2);
    return finish(&run, report);
}

static void note_extrapolation(const struct run *run)
{
    double low = run->model.edges[0], high = run->model.edges[run->model.cells];
    size_t outside = 0;
    for (size_t i = 0; i < run->curves.count; i++) {
        const segue_record *record = &run->curves.records[i];
        for (int64_t t = 0; t < record->length; t++)
            outside += record->input[t] < low || record->input[t] > high;
    }
    if (outside)
        note("%zu of %zu inputs are outside %g to %g, where the model saturates", outside,
             run->curves.samples, low, high);
}

static void write_predictions(const struct run *run)
{
    FILE *file = staged_stream(run->result);
    bool measured = false;
    for (size_t i = 0; i < run->curves.count; i++)
        measured |= run->curves.records[i].output != NULL;
    fprintf(file, "curve,input,predicted%s\n", measured ? ",measured" : "");
    const double *predicted = run->predicted;
    for (size_t i = 0; i < run->curves.count; i++) {
        const segue_record *record = &run->curves.records[i];
        for (int64_t t = 0; t < record->length; t++) {
            fprintf(file, "%zu,%.15g,%.15g%s", i + 1, record->input[t], *predicted++,
                    measured ? "," : "");
            if (record->output)
                fprintf(file, "%.15g", record->output[t]);
            fputc('\n', file);
        }
    }
}

int run_pal_predict(const struct invocation *call)
{
    struct run run = {.choices.predicting = true};
    const struct command_option options[] = {
        {"out", "FILE", "the predictions, as CSV", .required = true, .text = &run.out},
    };
    const char *path = parse_run(&run, call, options, COUNT_OF(options));
    segue_note *notes;
    segue_error error;
    if (segue_hysteresis_load(path, &run.model, &notes, &error) != SEGUE_OK)
        fail("%s", error.message);
    remember_read(path);
    run.choices.remembered = notes;

    open_run(&run);
    segue_notes_destroy(notes);
    note_extrapolation(&run);
    predict(&run);
    write_predictions(&run);
    publish(&run, path);

    json_t *report = begin_report(&run);
    if (!run.json)
        printf("wrote to %s: %zu samples, on %s\n", run.out, run.curves.samples,
               segue_context_device(run.context)->id);
    report_error(&run, report, "measured", "against the measured output", 0, 1);
    return finish(&run, report);
}
