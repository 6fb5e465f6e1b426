/* What a segmenter sees of a token: its lower-case form, its shapes, its prefixes and suffixes. */
#ifndef SEGUE_TOOL_SEGMENT_SPELLING_H
#define SEGUE_TOOL_SEGMENT_SPELLING_H

#include <locale.h>
#include <stdint.h>
#include <wchar.h>

/* Saved with a model. Any change to the features needs a new one. */
#define SPELLING_SCHEME "spelling-1"

enum { SPELLING_FEATURES = 10 };

struct speller {
    locale_t locale;
    wchar_t *letters;
    int64_t capacity;
};

struct speller speller_open(void);
void speller_close(struct speller *speller);

/* A hash for each feature, or -1 where the token is too short to have it. */
void spell(struct speller *speller, const char *token, int32_t features[SPELLING_FEATURES]);

/* The hash of a further feature that a file gives, such as a part of speech. They count from 0. */
int32_t spell_given(struct speller *speller, const char *text, int number);

#endif
