#include "vocabulary.h"

#include "arrays.h"
#include "report.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#define SPACES " \f\v"
#define SMILES_SYMBOLS "BCNOPSFIbcnops*0123456789()-=#$:/\\.~<>"

static const char *const TOKENISERS[] = {
    [BY_SPACES] = "spaces", [BY_CHARACTERS] = "characters", [BY_SMILES] = "smiles"};

void fail_at(struct place place, const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (place.line == 0)
        fail("%s: %s", place.source, printable_text(message));
    fail("%s, line %zu: %s", place.source, place.line, printable_text(message));
}

bool is_smiles_file(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && (strcasecmp(ending, ".smi") == 0 || strcasecmp(ending, ".smiles") == 0);
}

struct command_option tokens_option(const char **name)
{
    *name = NULL;
    return (struct command_option){
        "tokens", "KIND", "spaces, characters or smiles (default: spaces; smiles for a .smi file)",
        .text = name};
}

const char *tokeniser_name(enum tokeniser tokeniser)
{
    return TOKENISERS[tokeniser];
}

struct vocabulary vocabulary_begin(const char *name, const char *path)
{
    enum tokeniser tokeniser = is_smiles_file(path) ? BY_SMILES : BY_SPACES;
    if (name)
        tokeniser = (enum tokeniser)find_choice("tokens", name, TOKENISERS, COUNT_OF(TOKENISERS));
    return (struct vocabulary){tokeniser, true, json_array(), json_object()};
}

/* Returns false if the name is not UTF-8. */
static bool add_token(struct vocabulary *vocabulary, const char *name)
{
    json_t *id = json_integer(vocabulary_size(vocabulary));
    return json_object_set_new(vocabulary->ids, name, id) == 0 &&
           json_array_append_new(vocabulary->names, json_string(name)) == 0;
}

static bool read_notes(struct vocabulary *vocabulary, const char *tokeniser, const char *list)
{
    json_t *names = json_loads(list, 0, NULL);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (name && *name)
            add_token(vocabulary, name);
    }
    json_decref(names);
    for (size_t i = 0; tokeniser && i < COUNT_OF(TOKENISERS); i++)
        if (strcmp(tokeniser, TOKENISERS[i]) == 0) {
            vocabulary->tokeniser = (enum tokeniser)i;
            return true;
        }
    return false;
}

struct vocabulary vocabulary_of_notes(const char *path, const segue_note *notes, int64_t size)
{
    struct vocabulary vocabulary = {BY_SPACES, false, json_array(), json_object()};
    const char *list = segue_notes_find(notes, "vocabulary");
    if (list && !read_notes(&vocabulary, segue_notes_find(notes, "tokens"), list))
        fail("%s: its note 'tokens' names no tokeniser that this version knows", path);
    for (int64_t id = 0; !list && id < size; id++) {
        char name[24];
        snprintf(name, sizeof name, "%" PRId64, id);
        add_token(&vocabulary, name);
    }
    if (vocabulary_size(&vocabulary) != size || json_object_size(vocabulary.ids) != (size_t)size)
        fail("%s: its note 'vocabulary' is not a JSON list of %" PRId64 " distinct tokens", path,
             size);
    return vocabulary;
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    json_decref(vocabulary->names);
    json_decref(vocabulary->ids);
}

char *vocabulary_describe(const struct vocabulary *vocabulary, segue_note notes[VOCABULARY_NOTES])
{
    char *list = json_dumps(vocabulary->names, JSON_COMPACT);
    if (!list)
        fail("out of host memory");
    notes[0] = (segue_note){"tokens", tokeniser_name(vocabulary->tokeniser)};
    notes[1] = (segue_note){"vocabulary", list};
    notes[2] = (segue_note){0};
    return list;
}

int64_t vocabulary_size(const struct vocabulary *vocabulary)
{
    return (int64_t)json_array_size(vocabulary->names);
}

const char *token_name(const struct vocabulary *vocabulary, int32_t id)
{
    return json_string_value(json_array_get(vocabulary->names, (size_t)id));
}

const char *token_separator(const struct vocabulary *vocabulary)
{
    return vocabulary->tokeniser == BY_SPACES ? " " : "";
}

static size_t character_bytes(const char *text)
{
    size_t bytes = 1;
    while ((text[bytes] & 0xC0) == 0x80)
        bytes++;
    return bytes;
}

/* An atom, a bond, a ring's number, a parenthesis or a dot. */
static size_t smiles_bytes(const char *text, struct place place)
{
    if (*text == '[') {
        size_t inside = strcspn(text + 1, "[]");
        if (text[1 + inside] != ']')
            fail_at(place, "a '[' is never closed");
        return inside + 2;
    }
    if (*text == '%' && isdigit((unsigned char)text[1]) && isdigit((unsigned char)text[2]))
        return 3;
    if (strncmp(text, "Cl", 2) == 0 || strncmp(text, "Br", 2) == 0)
        return 2;
    if (!strchr(SMILES_SYMBOLS, *text))
        fail_at(place, "'%.*s' is not SMILES, in '%.40s'", (int)character_bytes(text), text, text);
    return 1;
}

static size_t token_bytes(enum tokeniser tokeniser, const char *text, const char *gap,
                          struct place place)
{
    if (tokeniser == BY_SPACES)
        return strcspn(text, SPACES);
    if (gap && strncmp(text, gap, strlen(gap)) == 0)
        return strlen(gap);
    return tokeniser == BY_SMILES ? smiles_bytes(text, place) : character_bytes(text);
}

static int32_t find_token(struct vocabulary *vocabulary, const char *name, struct place place)
{
    const json_t *id = json_object_get(vocabulary->ids, name);
    if (id)
        return (int32_t)json_integer_value(id);
    if (!add_token(vocabulary, name))
        fail_at(place, "'%.80s' is not UTF-8; save the text as UTF-8", name);
    if (!vocabulary->grows)
        fail_at(place, "unknown token '%.80s'; the model was not trained on it", name);
    if (vocabulary_size(vocabulary) > SEGUE_INSERTION_MAX_VOCABULARY)
        fail_at(place, "there are over %d distinct tokens by now; is --tokens right?",
                SEGUE_INSERTION_MAX_VOCABULARY);
    return (int32_t)vocabulary_size(vocabulary) - 1;
}

segue_tokens encode_tokens(struct vocabulary *vocabulary, char *text, const char *gap,
                           struct place place, int32_t *ids)
{
    const char *skipped = vocabulary->tokeniser == BY_SPACES ? SPACES : "";
    int64_t length = 0;
    while (*(text += strspn(text, skipped))) {
        char *end = text + token_bytes(vocabulary->tokeniser, text, gap, place), next = *end;
        *end = '\0';
        bool is_gap = gap && strcmp(text, gap) == 0;
        ids[length++] = is_gap ? SEGUE_INSERTION_GAP : find_token(vocabulary, text, place);
        *end = next;
        text = end;
    }
    return (segue_tokens){ids, length};
}

char *decode_tokens(const struct vocabulary *vocabulary, segue_tokens tokens)
{
    size_t bytes = 1;
    for (int64_t i = 0; i < tokens.length; i++)
        bytes += strlen(token_name(vocabulary, tokens.ids[i])) + 1;
    char *text = allocate((int64_t)bytes, 1), *end = text;
    for (int64_t i = 0; i < tokens.length; i++)
        end = stpcpy(stpcpy(end, i ? token_separator(vocabulary) : ""),
                     token_name(vocabulary, tokens.ids[i]));
    return text;
}
