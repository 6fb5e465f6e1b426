#include "lexicon.h"

#include "arrays.h"

#include <stdlib.h>

/* Each has a row of weights, which every step of training updates. */
enum { MOST_FEATURES = 1 << 18 };

static int compare_hashes(const void *first, const void *second)
{
    int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    return (a > b) - (a < b);
}

/* Of the sorted `hashes`. `kept`, unless NULL, gets them. */
static int64_t find_frequent(const int32_t *hashes, int64_t count, int64_t least, int32_t *kept)
{
    int64_t found = 0;
    for (int64_t i = 0; i + least <= count; i++) {
        if ((i > 0 && hashes[i] == hashes[i - 1]) || hashes[i] != hashes[i + least - 1])
            continue;
        if (kept)
            kept[found] = hashes[i];
        found++;
    }
    return found;
}

struct lexicon lexicon_gather(const struct record *records, int64_t count, int64_t columns,
                              int64_t least)
{
    int64_t total = 0;
    for (int64_t r = 0; r < count; r++)
        total += records[r].length * columns;
    int32_t *all = allocate(total, sizeof *all);
    total = 0;
    for (int64_t r = 0; r < count; r++) {
        const int32_t *hashes = records[r].data;
        for (int64_t i = 0; i < records[r].length * columns; i++)
            if (hashes[i] >= 0)
                all[total++] = hashes[i];
    }
    qsort(all, (size_t)total, sizeof *all, compare_hashes);
    struct lexicon lexicon;
    while ((lexicon.count = find_frequent(all, total, least, NULL)) > MOST_FEATURES)
        least += 1 + least / 4;
    lexicon.hashes = allocate(lexicon.count, sizeof *lexicon.hashes);
    find_frequent(all, total, least, lexicon.hashes);
    free(all);
    return lexicon;
}

void lexicon_free(struct lexicon *lexicon)
{
    free(lexicon->hashes);
}

void lexicon_apply(const struct lexicon *lexicon, struct record *record, int64_t columns)
{
    int32_t *features = record->data;
    for (int64_t i = 0; i < record->length * columns; i++) {
        const int32_t *found = bsearch(&features[i], lexicon->hashes, (size_t)lexicon->count,
                                       sizeof *lexicon->hashes, compare_hashes);
        features[i] = found ? (int32_t)(found - lexicon->hashes) : -1;
    }
}

json_t *lexicon_as_json(const struct lexicon *lexicon)
{
    json_t *list = json_array();
    for (int64_t i = 0; i < lexicon->count; i++)
        json_array_append_new(list, json_integer(lexicon->hashes[i]));
    return list;
}

bool lexicon_of_json(const json_t *list, struct lexicon *lexicon)
{
    lexicon->count = (int64_t)json_array_size(list);
    lexicon->hashes = allocate(lexicon->count, sizeof *lexicon->hashes);
    for (int64_t i = 0; i < lexicon->count; i++) {
        json_int_t hash = json_integer_value(json_array_get(list, (size_t)i));
        if (hash > INT32_MAX || hash <= (i > 0 ? lexicon->hashes[i - 1] : -1))
            return false;
        lexicon->hashes[i] = (int32_t)hash;
    }
    return json_is_array(list);
}
