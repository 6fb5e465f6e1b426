/* segue segment check */
#include "arrays.h"
#include "json_output.h"
#include "report.h"
#include "scores.h"

#include <inttypes.h>
#include <stdlib.h>

/* Keeps the labels and drops the data, as a genome's would be held twice. */
static struct record *read_labels(struct reading *reading)
{
    struct record *records = NULL;
    for (int64_t capacity = 0;;) {
        struct batch batch = reading_next(reading, 1);
        records = make_room(records, reading->records, &capacity, sizeof *records);
        if (batch.count == 0) {
            batch_free(&batch);
            return records;
        }
        struct record *kept = &records[reading->records - 1], *read = batch.records;
        *kept = (struct record){read->name, read->length, .truth = read->truth};
        read->name = NULL;
        read->truth.items = NULL;
        batch_free(&batch);
    }
}

/* A table of one record need not name it. */
static const struct record *find_guess(const struct record *truth, const struct reading *guessed,
                                       const struct record *guesses, const json_t *numbers)
{
    const json_t *number = json_object_get(numbers, truth->name);
    return number ? &guesses[json_integer_value(number)] : guessed->records == 1 ? guesses : NULL;
}

static segue_segment_tally compare(const struct reading *known, const struct record *truths,
                                   const struct reading *guessed, const struct record *guesses,
                                   const char *path)
{
    const struct format *format = known->format;
    const char *input = known->inputs.items[0];
    json_t *numbers = json_object();
    for (int64_t i = 0; i < guessed->records; i++)
        json_object_set_new_nocheck(numbers, guesses[i].name, json_integer(i));
    segue_segment_tally tally = {0};
    for (const struct record *truth = truths; truth < truths + known->records; truth++) {
        const struct record *guess = find_guess(truth, guessed, guesses, numbers);
        if (!guess && known->records != guessed->records)
            break;
        if (!guess)
            fail("%s has the %s '%s', but %s does not", input, format->record_noun, truth->name,
                 path);
        if (truth->length != guess->length)
            fail("%s %s has %" PRId64 " %ss in %s, but %" PRId64 " in %s", format->record_noun,
                 truth->name, truth->length, format->position_noun, input, guess->length, path);
        tally_record(&tally, known->schema, truth, guess->truth.items, guess->truth.count);
    }
    if (known->records != guessed->records)
        fail("%s has %" PRId64 " %ss, but %s has %" PRId64, input, known->records,
             format->record_noun, path, guessed->records);
    json_decref(numbers);
    return tally;
}

int run_segment_check(const struct invocation *call)
{
    struct reading known = {0};
    const char *background = NULL;
    bool json;
    struct command_option files[READING_OPTIONS];
    const struct command_option own[] = {background_option(&background), unused_device_option(),
                                         json_option(&json)};
    const char *path =
        parse_joined_arguments(call, files, reading_options(&known, files, 0), own, COUNT_OF(own));
    if (known.inputs.count > 1)
        fail_usage("--input is given %zu times; expected once", known.inputs.count);

    struct schema schema = schema_new();
    reading_open(&known, NULL, &schema, TRUTH_REQUIRED);
    struct record *truths = read_labels(&known);
    struct reading guessed = reading_of_predictions(&known, path);
    struct record *guesses = read_labels(&guessed);
    apply_background(&schema, background);
    segue_segment_tally tally = compare(&known, truths, &guessed, guesses, path);
    for (int64_t i = 0; i < known.records; i++) {
        record_free(&truths[i]);
        record_free(&guesses[i]);
    }
    if (json) {
        json_t *report = scores_as_json(&tally, &schema);
        add_counts(report, &known);
        print_json(report);
    } else {
        print_scores(&tally, &schema);
    }
    free(truths);
    free(guesses);
    reading_close(&guessed);
    reading_close(&known);
    schema_free(&schema);
    return EXIT_SUCCESS;
}
