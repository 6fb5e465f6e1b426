#include "formats.h"

#include "arrays.h"
#include "command.h"
#include "conll.h"
#include "report.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct format *const FORMATS[] = {&GENOME_FORMAT, &CONLL_FORMAT, &SIGNAL_FORMAT};

/* People save tagged text and tables of numbers alike under these. */
static const char *const VAGUE_EXTENSIONS[] = {".tsv", ".tab", ".txt", ".dat", NULL};

static bool ends_with(const char *text, size_t length, const char *end)
{
    size_t bytes = strlen(end);
    return length >= bytes && strncasecmp(text + length - bytes, end, bytes) == 0;
}

/* Without the extension that gzip or bgzip adds. */
static size_t plain_length(const char *path)
{
    const char *dot = strrchr(path, '.');
    bool is_compressed = dot && (strcasecmp(dot, ".gz") == 0 || strcasecmp(dot, ".bgz") == 0);
    return is_compressed ? (size_t)(dot - path) : strlen(path);
}

void refuse_compression(const char *option, const char *path)
{
    if (path[plain_length(path)])
        fail_usage("--%s is '%s', but outputs are not compressed", option, path);
}

bool has_extension(const char *path, const char *const *extensions)
{
    size_t length = plain_length(path);
    while (*extensions && !ends_with(path, length, *extensions))
        extensions++;
    return *extensions != NULL;
}

const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (strcmp(FORMATS[i]->name, name) == 0)
            return FORMATS[i];
    return NULL;
}

/* Frees `list`. */
static char *add_extensions(char *list, const char *const *extensions)
{
    for (; *extensions; extensions++) {
        char *longer = format_text("%s%s%s", list ? list : "", list ? ", " : "", *extensions);
        free(list);
        list = longer;
    }
    return list;
}

static const struct format *format_of_file(const char *path, const struct format *expected)
{
    if (has_extension(path, VAGUE_EXTENSIONS))
        return expected ? expected : looks_like_conll(path) ? &CONLL_FORMAT : &SIGNAL_FORMAT;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (has_extension(path, FORMATS[i]->extensions))
            return FORMATS[i];
    if (expected)
        return expected;
    char *known = NULL;
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        known = add_extensions(known, FORMATS[i]->extensions);
    fail("cannot tell the format of %s; expected --format, or one of the extensions %s", path,
         add_extensions(known, VAGUE_EXTENSIONS));
}

const struct format *format_choose(const char *choice, const char *input,
                                   const struct format *expected)
{
    const char *names[COUNT_OF(FORMATS)];
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        names[i] = FORMATS[i]->name;
    const struct format *format =
        choice ? FORMATS[find_choice("format", choice, names, COUNT_OF(names))]
               : format_of_file(input, expected);
    if (expected && format != expected)
        fail("the format of %s is '%s', but the model's is '%s'", input, format->name,
             expected->name);
    return format;
}

const struct writer *writer_choose(const struct writer *const *writers, const char *option,
                                   const char *path)
{
    refuse_compression(option, path);
    for (const struct writer *const *writer = writers; *writer; writer++)
        if (has_extension(path, (*writer)->extensions))
            return *writer;
    char *known = NULL;
    for (; *writers; writers++)
        known = add_extensions(known, (*writers)->extensions);
    fail_usage("--%s is '%s'; for this input, expected one of the extensions %s", option, path,
               known);
}
