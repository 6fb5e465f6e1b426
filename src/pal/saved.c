/* The saved format, which docs/pal.md defines. Every later release must read version 1.
 *
 * It holds only the stacks' extrema. Pushing those into empty stacks rebuilds all else. */
#include "src/core/error.h"
#include "state.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char MAGIC[8] = {'S', 'E', 'G', 'U', 'E', 'P', 'A', 'L'};

enum { VERSION = 1, WORD_BYTES = 4, CHECKSUM_WORDS = 2 };

/* The words after the magic. */
enum { AT_VERSION, AT_MODE, AT_SEQUENCES, AT_HEADS, AT_LEVELS, AT_DEPTH, AT_ENTRIES, HEADER_WORDS };

/* Where each part begins, in words after the magic. */
typedef struct saved_layout {
    uint64_t edges, measure, depths, extrema, checksum, bytes;
} saved_layout;

static saved_layout lay_out(const uint32_t *header)
{
    uint64_t heads = header[AT_HEADS], levels = header[AT_LEVELS];
    saved_layout at = {.edges = HEADER_WORDS};
    at.measure = at.edges + heads * (levels + 1);
    at.depths = at.measure + heads * levels * levels;
    at.extrema = at.depths + heads * header[AT_SEQUENCES];
    at.checksum = at.extrema + header[AT_ENTRIES];
    at.bytes = sizeof MAGIC + WORD_BYTES * (at.checksum + CHECKSUM_WORDS);
    return at;
}

/* Words are little-endian, whatever the host. */
static void put_words(uint8_t *data, uint64_t first, const void *words, uint64_t count)
{
    for (uint64_t i = 0; i < count; ++i) {
        uint32_t word;
        memcpy(&word, (const uint8_t *)words + WORD_BYTES * i, sizeof word);
        for (int byte = 0; byte < WORD_BYTES; ++byte)
            data[sizeof MAGIC + WORD_BYTES * (first + i) + byte] = (uint8_t)(word >> 8 * byte);
    }
}

static void get_words(const uint8_t *data, uint64_t first, void *words, uint64_t count)
{
    for (uint64_t i = 0; i < count; ++i) {
        uint32_t word = 0;
        for (int byte = 0; byte < WORD_BYTES; ++byte)
            word |= (uint32_t)data[sizeof MAGIC + WORD_BYTES * (first + i) + byte] << 8 * byte;
        memcpy((uint8_t *)words + WORD_BYTES * i, &word, sizeof word);
    }
}

static void sum_up(const uint8_t *data, saved_layout at, uint32_t checksum[CHECKSUM_WORDS])
{
    uint64_t hash = XXH64(data, sizeof MAGIC + WORD_BYTES * at.checksum, 0);
    checksum[0] = (uint32_t)hash;
    checksum[1] = (uint32_t)(hash >> 32);
}

static void write_state(segue_work *work, const segue_pal_state *state, const uint32_t *header,
                        const uint32_t *depths, uint8_t *data)
{
    saved_layout at = lay_out(header);
    uint64_t stacks = at.extrema - at.depths, table_words = at.depths - at.edges;
    float *values =
        segue_work_host_scratch(work, WORD_BYTES * most(table_words, header[AT_ENTRIES]));
    if (!values)
        return;
    memcpy(data, MAGIC, sizeof MAGIC);
    put_words(data, 0, header, HEADER_WORDS);
    segue_work_read(work, values, segue_tensor_span(state->edges));
    segue_work_read(work, values + (at.measure - at.edges), segue_tensor_span(state->measure));
    put_words(data, at.edges, values, table_words);
    put_words(data, at.depths, depths, stacks);
    segue_pal_read_extrema(work, state, 0, stacks, depths, values);
    put_words(data, at.extrema, values, header[AT_ENTRIES]);
    uint32_t checksum[CHECKSUM_WORDS];
    sum_up(data, at, checksum);
    put_words(data, at.checksum, checksum, CHECKSUM_WORDS);
}

segue_status segue_pal_state_save(const segue_pal_state *state, void *data, size_t capacity,
                                  size_t *bytes)
{
    if (!state)
        return SEGUE_BAD_ARGUMENT;
    segue_work work = segue_work_begin(state->context);
    segue_require(&work, bytes, "bytes");
    uint64_t stacks = (uint64_t)state->sequences * state->heads.count;
    uint32_t *depths = segue_work_host_scratch(&work, stacks * sizeof *depths);
    if (depths)
        segue_pal_read_depths(&work, state, 0, stacks, depths);
    if (!bytes || !depths || work.status != SEGUE_OK)
        return segue_work_end(&work);
    uint32_t header[HEADER_WORDS] = {
        [AT_VERSION] = VERSION,
        [AT_MODE] = state->heads.mode,
        [AT_SEQUENCES] = state->sequences,
        [AT_HEADS] = state->heads.count,
        [AT_LEVELS] = state->heads.levels,
        [AT_DEPTH] = state->depth,
    };
    for (uint64_t i = 0; i < stacks; ++i)
        header[AT_ENTRIES] += depths[i];
    *bytes = lay_out(header).bytes;
    if (data && capacity < *bytes)
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT, "capacity is %zu, but the state needs %zu bytes",
                        capacity, *bytes);
    else if (data)
        write_state(&work, state, header, depths, data);
    return segue_work_end(&work);
}

static bool refuse(segue_work *work, const char *reason)
{
    segue_work_fail(work, SEGUE_BAD_FILE, "the saved state is damaged: %s", reason);
    return false;
}

static bool is_from_one_to(uint32_t value, uint32_t limit)
{
    return value >= 1 && value <= limit;
}

/* Checks that these are all the bytes that this version of the library wrote. */
static bool read_header(segue_work *work, const uint8_t *data, size_t bytes, uint32_t *header)
{
    if (memcmp(data, MAGIC, least(bytes, sizeof MAGIC)) != 0) {
        segue_work_fail(work, SEGUE_BAD_FILE, "the data is not a saved PAL state");
        return false;
    }
    if (bytes < sizeof MAGIC + sizeof(uint32_t[HEADER_WORDS]))
        return refuse(work, "it is cut short");
    get_words(data, 0, header, HEADER_WORDS);
    if (header[AT_VERSION] != VERSION) {
        segue_work_fail(work, SEGUE_BAD_FILE,
                        "the saved state has format version %u, but this release reads only "
                        "version %d",
                        header[AT_VERSION], VERSION);
        return false;
    }
    if (header[AT_MODE] > SEGUE_PAL_RELAY ||
        !is_from_one_to(header[AT_SEQUENCES], SEGUE_PAL_MAX_POSITIONS) ||
        !is_from_one_to(header[AT_HEADS], SEGUE_PAL_MAX_HEADS) ||
        !is_from_one_to(header[AT_LEVELS], SEGUE_PAL_MAX_LEVELS) ||
        !is_from_one_to(header[AT_DEPTH], SEGUE_PAL_MAX_DEPTH))
        return refuse(work, "its header is inconsistent");
    saved_layout at = lay_out(header);
    if (at.bytes != bytes)
        return refuse(work, at.bytes > bytes ? "it is cut short" : "more bytes follow it");
    uint32_t saved[CHECKSUM_WORDS], found[CHECKSUM_WORDS];
    get_words(data, at.checksum, saved, CHECKSUM_WORDS);
    sum_up(data, at, found);
    return memcmp(saved, found, sizeof saved) == 0 || refuse(work, "its checksum is wrong");
}

static uint32_t find_deepest(segue_work *work, const uint8_t *data, const uint32_t *header)
{
    saved_layout at = lay_out(header);
    uint64_t deepest = 0, entries = 0;
    for (uint64_t word = at.depths; word < at.extrema; ++word) {
        uint32_t depth;
        get_words(data, word, &depth, 1);
        deepest = most(deepest, depth);
        entries += depth;
    }
    if (entries != header[AT_ENTRIES] || deepest > header[AT_DEPTH])
        refuse(work, "its stacks' depths are inconsistent");
    return deepest;
}

static segue_tensor *upload(segue_work *work, segue_shape shape, const float *values)
{
    segue_span span =
        segue_work_scratch(work, sizeof(float) * segue_shape_elements(shape), "the saved state");
    segue_work_write(work, span, values);
    return segue_work_tensor(work, span, SEGUE_FLOAT32, shape);
}

static segue_pal_state *create_empty(segue_work *work, const uint8_t *data, const uint32_t *header,
                                     int64_t depth)
{
    saved_layout at = lay_out(header);
    int64_t heads = header[AT_HEADS], levels = header[AT_LEVELS];
    float *values = segue_work_host_scratch(work, WORD_BYTES * (at.depths - at.edges));
    if (!values)
        return NULL;
    get_words(data, at.edges, values, at.depths - at.edges);
    segue_pal_state_params params = {
        .mode = header[AT_MODE], .sequences = header[AT_SEQUENCES], .depth = depth};
    params.edges = upload(work, SEGUE_SHAPE(heads, levels + 1), values);
    params.measure =
        upload(work, SEGUE_SHAPE(heads, levels, levels), values + heads * (levels + 1));
    segue_pal_state *state = NULL;
    if (work->status == SEGUE_OK)
        work->status = segue_pal_state_create(work->context, &params, &state);
    return state;
}

/* A shorter stack repeats its last entry, which changes nothing. */
static void push_extrema(segue_work *work, const uint8_t *data, const uint32_t *header,
                         uint64_t deepest, segue_pal_state *state)
{
    saved_layout at = lay_out(header);
    uint64_t heads = header[AT_HEADS], stacks = at.extrema - at.depths, word = at.extrema;
    float *samples = segue_work_host_scratch(work, sizeof(float) * stacks * deepest);
    for (uint64_t stack = 0; samples && stack < stacks; ++stack) {
        uint32_t depth;
        get_words(data, at.depths + stack, &depth, 1);
        float value = -INFINITY;
        for (uint64_t time = 0; time < deepest; ++time) {
            if (time < depth)
                get_words(data, word++, &value, 1);
            samples[(stack / heads * deepest + time) * heads + stack % heads] = value;
        }
    }
    segue_tensor *signal =
        upload(work, SEGUE_SHAPE(header[AT_SEQUENCES], (int64_t)deepest, (int64_t)heads), samples);
    if (work->status == SEGUE_OK)
        work->status = segue_pal_state_push(state, signal, NULL, NULL);
    if (work->status == SEGUE_OK)
        work->status = segue_wait(work->context);
}

static segue_pal_state *read_state(segue_work *work, const uint8_t *data, size_t bytes,
                                   int64_t depth)
{
    uint32_t header[HEADER_WORDS];
    if (!read_header(work, data, bytes, header))
        return NULL;
    uint32_t deepest = find_deepest(work, data, header);
    if (depth > 0 && depth < deepest)
        segue_work_fail(work, SEGUE_BAD_ARGUMENT,
                        "depth is %" PRId64 ", but a saved stack has %u entries", depth, deepest);
    segue_pal_state *state = create_empty(work, data, header, depth ? depth : header[AT_DEPTH]);
    if (state && deepest > 0)
        push_extrema(work, data, header, deepest, state);
    if (work->status == SEGUE_BAD_VALUE)
        work->status = SEGUE_BAD_FILE;
    return state;
}

segue_status segue_pal_state_restore(segue_context *context, const void *data, size_t bytes,
                                     int64_t depth, segue_pal_state **state)
{
    if (state)
        *state = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_wait(context)); /* so that any bad value after this is the data's */
    segue_work work = segue_work_begin(context);
    segue_require(&work, data, "data");
    segue_require(&work, state, "state");
    segue_pal_state *made = data && state ? read_state(&work, data, bytes, depth) : NULL;
    if (made && work.status == SEGUE_OK)
        *state = made;
    else
        segue_pal_state_destroy(made);
    return segue_work_end(&work);
}
