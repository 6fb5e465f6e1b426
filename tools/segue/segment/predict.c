/* segue segment predict, and segue segment eval */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "picture.h"
#include "region.h"
#include "report.h"
#include "scores.h"
#include "segmenter.h"
#include "staging.h"
#include "temporaries.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A batch's data, and its marginals, take about this much of the host's memory. */
enum { BATCH_BYTES = 1 << 26 };

struct sink {
    const char *path; /* NULL if it is not wanted */
    const struct writer *writer;
    struct destination to;
    void *state;
};

struct pass {
    bool evaluates, no_posteriors, json;
    const char *track_label, *background, *plot;
    struct reading reading;
    struct segmenter segmenter;
    struct schema trained; /* the segmenter's, before the input added labels that it lacks */
    struct region region;
    struct staged_files files;
    struct sink out, track;
    FILE *picture;

    struct batch batch;
    segue_marginals_request *requests;
    int64_t pictured; /* which record of the batch, or -1 */
    bool has_picture;
    int64_t segments;
    segue_segment_tally tally;
};

static void sink_open(struct pass *pass, struct sink *sink, const struct writer *const *writers,
                      const char *option)
{
    if (!sink->path)
        return;
    sink->writer = writer_choose(writers, option, sink->path);
    sink->to = (struct destination){
        .stream = staged_stream(staged_files_add(&pass->files, sink->path)),
        .path = sink->path,
        .schema = &pass->trained,
        .reader = pass->reading.readers[0],
        .has_posteriors = !pass->no_posteriors,
        .track_label = pass->track_label
                           ? schema_choose_label(&pass->trained, "track-label", pass->track_label)
                           : NO_LABEL};
    sink->state = sink->writer->open ? sink->writer->open(&sink->to) : &sink->to;
}

static void sink_close(struct sink *sink)
{
    if (sink->writer && sink->writer->close)
        sink->writer->close(sink->state);
}

static void open_outputs(struct pass *pass)
{
    const struct format *format = pass->segmenter.format;
    sink_open(pass, &pass->out, format->segment_writers, "out");
    sink_open(pass, &pass->track, format->track_writers, "track");
    if (pass->plot)
        pass->picture = staged_stream(staged_files_add(&pass->files, pass->plot));
}

/* Without a region, a track shows everything, and a picture the start of the first record. */
static void request_marginals(struct pass *pass)
{
    pass->requests = allocate(pass->batch.count, sizeof *pass->requests);
    pass->pictured = -1;
    for (int64_t i = 0; i < pass->batch.count; i++) {
        const struct record *record = &pass->batch.records[i];
        segue_marginals_request *request = &pass->requests[i];
        if (pass->region.text)
            region_locate(&pass->region, record, &request->begin, &request->end);
        else if (pass->track.path)
            request->end = record->length;
        else if (!pass->has_picture)
            request->end = picture_default_length(&pass->trained, record);
        if (request->end == 0)
            continue;
        request->marginals =
            allocate((request->end - request->begin) * pass->trained.label_count, sizeof(float));
        if (pass->plot && !pass->has_picture) {
            pass->pictured = i;
            pass->has_picture = true;
        }
    }
}

static bool receive(void *user, int64_t index, const segue_segment *segments, int64_t count)
{
    struct pass *pass = user;
    const struct record *record = &pass->batch.records[index];
    struct prediction prediction = {.segments = segments, .count = count};
    if (pass->requests)
        prediction.track = pass->requests[index];
    pass->segments += count;
    if (pass->evaluates)
        tally_record(&pass->tally, &pass->segmenter.schema, record, segments, count);
    if (pass->out.path)
        pass->out.writer->write(pass->out.state, record, &prediction);
    if (pass->track.path && prediction.track.marginals)
        pass->track.writer->write(pass->track.state, record, &prediction);
    if (pass->requests && index == pass->pictured) {
        if (!pass->region.text)
            prediction.track.end = picture_default_length(&pass->trained, record);
        picture_draw(pass->picture,
                     &(struct picture){pass->segmenter.format, &pass->segmenter.schema,
                                       pass->trained.label_count, record, &prediction,
                                       !pass->no_posteriors});
    }
    free(prediction.track.marginals);
    return true;
}

static int64_t batch_positions(const struct pass *pass)
{
    const struct schema *schema = &pass->trained;
    bool has_columns = schema->input == SEGUE_INPUT_VALUES || schema->input == SEGUE_INPUT_TOKENS;
    int64_t floats =
        (has_columns ? schema->columns : 0) + (pass->track.path ? schema->label_count : 0);
    return BATCH_BYTES / (1 + floats * (int64_t)sizeof(float));
}

/* They add nothing to the scores. So an annotation with other names than the FASTA's is also found
 * out at the speed of reading. */
static void skip_unlabelled(struct batch *batch)
{
    for (int64_t i = 0; i < batch->count; i++)
        if (batch->views[i].segment_count == 0)
            batch->views[i].length = 0;
}

static void predict_all(struct pass *pass)
{
    struct segmenter *segmenter = &pass->segmenter;
    for (;;) {
        struct batch *batch = &pass->batch;
        *batch = reading_next(&pass->reading, batch_positions(pass));
        if (batch->count == 0)
            break;
        if (isatty(STDERR_FILENO))
            show_status("segmenting, up to %s %" PRId64, segmenter->format->position_noun,
                        pass->reading.positions);
        segmenter_prepare(segmenter, batch->records, batch->count);
        if (pass->track.path || pass->plot)
            request_marginals(pass);
        else if (!pass->out.path)
            skip_unlabelled(batch);
        segue_segmenter_prediction_params params = {.no_posteriors = pass->no_posteriors,
                                                    .requests = pass->requests,
                                                    .receive = receive,
                                                    .user = pass};
        check(segmenter->context,
              segue_segmenter_predict(segmenter->model, batch->views, batch->count, &params));
        free(pass->requests);
        batch_free(batch);
    }
    batch_free(&pass->batch);
    clear_status();
    const struct format *format = segmenter->format;
    if (pass->region.text && !pass->region.was_found)
        fail("--region is '%s'; expected a %s's name, FIRST-LAST or NAME:FIRST-LAST",
             pass->region.text, format->record_noun);
    if (pass->reading.positions == 0)
        fail("there is no %s in %s", format->position_noun, pass->reading.inputs.items[0]);
    for (int32_t label = pass->trained.label_count; label < segmenter->schema.label_count; label++)
        note("the label '%s' is none of the model's, so it is never predicted",
             segmenter->schema.labels[label]);
}

static void print_report(const struct pass *pass, double seconds)
{
    const struct reading *reading = &pass->reading;
    if (pass->json) {
        json_t *report = pass->evaluates
                             ? scores_as_json(&pass->tally, reading->schema)
                             : json_pack("{sI}", "segments", (json_int_t)pass->segments);
        add_counts(report, reading);
        json_object_set_new(report, "seconds", json_real(seconds));
        add_device(report, pass->segmenter.context);
        print_json(report);
    } else if (pass->evaluates) {
        print_scores(&pass->tally, reading->schema);
    } else {
        printf("wrote to %s: %" PRId64 " segments of %" PRId64 " %ss, in %.2f s on %s\n",
               pass->out.path, pass->segments, reading->positions, reading->format->position_noun,
               seconds, segue_context_device(pass->segmenter.context)->id);
    }
}

static void check_usage(const struct pass *pass)
{
    if (pass->reading.inputs.count > 1 && (pass->out.path || pass->track.path))
        fail_usage("--input is given %zu times, but an output describes one file",
                   pass->reading.inputs.count);
    if (pass->region.text && !pass->track.path && !pass->plot)
        fail_usage("--region limits --track and --plot, but neither is given; see also --records");
    if (pass->track_label && !pass->track.path)
        fail_usage("--track-label needs --track");
    picture_check_path(pass->plot);
}

static int run_pass(const struct invocation *call, bool evaluates)
{
    struct pass pass = {.evaluates = evaluates};
    const char *device;
    struct command_option files[READING_OPTIONS];
    const struct command_option own[] = {
        {"out", "FILE", "the segments: BED, GFF3, CoNLL, CSV or TSV", !evaluates,
         .text = &pass.out.path},
        {"no-posteriors", NULL, "leave out the segments' posteriors, to save time",
         .flag = &pass.no_posteriors},
        {"track", "FILE", "each position's label marginals: bedGraph, CSV or TSV",
         .text = &pass.track.path},
        {"track-label", "L", "the one label that the track shows", .text = &pass.track_label},
        {"plot", "FILE", "a region as SVG: truth, prediction and uncertainty", .text = &pass.plot},
        {"region", "WHERE", "NAME, FIRST-LAST or NAME:FIRST-LAST, for those two",
         .text = &pass.region.text},
        background_option(&pass.background),
        device_option(&device),
        json_option(&pass.json),
    };
    const char *model = parse_joined_arguments(
        call, files, reading_options(&pass.reading, files, 0), own, COUNT_OF(own));
    check_usage(&pass);
    double began_ms = now_ms();
    temporaries_watch();
    segue_context *context = open_device(device);
    pass.segmenter = segmenter_load(context, model);
    struct schema *schema = &pass.segmenter.schema;
    apply_background(schema, pass.background);
    pass.trained = *schema;
    pass.tally.has_posteriors = !pass.no_posteriors;
    pass.reading.source.shows_truth = pass.plot != NULL;
    bool needs_truth = evaluates || (pass.plot && pass.reading.annotations.count > 0);
    reading_open(&pass.reading, pass.segmenter.format, schema,
                 needs_truth ? TRUTH_REQUIRED : TRUTH_UNUSED);

    open_outputs(&pass);
    predict_all(&pass);
    sink_close(&pass.out);
    sink_close(&pass.track);
    staged_files_publish(&pass.files);
    print_report(&pass, (now_ms() - began_ms) / 1000);

    reading_close(&pass.reading);
    segmenter_free(&pass.segmenter);
    segue_context_destroy(context);
    return EXIT_SUCCESS;
}

int run_segment_predict(const struct invocation *call)
{
    return run_pass(call, false);
}

int run_segment_eval(const struct invocation *call)
{
    return run_pass(call, true);
}
