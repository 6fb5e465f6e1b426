#include "lines.h"

#include "arrays.h"
#include "report.h"
#include "rows.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

struct reader {
    struct vocabulary *vocabulary;
    struct line_format format;
    bool has_names; /* after each molecule, so that a tab ends no prompt */
    bool has_pairs; /* of a prompt and a sequence, so that a line with no tab has no prompt */
    struct lines lines;
    int32_t *free_ids;
};

struct command_option data_option(const char **path)
{
    return (struct command_option){"data", "LINES",
                                   "one sequence a line, after any prompt and a tab",
                                   .required = true, .text = path};
}

static bool has_text_after_a_tab(const char *text)
{
    while ((text = strchr(text, '\t'))) {
        text += strspn(text, " \t");
        if (*text && *text != '\n')
            return true;
    }
    return false;
}

static struct reader begin_reading(const char *source, const char *text,
                                   struct vocabulary *vocabulary, struct line_format format)
{
    int64_t count = 1;
    for (const char *end = text; (end = strchr(end, '\n')); end++)
        count++;
    struct lines lines = {.source = source,
                          .items = allocate(count, sizeof *lines.items),
                          .numbers = allocate(count, sizeof *lines.numbers),
                          .ids = allocate((int64_t)strlen(text), sizeof *lines.ids)};
    bool has_names = vocabulary->tokeniser == BY_SMILES && is_smiles_file(source);
    bool has_pairs = !has_names && has_text_after_a_tab(text);
    return (struct reader){vocabulary, format, has_names, has_pairs, lines, lines.ids};
}

static segue_tokens read_field(struct reader *reader, char *text, struct place place)
{
    /* In SMILES, a space ends the molecule and begins its name. */
    if (reader->vocabulary->tokeniser == BY_SMILES) {
        text += strspn(text, " \t");
        text[strcspn(text, " \t")] = '\0';
    }
    segue_tokens tokens =
        encode_tokens(reader->vocabulary, text, reader->format.gap, place, reader->free_ids);
    reader->free_ids += tokens.length;
    return tokens;
}

static void read_line(struct reader *reader, char *text, size_t number)
{
    struct place place = {reader->lines.source, number};
    segue_insertion_example *example = &reader->lines.items[reader->lines.count];
    reader->lines.numbers[reader->lines.count++] = number;
    char *first = text, *rest = NULL;
    if (!reader->has_names) {
        rest = text;
        first = strsep(&rest, "\t");
    }
    if (reader->format.only_prompts) {
        if (rest || !reader->has_pairs)
            example->prompt = read_field(reader, first, place);
        return;
    }
    if (rest && !reader->format.gap) {
        example->prompt = read_field(reader, first, place);
        first = strsep(&rest, "\t");
    }
    if (rest && rest[strspn(rest, " \t")])
        fail_at(place, reader->format.gap ? "a tab in a pattern; prompts have options of their own"
                                          : "a second tab; expected only the one after a prompt");
    example->target = read_field(reader, first, place);
}

static bool is_smiles_header(const char *line)
{
    size_t bytes = strcspn(line, " \t"), word = strlen("smiles");
    return bytes >= word && strncasecmp(line + bytes - word, "smiles", word) == 0;
}

struct lines lines_read(const char *path, struct vocabulary *vocabulary, struct line_format format)
{
    struct stat facts;
    bool is_empty = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size == 0;
    char *text = is_empty ? format_text("%s", "") : read_text(path), *rest = text;
    struct reader reader = begin_reading(path, text, vocabulary, format);
    size_t number = 1;
    for (; rest && *rest; number++) {
        char *line = strsep(&rest, "\n");
        if (number > 1 || vocabulary->tokeniser != BY_SMILES || !is_smiles_header(line))
            read_line(&reader, line, number);
    }
    if (reader.lines.count == 0)
        fail_at((struct place){path, number}, "the file is empty; expected one sequence a line");
    free(text);
    return reader.lines;
}

struct lines lines_of_option(const char *option, const char *value, struct vocabulary *vocabulary,
                             struct line_format format)
{
    char *text = format_text("%s", value);
    struct reader reader = begin_reading(option, text, vocabulary, format);
    /* What follows would otherwise be dropped, as a target or as a molecule's name. */
    if (strpbrk(text, vocabulary->tokeniser == BY_SMILES ? " \t" : "\t"))
        fail_at((struct place){option, 0}, "'%s' is more than one sequence", value);
    read_line(&reader, text, 0);
    free(text);
    return reader.lines;
}

void lines_free(struct lines *lines)
{
    free(lines->items);
    free(lines->numbers);
    free(lines->ids);
}

struct place place_of(const struct lines *lines, int64_t item)
{
    return (struct place){lines->source, lines->numbers[item]};
}

static bool is_blank(const segue_insertion_example *example)
{
    return example->prompt.length == 0 && example->target.length == 0;
}

void lines_note_blanks(const struct lines *lines)
{
    int64_t blanks = 0, first = 0;
    for (int64_t i = 0; i < lines->count; i++)
        if (is_blank(&lines->items[i]) && blanks++ == 0)
            first = i;
    if (blanks > 0)
        note("%s, line %zu: a blank line is an empty sequence (%" PRId64 " of %" PRId64 ")",
             lines->source, lines->numbers[first], blanks, lines->count);
}

void lines_settle_blanks(struct lines *lines, enum tokeniser tokeniser)
{
    int64_t blanks = 0, prompted = 0, kept = 0;
    for (int64_t i = 0; i < lines->count; i++) {
        prompted += lines->items[i].prompt.length > 0;
        blanks += is_blank(&lines->items[i]);
    }
    if (blanks == lines->count)
        fail_at(place_of(lines, 0), "every line is empty; expected one sequence a line");
    if (tokeniser != BY_SMILES && blanks + prompted < lines->count) {
        lines_note_blanks(lines);
        return;
    }
    for (int64_t i = 0; i < lines->count; i++)
        if (!is_blank(&lines->items[i])) {
            lines->items[kept] = lines->items[i];
            lines->numbers[kept++] = lines->numbers[i];
        }
    lines->count = kept;
}

static void limit(const struct lines *lines, bool prompts, int64_t most, const char *why)
{
    for (int64_t i = 0; i < lines->count; i++) {
        segue_tokens tokens = prompts ? lines->items[i].prompt : lines->items[i].target;
        int64_t length = 0;
        for (int64_t at = 0; at < tokens.length; at++)
            length += tokens.ids[at] != SEGUE_INSERTION_GAP;
        if (length > most)
            fail_at(place_of(lines, i),
                    "the %s is too long, at %" PRId64 " token%s; %s is %" PRId64,
                    prompts ? "prompt" : "sequence", length, length == 1 ? "" : "s", why, most);
    }
}

void lines_limit_prompts(const struct lines *lines, int64_t most, const char *why)
{
    limit(lines, true, most, why);
}

void lines_limit_targets(const struct lines *lines, int64_t most, const char *why)
{
    limit(lines, false, most, why);
}
