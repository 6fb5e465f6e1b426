#include "spelling.h"

#include "arrays.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <wctype.h>

enum { PREFIXES = 3, SUFFIXES = 4, SHAPE_LETTERS = 8 };
enum { WORD, SHAPE, BRIEF_SHAPE, PREFIX, SUFFIX = PREFIX + PREFIXES };
_Static_assert(SUFFIX + SUFFIXES == SPELLING_FEATURES, "every feature has a column");

/* The user's locale must not change what a model sees. */
struct speller speller_open(void)
{
    struct speller speller = {.locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0)};
    if (!speller.locale)
        fail("the locale C.UTF-8 is missing, and text needs it");
    return speller;
}

void speller_close(struct speller *speller)
{
    freelocale(speller->locale);
    free(speller->letters);
}

/* Returns the number of letters. A byte that is not UTF-8 stands for itself, as in Latin-1. */
static size_t decode(struct speller *speller, const char *text)
{
    size_t rest = strlen(text), count = 0;
    speller->letters =
        make_room(speller->letters, (int64_t)rest, &speller->capacity, sizeof *speller->letters);
    locale_t before = uselocale(speller->locale);
    for (size_t bytes; rest > 0; text += bytes, rest -= bytes, count++) {
        bytes = mbrtowc(&speller->letters[count], text, rest, &(mbstate_t){0});
        if (bytes > rest) {
            speller->letters[count] = (unsigned char)*text;
            bytes = 1;
        }
    }
    uselocale(before);
    return count;
}

/* FNV-1a over code points, with the high bits kept, as they are the well mixed ones. */
static int32_t hash(int column, const wchar_t *letters, size_t count)
{
    static const uint64_t BASIS = 0xcbf29ce484222325, PRIME = 0x100000001b3;
    uint64_t state = (BASIS ^ (uint64_t)column) * PRIME;
    for (size_t i = 0; i < count; i++)
        state = (state ^ (uint64_t)letters[i]) * PRIME;
    return (int32_t)((state ^ state >> 32) * 0x9e3779b97f4a7c15 >> 33);
}

static wchar_t kind_of(const struct speller *speller, wchar_t letter)
{
    if (iswupper_l((wint_t)letter, speller->locale))
        return L'X';
    if (iswalpha_l((wint_t)letter, speller->locale))
        return L'x';
    if (letter >= L'0' && letter <= L'9')
        return L'9';
    return letter < 128 ? letter : L'~';
}

/* "McDonald's" is XxXxxxxx, or briefly XxXx'x. */
static int32_t hash_shape(const struct speller *speller, size_t count, int column)
{
    wchar_t shape[SHAPE_LETTERS];
    size_t length = 0;
    for (size_t i = 0; i < count && length < SHAPE_LETTERS; i++) {
        wchar_t kind = kind_of(speller, speller->letters[i]);
        if (column == SHAPE || length == 0 || kind != shape[length - 1])
            shape[length++] = kind;
    }
    return hash(column, shape, length);
}

void spell(struct speller *speller, const char *token, int32_t features[SPELLING_FEATURES])
{
    size_t count = decode(speller, token);
    features[SHAPE] = hash_shape(speller, count, SHAPE);
    features[BRIEF_SHAPE] = hash_shape(speller, count, BRIEF_SHAPE);
    wchar_t *letters = speller->letters;
    for (size_t i = 0; i < count; i++)
        letters[i] = (wchar_t)towlower_l((wint_t)letters[i], speller->locale);
    features[WORD] = hash(WORD, letters, count);
    for (int column = PREFIX; column < SPELLING_FEATURES; column++) {
        size_t length = (size_t)(column - (column < SUFFIX ? PREFIX : SUFFIX)) + 1;
        features[column] =
            length < count ? hash(column, letters + (column < SUFFIX ? 0 : count - length), length)
                           : -1;
    }
}

int32_t spell_given(struct speller *speller, const char *text, int number)
{
    size_t count = decode(speller, text);
    return hash(SPELLING_FEATURES + number, speller->letters, count);
}
