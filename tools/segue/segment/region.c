#include "region.h"

#include "command.h"
#include "report.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Genome browsers group digits by commas. */
static bool parse_range(const char *text, uint64_t *first, uint64_t *last)
{
    char *plain = format_text("%s", text), *to = plain;
    for (; *text; text++)
        if (*text != ',')
            *to++ = *text;
    *to = '\0';
    const char *rest = plain;
    bool is_range =
        scan_number(&rest, first) && *rest++ == '-' && scan_number(&rest, last) && !*rest;
    free(plain);
    return is_range;
}

bool region_locate(struct region *region, const struct record *record, int64_t *begin, int64_t *end)
{
    const char *text = region->text;
    size_t bytes = strlen(record->name);
    bool is_named = strncmp(text, record->name, bytes) == 0 && (text[bytes] == ':' || !text[bytes]);
    const char *range = is_named ? text + bytes + (text[bytes] == ':') : text;
    uint64_t first = 1, last = (uint64_t)record->length;
    if (region->was_found || (*range && !parse_range(range, &first, &last)))
        return false;
    if (first < 1 || first > last || first > (uint64_t)record->length)
        fail("--region is '%s'; expected positions in rising order, from 1 to %" PRId64, text,
             record->length);
    *begin = (int64_t)first - 1;
    *end = last < (uint64_t)record->length ? (int64_t)last : record->length;
    return region->was_found = true;
}
