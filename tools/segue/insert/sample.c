/* segue insert sample */
#include "arrays.h"
#include "generation.h"
#include "order_view.h"
#include "report.h"
#include "staging.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_SAMPLES = 10000000 };

/* Prompts or patterns: one, a file of them, or none, whose count is 0. */
struct given {
    const char *option, *text, *path;
    struct lines lines;
};

static void read_given(struct given *given, struct model *model, struct line_format format)
{
    if (given->text && given->path)
        fail_usage("%s and %ss are both given; expected one of them", given->option, given->option);
    if (given->text)
        given->lines = lines_of_option(given->option, given->text, &model->vocabulary, format);
    else if (given->path)
        given->lines = lines_read(given->path, &model->vocabulary, format);
}

static void read_prompts(struct given *prompts, struct model *model)
{
    read_given(prompts, model, (struct line_format){.only_prompts = true});
    model_check_prompts(model, &prompts->lines);
    if (prompts->lines.count == 0 && model->config->max_prompt > 0)
        note("the model was trained with prompts, but there is no --prompt or --prompts");
}

static void read_patterns(struct given *patterns, struct generation *generation, const char *gap)
{
    struct model *model = &generation->model;
    if ((patterns->text || patterns->path) && json_object_get(model->vocabulary.ids, gap))
        fail("the gap marker '%s' is one of the model's tokens; choose another with --gap", gap);
    read_given(patterns, model, (struct line_format){.gap = gap});
    const struct lines *lines = &patterns->lines;
    lines_limit_targets(lines, generation->params.max_length, "the length limit");
    for (int64_t i = 0; i < lines->count; i++) {
        segue_tokens pattern = lines->items[i].target;
        bool has_gap = pattern.length == 0;
        for (int64_t at = 0; at < pattern.length; at++)
            has_gap |= pattern.ids[at] == SEGUE_INSERTION_GAP;
        if (!has_gap)
            fail_at(place_of(lines, i), "the pattern has no gap; mark each with '%s'", gap);
    }
}

/* One line serves every row. */
static segue_insertion_example line_for(const struct lines *lines, int64_t row)
{
    return lines->count ? lines->items[row % lines->count] : (segue_insertion_example){0};
}

static void generate(struct generation *generation, const struct lines *prompts,
                     const struct lines *patterns, uint64_t each)
{
    if (prompts->count > 1 && patterns->count > 1 && prompts->count != patterns->count)
        fail("%s has %" PRId64 " prompts and %s has %" PRId64 " patterns; expected as many",
             prompts->source, prompts->count, patterns->source, patterns->count);
    int64_t rows = prompts->count > patterns->count ? prompts->count : patterns->count;
    if (rows == 0) {
        generation_run(generation, NULL, (int64_t)each);
        return;
    }
    int64_t count = rows * check_range("count", each, 0, MOST_SAMPLES / rows);
    segue_insertion_request *requests = allocate(count, sizeof *requests);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = i / (int64_t)each;
        requests[i] = (segue_insertion_request){line_for(prompts, row).prompt,
                                                line_for(patterns, row).target};
    }
    generation_run(generation, requests, count);
    free(requests);
}

static json_t *sample_as_json(const struct vocabulary *vocabulary,
                              const segue_insertion_sample *sample, const char *text)
{
    json_t *tokens = json_array(), *steps = json_array();
    for (int64_t i = 0; i < sample->tokens.length; i++) {
        json_array_append(tokens, json_array_get(vocabulary->names, (size_t)sample->tokens.ids[i]));
        json_array_append_new(steps, json_integer(sample->steps[i]));
    }
    return json_pack("{ss so so sb}", "text", text, "tokens", tokens, "steps", steps,
                     "reached_limit", sample->reached_limit);
}

static void print_samples(const struct generation *generation, bool show_order)
{
    const struct vocabulary *vocabulary = &generation->model.vocabulary;
    json_t *list = generation->json ? json_array() : NULL;
    for (int64_t i = 0; i < generation->count; i++) {
        const segue_insertion_sample *sample = &generation->samples[i];
        char *text = decode_tokens(vocabulary, sample->tokens);
        if (list)
            json_array_append_new(list, sample_as_json(vocabulary, sample, text));
        else if (show_order)
            print_order(vocabulary, sample);
        else
            puts(text);
        free(text);
    }
    if (list)
        generation_report(generation, json_pack("{so}", "samples", list));
}

int run_insert_sample(const struct invocation *call)
{
    struct given prompts = {.option = "--prompt"}, patterns = {.option = "--pattern"};
    uint64_t count = 1;
    const char *gap = "_", *drawing_path = NULL;
    bool show_order = false;
    const struct command_option options[] = {
        {"count", "N", "samples, for each prompt or pattern (default: 1)", .number = &count,
         .most = MOST_SAMPLES},
        {"prompt", "TEXT", "the prompt", .text = &prompts.text},
        {"prompts", "FILE", "one a line, or a file of examples", .text = &prompts.path},
        {"pattern", "TEXT", "fixed fragments, with a marker at each gap", .text = &patterns.text},
        {"patterns", "FILE", "one a line", .text = &patterns.path},
        {"gap", "MARKER", "stands for a gap in patterns (default: _)", .text = &gap},
        {"show-order", NULL, "print each sample step by step", .flag = &show_order},
        {"draw-order", "SVG", "draw the step of each token", .text = &drawing_path},
    };
    struct generation generation = {0};
    generation_begin(&generation, call, options, COUNT_OF(options));
    read_prompts(&prompts, &generation.model);
    read_patterns(&patterns, &generation, gap);
    struct staged_files files = {0};
    struct staged_file *drawing = drawing_path ? staged_files_add(&files, drawing_path) : NULL;

    generate(&generation, &prompts.lines, &patterns.lines, count);
    if (drawing)
        draw_orders(staged_stream(drawing), &generation.model.vocabulary, generation.samples,
                    generation.count);
    staged_files_publish(&files);
    print_samples(&generation, show_order);

    lines_free(&prompts.lines);
    lines_free(&patterns.lines);
    generation_end(&generation);
    return EXIT_SUCCESS;
}
