/* Between text and the tokens of an insertion model. */
#ifndef SEGUE_TOOL_INSERT_VOCABULARY_H
#define SEGUE_TOOL_INSERT_VOCABULARY_H

#include "command.h"

#include <jansson.h>
#include <segue/insertion.h>

enum tokeniser { BY_SPACES, BY_CHARACTERS, BY_SMILES };

struct vocabulary {
    enum tokeniser tokeniser;
    bool grows;          /* otherwise a new token is an error */
    json_t *names, *ids; /* a list, and its inverse */
};

/* Where some text came from: a file's line, or an option, whose line is 0. */
struct place {
    const char *source;
    size_t line;
};

__attribute__((format(printf, 2, 3))) _Noreturn void fail_at(struct place place, const char *format,
                                                             ...);

/* Whether the name ends in .smi or .smiles. */
bool is_smiles_file(const char *path);

struct command_option tokens_option(const char **name);
const char *tokeniser_name(enum tokeniser tokeniser);

/* One that grows. Without the `name` of a tokeniser, that follows from the data's `path`. */
struct vocabulary vocabulary_begin(const char *name, const char *path);

/* That of the model at `path`. If a program saved it without one, its tokens are numbers. */
struct vocabulary vocabulary_of_notes(const char *path, const segue_note *notes, int64_t size);
void vocabulary_free(struct vocabulary *vocabulary);

/* The result holds the notes' text, and is to be freed. */
enum { VOCABULARY_NOTES = 3 };
char *vocabulary_describe(const struct vocabulary *vocabulary, segue_note notes[VOCABULARY_NOTES]);

int64_t vocabulary_size(const struct vocabulary *vocabulary);
const char *token_name(const struct vocabulary *vocabulary, int32_t id);
const char *token_separator(const struct vocabulary *vocabulary);

/* Fills `ids`, with at most one for each byte. `gap`, unless NULL, marks SEGUE_INSERTION_GAP. The
 * text is written to, but ends as it was. */
segue_tokens encode_tokens(struct vocabulary *vocabulary, char *text, const char *gap,
                           struct place place, int32_t *ids);

/* A string to be freed. */
char *decode_tokens(const struct vocabulary *vocabulary, segue_tokens tokens);

#endif
