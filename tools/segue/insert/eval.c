/* segue insert eval and segue insert check: how near answers come to a file's sequences. */
#include "arrays.h"
#include "generation.h"
#include "json_output.h"
#include "mazes.h"
#include "report.h"
#include "stars.h"

#include <inttypes.h>
#include <stdlib.h>

struct marking {
    const char *path, *maze_path;
    bool stars;
    const struct vocabulary *vocabulary;
    struct lines lines;
    struct maze maze;
    int64_t exact, solved, edits, matches, places;
};

static struct command_option star_option(struct marking *marking)
{
    return (struct command_option){"star", NULL, "count the right paths through star graphs",
                                   .flag = &marking->stars};
}

static struct command_option maze_option(struct marking *marking)
{
    return (struct command_option){"maze", "FILE", "count the right paths through this maze",
                                   .text = &marking->maze_path};
}

static bool is_solved(const struct marking *marking, int64_t line, segue_tokens answer)
{
    segue_tokens prompt = marking->lines.items[line].prompt;
    struct place place = place_of(&marking->lines, line);
    if (marking->maze_path)
        return maze_is_solved(&marking->maze, marking->vocabulary, prompt, answer, place);
    return marking->stars && star_is_solved(prompt, answer, place);
}

static void marking_begin(struct marking *marking, struct vocabulary *vocabulary)
{
    if (marking->stars && marking->maze_path)
        fail_usage("--star and --maze are both given; expected one of them");
    marking->vocabulary = vocabulary;
    marking->lines = lines_read(marking->path, vocabulary, (struct line_format){0});
    lines_settle_blanks(&marking->lines, vocabulary->tokeniser);
    lines_limit_targets(&marking->lines, SEGUE_INSERTION_MAX_LENGTH, "the limit");
    if (marking->maze_path)
        marking->maze = maze_read(marking->maze_path);
    for (int64_t i = 0; (marking->stars || marking->maze_path) && i < marking->lines.count; i++)
        if (!is_solved(marking, i, marking->lines.items[i].target))
            fail_at(place_of(&marking->lines, i), "the file's own path is wrong for this %s",
                    marking->stars ? "graph" : "maze");
}

static int64_t least(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

/* Levenshtein's. */
static int64_t edit_distance(segue_tokens one, segue_tokens other)
{
    int64_t row[SEGUE_INSERTION_MAX_LENGTH + 1] = {0};
    for (int64_t j = 0; j <= other.length; j++)
        row[j] = j;
    for (int64_t i = 0; i < one.length; i++) {
        int64_t diagonal = row[0]++;
        for (int64_t j = 0; j < other.length; j++) {
            int64_t replaced = diagonal + (one.ids[i] != other.ids[j]);
            diagonal = row[j + 1];
            row[j + 1] = least(replaced, least(row[j], diagonal) + 1);
        }
    }
    return row[other.length];
}

static void mark(struct marking *marking, int64_t line, segue_tokens answer, bool is_finished)
{
    segue_tokens target = marking->lines.items[line].target;
    int64_t shorter = least(answer.length, target.length), matches = 0;
    int64_t longer = answer.length + target.length - shorter;
    for (int64_t i = 0; i < shorter; i++)
        matches += answer.ids[i] == target.ids[i];
    marking->matches += matches;
    marking->places += longer;
    marking->edits += matches == longer ? 0 : edit_distance(answer, target);
    marking->exact += is_finished && matches == longer;
    marking->solved += is_finished && is_solved(marking, line, answer);
}

/* Returns the marks as JSON, or else prints them. */
static json_t *marking_end(struct marking *marking, bool json)
{
    int64_t count = marking->lines.count;
    double exact = (double)marking->exact / (double)count;
    double accuracy = marking->places ? (double)marking->matches / (double)marking->places : 1;
    double distance = (double)marking->edits / (double)count;
    double solved = (double)marking->solved / (double)count;
    bool has_task = marking->stars || marking->maze_path;
    lines_free(&marking->lines);
    maze_free(&marking->maze);
    if (json)
        return json_pack("{sI sf sf sf so}", "lines", (json_int_t)count, "exact_match", exact,
                         "token_accuracy", accuracy, "edit_distance", distance, "right_paths",
                         has_task ? json_real(solved) : json_null());
    printf("lines           %" PRId64 "\nexact match     %.2f%%\ntoken accuracy  %.2f%%\n"
           "edit distance   %.3f\n",
           count, 100 * exact, 100 * accuracy, distance);
    if (has_task)
        printf("right paths     %.2f%%\n", 100 * solved);
    return NULL;
}

/* The model never reads them, so they are no error: its answers to them just count as they are. */
static void note_long_targets(const struct lines *lines, int64_t most)
{
    int64_t count = 0, first = 0;
    for (int64_t i = 0; i < lines->count; i++)
        if (lines->items[i].target.length > most && count++ == 0)
            first = i;
    if (count > 0)
        note("%s, line %zu: no answer can match a sequence of over %" PRId64 " tokens (%" PRId64
             " of %" PRId64 ")",
             lines->source, lines->numbers[first], most, count, lines->count);
}

int run_insert_eval(const struct invocation *call)
{
    struct marking marking = {0};
    const struct command_option options[] = {data_option(&marking.path), star_option(&marking),
                                             maze_option(&marking)};
    struct generation generation = {.params.choice.greedy = true};
    generation_begin(&generation, call, options, COUNT_OF(options));
    marking_begin(&marking, &generation.model.vocabulary);
    const struct lines *lines = &marking.lines;
    model_check_prompts(&generation.model, lines);
    note_long_targets(lines, generation.params.max_length);
    if (generation.model.config->max_prompt == 0)
        note("without prompts, no answer depends on its line; see `segue insert score`");

    segue_insertion_request *requests = allocate(lines->count, sizeof *requests);
    for (int64_t i = 0; i < lines->count; i++)
        requests[i].prompt = lines->items[i].prompt;
    generation_run(&generation, requests, lines->count);
    free(requests);
    for (int64_t i = 0; i < lines->count; i++)
        mark(&marking, i, generation.samples[i].tokens, !generation.samples[i].reached_limit);
    json_t *report = marking_end(&marking, generation.json);
    if (report)
        generation_report(&generation, report);
    generation_end(&generation);
    return EXIT_SUCCESS;
}

int run_insert_check(const struct invocation *call)
{
    struct marking marking = {0};
    const char *tokens;
    bool json;
    const struct command_option options[] = {data_option(&marking.path), star_option(&marking),
                                             maze_option(&marking), tokens_option(&tokens),
                                             json_option(&json)};
    const char *path = parse_arguments(call, options, COUNT_OF(options));
    struct vocabulary vocabulary = vocabulary_begin(tokens, marking.path);
    marking_begin(&marking, &vocabulary);
    struct lines answers = lines_read(path, &vocabulary, (struct line_format){0});
    /* A blank line is an empty answer, unless it is one too many. */
    while (answers.count > marking.lines.count && !answers.items[answers.count - 1].target.length)
        answers.count--;
    if (answers.count != marking.lines.count)
        fail("%s has %" PRId64 " answers; expected one for each of the %" PRId64 " in %s", path,
             answers.count, marking.lines.count, marking.path);
    for (int64_t i = 0; i < answers.count; i++)
        mark(&marking, i, answers.items[i].target, true);
    json_t *report = marking_end(&marking, json);
    if (report)
        print_json(report);
    lines_free(&answers);
    vocabulary_free(&vocabulary);
    return EXIT_SUCCESS;
}
