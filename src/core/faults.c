#include "src/core/faults.h"

#include "src/core/error.h"
#include "src/core/sizes.h"
#include "src/core/work.h"

#include <string.h>

static const uint32_t NOTHING = UINT32_MAX;

static segue_status clear_record(segue_faults *faults)
{
    segue_command fill = {
        .kind = SEGUE_COMMAND_FILL,
        .arguments = {NOTHING},
        .ranges = {faults->record},
    };
    return segue_queue_add(faults->queue, &fill, 0);
}

segue_status segue_faults_open(segue_faults *faults, segue_queue *queue)
{
    faults->queue = queue;
    faults->record.bytes = sizeof faults->words;
    SEGUE_TRY(queue->device->backend->buffer_create(queue->device, faults->record.bytes, false,
                                                    &faults->record.buffer));
    return clear_record(faults);
}

void segue_faults_close(segue_faults *faults)
{
    if (faults->record.buffer)
        faults->queue->device->backend->buffer_destroy(faults->queue->device,
                                                       faults->record.buffer);
}

static segue_shape coordinates_of(uint32_t element, segue_shape shape)
{
    segue_shape place = {.rank = shape.rank};
    int64_t rest = element;
    for (int axis = shape.rank - 1; axis > 0; axis--) {
        int64_t size = shape.size[axis] > 0 ? shape.size[axis] : 1;
        place.size[axis] = rest % size;
        rest /= size;
    }
    place.size[0] = rest;
    return place;
}

static void describe_first_fault(segue_faults *faults)
{
    const uint32_t *elements = &faults->words[1];
    const segue_site *first = NULL;
    for (uint32_t index = 0; index < faults->end; index++) {
        const segue_site *site = &faults->sites[index];
        if (site->array.name && elements[index] != NOTHING && (!first || site->turn < first->turn))
            first = site;
    }
    if (!first) {
        segue_error_set(&faults->unreported, SEGUE_BAD_VALUE, "a kernel met a bad value");
        return;
    }
    segue_shape place = coordinates_of(elements[first - faults->sites], first->array.shape);
    place.size[0] += first->array.first_index;
    segue_error_set(&faults->unreported, SEGUE_BAD_VALUE, "%s%s %s", first->array.name,
                    place.rank ? segue_shape_format(place).text : "", first->problem);
}

/* With the queue idle and the record read, only recordings and a call in progress need sites. */
static void free_idle_sites(segue_faults *faults)
{
    uint32_t end = 0;
    for (uint32_t index = 0; index < faults->end; index++) {
        segue_site *site = &faults->sites[index];
        if (site->call != faults->call) {
            site->turn = 0;
            if (site->recordings == 0)
                site->array.name = NULL;
        }
        if (site->array.name)
            end = index + 1;
    }
    faults->end = end;
}

static segue_status read_words(segue_faults *faults, uint32_t count)
{
    segue_range words = {faults->record.buffer, 0, count * sizeof *faults->words};
    SEGUE_TRY(segue_queue_download(faults->queue, faults->words, words));
    return segue_queue_finish(faults->queue);
}

/* Word 0 comes back with the work itself, so only a fault costs a second round trip. */
static segue_status collect(segue_faults *faults)
{
    faults->words[0] = NOTHING;
    SEGUE_TRY(read_words(faults, faults->exposed ? 1 : 0));
    if (faults->words[0] != NOTHING) {
        SEGUE_TRY(read_words(faults, 1 + faults->end));
        if (!faults->unreported.message[0])
            describe_first_fault(faults);
        SEGUE_TRY(clear_record(faults));
    }
    faults->exposed = false;
    free_idle_sites(faults);
    return SEGUE_OK;
}

segue_status segue_faults_wait(segue_faults *faults)
{
    SEGUE_TRY(collect(faults));
    if (!faults->unreported.message[0])
        return SEGUE_OK;
    *faults->queue->device->error = faults->unreported;
    faults->unreported.message[0] = '\0';
    return SEGUE_BAD_VALUE;
}

static bool means(const segue_site *site, const segue_watched *array, const char *problem)
{
    const segue_shape *shape = &array->shape;
    return site->array.name == array->name && site->problem == problem &&
           site->array.first_index == array->first_index && site->array.shape.rank == shape->rank &&
           memcmp(site->array.shape.size, shape->size, (size_t)shape->rank * sizeof *shape->size) ==
               0;
}

/* Finds `count` sites in a row that already mean this watch, or else that are free. */
static bool find_sites(const segue_faults *faults, const segue_watched *array,
                       const char *const *problems, uint32_t count, uint32_t *first)
{
    for (*first = 0; *first + (uint64_t)count <= faults->end; ++*first) {
        uint32_t same = 0;
        while (same < count && means(&faults->sites[*first + same], array, problems[same]))
            same++;
        if (same == count)
            return true;
    }
    uint32_t run = 0;
    for (uint32_t index = 0; index < SEGUE_MAX_SITES; index++) {
        run = faults->sites[index].array.name ? 0 : run + 1;
        if (run == count) {
            *first = index + 1 - count;
            return true;
        }
    }
    return false;
}

segue_status segue_faults_reserve(segue_faults *faults, segue_watched array,
                                  const char *const *problems, uint32_t count, uint32_t *first)
{
    if (!find_sites(faults, &array, problems, count, first)) {
        SEGUE_TRY(collect(faults));
        if (!find_sites(faults, &array, problems, count, first))
            return segue_error_set(faults->queue->device->error, SEGUE_PAST_LIMIT,
                                   "cannot check %s: recordings and this call hold all %d fault "
                                   "sites; destroy some recordings",
                                   array.name, SEGUE_MAX_SITES);
    }
    for (uint32_t index = 0; index < count; index++) {
        segue_site *site = &faults->sites[*first + index];
        if (!site->array.name)
            *site = (segue_site){.array = array, .problem = problems[index]};
        site->call = faults->call;
    }
    faults->end = (uint32_t)most(faults->end, *first + count);
    return SEGUE_OK;
}

void segue_faults_watch(segue_faults *faults, uint32_t site)
{
    if (faults->sites[site].turn == 0)
        faults->sites[site].turn = ++faults->turns;
}
