/* The saved format, which docs/streams.md defines. Every later release must read version 1. */
#include "internal.h"
#include "src/core/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char MAGIC[8] = {'S', 'E', 'G', 'U', 'E', 'S', 'T', 'M'};

enum { VERSION = 1, HEADER_BYTES = 52, SEGMENT_BYTES = 16, CHECKSUM_BYTES = 8 };
enum { BY_DURATION = 1, FINISHED = 2 };

/* Past what any stream can reach between rebasings, and far from overflow. */
static const float LARGEST_WEIGHT = 1e28F;

typedef struct header {
    uint64_t version, flags, bytes, labels, durations, length, segments;
} header;

/* Each field is visited by one function for both directions, so that they cannot disagree. The
 * caller has made sure that the bytes are there. */
typedef struct cursor {
    const uint8_t *from; /* NULL when writing */
    uint8_t *to;
} cursor;

/* These write `value`, or ignore it and read. Either way they return the field. */
static uint64_t visit(cursor *at, uint64_t value, int bytes)
{
    uint64_t field = 0;
    for (int i = 0; i < bytes; ++i) {
        uint8_t byte = at->from ? *at->from++ : (*at->to++ = (uint8_t)(value >> 8 * i));
        field |= (uint64_t)byte << 8 * i;
    }
    return field;
}

static float visit_float(cursor *at, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (uint32_t)visit(at, bits, sizeof bits);
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static double visit_double(cursor *at, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = visit(at, bits, sizeof bits);
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static void visit_header(cursor *at, header *head)
{
    head->version = visit(at, head->version, 4);
    head->flags = visit(at, head->flags, 4);
    head->bytes = visit(at, head->bytes, 8);
    head->labels = visit(at, head->labels, 4);
    head->durations = visit(at, head->durations, 4);
    head->length = visit(at, head->length, 8);
    head->segments = visit(at, head->segments, 4);
}

/* Returns whether it is a weight. */
static bool visit_pair(cursor *at, stream_pair *pair, bool has_low)
{
    stream_pair field = {visit_float(at, pair->high), 0};
    if (has_low)
        field.low = visit_float(at, pair->low);
    if (at->from)
        *pair = field;
    return (field.high == -INFINITY || fabsf(field.high) <= LARGEST_WEIGHT) &&
           fabsf(field.low) <= LARGEST_WEIGHT;
}

static bool visit_weights(cursor *at, stream_sizes sizes, stream_weights *weights)
{
    weights->offset = visit_double(at, weights->offset);
    bool valid = isfinite(weights->offset);
    for (uint32_t label = 0; label < sizes.labels; ++label) {
        if (!sizes.by_duration)
            valid &= visit_pair(at, &weights->levels[label], true);
        for (uint32_t i = 0; i <= closed_hypothesis(sizes); ++i)
            valid &= visit_pair(at, &weights->pairs[hypothesis_at(sizes, label, i)],
                                sizes.by_duration || i >= sizes.durations);
    }
    return valid;
}

/* The tables, then the weights. Returns whether the latter are valid. */
static bool visit_scores(cursor *at, stream_sizes sizes, const stream_tables *tables,
                         stream_state *state)
{
    for (stream_table table = 0; table < TABLE_COUNT; ++table) {
        float *scores = tables->scores[table];
        for (uint64_t i = 0, count = segue_stream_table_size(sizes, table); i < count; ++i) {
            float score = visit_float(at, scores[i]);
            if (at->from)
                scores[i] = score;
        }
    }
    bool valid = visit_weights(at, sizes, &state->weights[SUMS]);
    return visit_weights(at, sizes, &state->weights[MAXIMA]) && valid;
}

static uint64_t saved_bytes(stream_sizes sizes, uint64_t segments)
{
    uint64_t words = hypothesis_count(sizes);
    for (stream_table table = 0; table < TABLE_COUNT; ++table)
        words += segue_stream_table_size(sizes, table);
    uint64_t label_words = sizes.by_duration ? 2 * sizes.durations + 4 : sizes.durations + 6;
    words += SCAN_COUNT * (2 + sizes.labels * label_words);
    return HEADER_BYTES + 4 * words + SEGMENT_BYTES * segments + CHECKSUM_BYTES;
}

/* Numbers the nodes from 1, parents first, in an order that follows from the hypotheses alone and
 * not from where the nodes happen to be stored. */
static void number_nodes(const segue_stream *stream, uint32_t *numbers, uint32_t *in_order)
{
    const stream_node *nodes = stream->tree.nodes;
    uint32_t count = numbers[stream->tree.root] = 1;
    in_order[count] = stream->tree.root;
    for (size_t i = 0; i < hypothesis_count(stream->sizes); ++i) {
        uint32_t last = stream->state.nodes[i];
        for (uint32_t node = last; node != NO_NODE && !numbers[node]; node = nodes[node].parent)
            ++count;
        uint32_t number = count;
        for (uint32_t node = last; node != NO_NODE && !numbers[node]; node = nodes[node].parent) {
            in_order[number] = node;
            numbers[node] = number--;
        }
    }
}

static bool write_tree(cursor *at, const segue_stream *stream)
{
    const stream_tree *tree = &stream->tree;
    uint32_t *numbers = calloc((size_t)tree->capacity + tree->count + 1, sizeof *numbers);
    if (!numbers)
        return false;
    uint32_t *in_order = numbers + tree->capacity;
    number_nodes(stream, numbers, in_order);
    visit(at, tree->nodes[tree->root].end, 8);
    for (uint32_t number = 2; number <= tree->count; ++number) {
        const stream_node *node = &tree->nodes[in_order[number]];
        visit(at, node->end, 8);
        visit(at, node->label, 4);
        visit(at, numbers[node->parent], 4);
    }
    for (size_t i = 0; i < hypothesis_count(stream->sizes); ++i)
        visit(at, numbers[stream->state.nodes[i]], 4);
    free(numbers);
    return true;
}

static void write_stream(segue_work *work, const segue_stream *stream, uint8_t *data, size_t bytes)
{
    stream_sizes sizes = stream->sizes;
    stream_state state = stream->state;
    memcpy(data, MAGIC, sizeof MAGIC);
    cursor at = {.to = data + sizeof MAGIC};
    visit_header(
        &at, &(header){
                 .version = VERSION,
                 .flags = (sizes.by_duration ? BY_DURATION : 0) | (stream->finished ? FINISHED : 0),
                 .bytes = bytes,
                 .labels = sizes.labels,
                 .durations = sizes.durations,
                 .length = state.length,
                 .segments = stream->tree.count - 1,
             });
    if (!write_tree(&at, stream)) {
        segue_stream_out_of_memory(work);
        return;
    }
    visit_scores(&at, sizes, &stream->tables, &state);
    visit(&at, XXH64(data, bytes - CHECKSUM_BYTES, 0), CHECKSUM_BYTES);
}

segue_status segue_stream_save(const segue_stream *stream, void *data, size_t capacity,
                               size_t *bytes)
{
    if (!stream)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_stream_require(stream->context, bytes, "bytes"));
    *bytes = saved_bytes(stream->sizes, stream->tree.count - 1);
    if (!data)
        return SEGUE_OK;
    segue_work work = segue_work_begin(stream->context);
    if (capacity < *bytes)
        segue_work_fail(&work, SEGUE_BAD_ARGUMENT,
                        "capacity is %zu, but the stream needs %zu bytes", capacity, *bytes);
    else
        write_stream(&work, stream, data, *bytes);
    return segue_work_end(&work);
}

static bool refuse(segue_work *work, const char *reason)
{
    segue_work_fail(work, SEGUE_BAD_FILE, "the saved stream is damaged: %s", reason);
    return false;
}

/* Checks that these are all the bytes that this version of the library wrote. */
static bool open_envelope(segue_work *work, const uint8_t *data, size_t bytes, cursor *at,
                          header *head)
{
    if (memcmp(data, MAGIC, bytes < sizeof MAGIC ? bytes : sizeof MAGIC) != 0) {
        segue_work_fail(work, SEGUE_BAD_FILE, "the data is not a saved stream");
        return false;
    }
    if (bytes < HEADER_BYTES + CHECKSUM_BYTES)
        return refuse(work, "it is cut short");
    *at = (cursor){.from = data + sizeof MAGIC};
    visit_header(at, head);
    if (head->version != VERSION) {
        segue_work_fail(work, SEGUE_BAD_FILE,
                        "the saved stream has format version %" PRIu64
                        ", but this release reads only version %d",
                        head->version, VERSION);
        return false;
    }
    if (head->bytes != bytes)
        return refuse(work, head->bytes > bytes ? "it is cut short" : "more bytes follow it");
    cursor checksum = {.from = data + bytes - CHECKSUM_BYTES};
    return visit(&checksum, 0, CHECKSUM_BYTES) == XXH64(data, bytes - CHECKSUM_BYTES, 0) ||
           refuse(work, "its checksum is wrong");
}

static bool read_sizes(segue_work *work, const header *head, stream_sizes *sizes)
{
    *sizes = (stream_sizes){head->labels, head->durations, (head->flags & BY_DURATION) != 0};
    bool valid = head->flags <= (BY_DURATION | FINISHED) && head->length <= INT64_MAX &&
                 head->labels >= 1 && head->labels <= SEGUE_SEMICRF_MAX_LABELS &&
                 head->durations >= 1 && head->durations <= SEGUE_SEMICRF_MAX_DURATIONS &&
                 saved_bytes(*sizes, head->segments) == head->bytes;
    return valid || refuse(work, "its header is inconsistent");
}

/* `nodes` gets each node by its number. */
static bool read_segments(cursor *at, segue_stream *stream, uint64_t count, uint32_t *nodes)
{
    stream_tree *tree = &stream->tree;
    uint64_t length = stream->state.length, taken = visit(at, 0, 8);
    if (taken > length)
        return false;
    segue_tree_plant(tree, (int64_t)taken);
    nodes[1] = segue_tree_hold(tree, tree->root);
    for (uint64_t number = 2; number <= count; ++number) {
        uint64_t end = visit(at, 0, 8);
        uint64_t label = visit(at, 0, 4);
        uint64_t parent = visit(at, 0, 4);
        if (parent < 1 || parent >= number || label >= stream->sizes.labels || end > length ||
            (int64_t)end <= tree->nodes[nodes[parent]].end)
            return false;
        nodes[number] = segue_tree_add(tree, nodes[parent], (int64_t)end, label);
    }
    for (size_t i = 0; i < hypothesis_count(stream->sizes); ++i) {
        uint64_t number = visit(at, 0, 4);
        if (number > count)
            return false;
        stream->state.nodes[i] = segue_tree_hold(tree, nodes[number]);
    }
    segue_tree_release(tree, nodes + 1, count);
    return true;
}

static void read_body(segue_work *work, cursor *at, const header *head, segue_stream *stream)
{
    stream->state.length = (int64_t)head->length;
    stream->finished = (head->flags & FINISHED) != 0;
    uint64_t count = head->segments + 1;
    uint32_t *nodes = calloc(count + 1, sizeof *nodes);
    if (!nodes || !segue_tree_reserve(&stream->tree, count))
        segue_stream_out_of_memory(work);
    else if (!read_segments(at, stream, count, nodes))
        refuse(work, "its segments do not fit together");
    else if (!visit_scores(at, stream->sizes, &stream->tables, &stream->state))
        refuse(work, "a weight is out of range");
    free(nodes);
}

/* Saved tables pass the same checks as new ones. */
static segue_status restore_tables(segue_stream *stream)
{
    SEGUE_TRY(segue_wait(stream->context)); /* so that any bad value after this is the tables' */
    SEGUE_TRY(segue_stream_install_tables(stream->context, &stream->tables, stream->sizes));
    segue_stream_tables tensors = segue_stream_table_tensors(&stream->tables);
    segue_status status = segue_stream_check_tables(stream->context, &tensors, &stream->sizes);
    return status == SEGUE_BAD_VALUE ? SEGUE_BAD_FILE : status;
}

segue_status segue_stream_restore(segue_context *context, const void *data, size_t bytes,
                                  segue_stream **stream)
{
    if (stream)
        *stream = NULL;
    if (!context)
        return SEGUE_BAD_ARGUMENT;
    SEGUE_TRY(segue_stream_require(context, data, "data"));
    SEGUE_TRY(segue_stream_require(context, stream, "stream"));

    segue_work work = segue_work_begin(context);
    segue_stream *made = NULL;
    cursor at;
    header head = {0};
    stream_sizes sizes;
    if (open_envelope(&work, data, bytes, &at, &head) && read_sizes(&work, &head, &sizes))
        made = segue_stream_allocate(&work, sizes);
    if (made)
        read_body(&work, &at, &head, made);
    segue_status status = segue_work_end(&work);
    if (made && status == SEGUE_OK)
        status = restore_tables(made);
    if (status == SEGUE_OK)
        *stream = made;
    else
        segue_stream_destroy(made);
    return status;
}
