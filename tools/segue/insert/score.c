/* segue insert score */
#include "arrays.h"
#include "device.h"
#include "json_output.h"
#include "model.h"
#include "progress.h"
#include "report.h"

#include <stdlib.h>

struct listener {
    struct progress progress;
    int64_t count;
};

static bool report_progress(void *user, int64_t done)
{
    struct listener *listener = user;
    progress_report(&listener->progress, "scoring", (uint64_t)done, (uint64_t)listener->count);
    return true;
}

static json_t *scores_as_json(const struct lines *lines, const double *scores, bool exact)
{
    json_t *list = json_array();
    double total = 0, tokens = 0;
    for (int64_t i = 0; i < lines->count; i++) {
        json_array_append_new(list, json_number_or_null(scores[i]));
        total += scores[i];
        tokens += (double)lines->items[i].target.length + 1;
    }
    return json_pack("{so sb so}", "scores", list, "exact", exact, "loss",
                     json_number_or_null(-total / tokens));
}

int run_insert_score(const struct invocation *call)
{
    struct listener listener;
    segue_insertion_scoring_params params = {.report = report_progress, .user = &listener};
    const char *data = NULL, *precision, *progress, *device;
    uint64_t draws = 0;
    bool json;
    const struct command_option options[] = {
        data_option(&data),
        {"exact", NULL, "sum over all orders, for up to 16 tokens", .flag = &params.exact},
        {"draws", "N", "orders to average over (default: all up to 8 tokens, else 8)",
         .number = &draws},
        precision_option(&precision),
        progress_option(&progress),
        device_option(&device),
        seed_option(&params.seed),
        json_option(&json),
    };
    const char *path = parse_arguments(call, options, COUNT_OF(options));
    params.draws = check_range("draws", draws, 0, SEGUE_INSERTION_MAX_SCORE_DRAWS);
    params.precision = parse_precision(precision);
    listener.progress = progress_begin(progress);
    listener.progress.task = call->argv[0];

    struct model model = model_open(path, device);
    struct lines lines = lines_read(data, &model.vocabulary, (struct line_format){0});
    lines_note_blanks(&lines);
    model_check_prompts(&model, &lines);
    lines_limit_targets(&lines, model.config->max_length, MODEL_LIMIT);
    if (params.exact)
        lines_limit_targets(&lines, SEGUE_INSERTION_MAX_EXACT, "the limit of --exact");
    listener.count = lines.count;
    double *scores = allocate(lines.count, sizeof *scores);
    check(model.context,
          segue_insertion_score(model.network, lines.items, lines.count, &params, scores));
    clear_status();

    if (json)
        model_report(&model, scores_as_json(&lines, scores, params.exact));
    for (int64_t i = 0; i < lines.count && !json; i++)
        printf("%.6f\n", scores[i]);
    free(scores);
    lines_free(&lines);
    model_close(&model);
    return EXIT_SUCCESS;
}
