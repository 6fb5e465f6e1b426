#include "comparison.h"

#include "arrays.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Two processes differ by about this share even if each one's own repeats agree. */
static const double LEAST_NOISE = 0.1;

struct comparison *comparison_open(const char *path, const char *part)
{
    struct comparison *comparison = allocate(1, sizeof *comparison);
    comparison->path = path;
    comparison->saved = run_read(path, part);
    comparison->grid = grid_of(&comparison->saved);
    return comparison;
}

void comparison_close(struct comparison *comparison)
{
    if (!comparison)
        return;
    grid_destroy(&comparison->grid);
    run_destroy(&comparison->saved);
    free(comparison);
}

/* What two devices have in common, with the weightiest highest. */
enum { SAME_ID = 1, SAME_API = 2, SAME_KIND = 4, SAME_NAME = 8, COMPARABLE = 16 };

static bool agree(const json_t *one, const json_t *other, const char *key)
{
    return strcmp(text_member(one, key), text_member(other, key)) == 0;
}

static int likeness(const json_t *one, const json_t *other)
{
    const char *id = text_member(one, "device"), *other_id = text_member(other, "device");
    if (strcmp(id, HOST_DEVICE.id) == 0 || strcmp(other_id, HOST_DEVICE.id) == 0)
        return 0;
    bool same_name = agree(one, other, "device_name");
    return COMPARABLE + SAME_NAME * same_name +
           SAME_KIND * (same_name || agree(one, other, "device_kind")) +
           SAME_API * (strncmp(id, other_id, strcspn(id, ":") + 1) == 0) +
           SAME_ID * agree(one, other, "device");
}

/* The most alike come first. A GPU is paired with a CPU only if there would be no pair at all. */
static void pair_devices(struct comparison *comparison, const struct run *run)
{
    const json_t *present = run->devices, *saved = comparison->saved.devices;
    bool taken[MAX_RUN_DEVICES] = {false}, any = false;
    for (size_t i = 0; i < MAX_RUN_DEVICES; i++)
        comparison->partners[i] = -1;
    for (int wanted = 2 * COMPARABLE - 1; wanted >= COMPARABLE + any * SAME_KIND; wanted--)
        for (size_t i = 0; i < json_array_size(present); i++)
            for (size_t j = 0; j < json_array_size(saved); j++)
                if (comparison->partners[i] < 0 && !taken[j] &&
                    likeness(json_array_get(present, i), json_array_get(saved, j)) == wanted) {
                    comparison->partners[i] = (int)j;
                    any = taken[j] = true;
                }
    int host = run_find_device(run, HOST_DEVICE.id);
    if (host >= 0)
        comparison->partners[host] = run_find_device(&comparison->saved, HOST_DEVICE.id);
}

static double spread_of(const json_t *row)
{
    return fabs(json_number_value(json_object_get(row, "spread")));
}

static void compare_row(json_t *row, const json_t *saved)
{
    double ratio = row_ms(row) / row_ms(saved);
    double limit = 1 + LEAST_NOISE + spread_of(row) + spread_of(saved);
    const char *change = ratio > limit ? "slower" : ratio < 1 / limit ? "faster" : "none";
    json_object_set_new(row, "saved",
                        json_pack("{ss sf sf ss}", "device", text_member(saved, "device"), "ms",
                                  row_ms(saved), "ratio", ratio, "change", change));
}

void compare(struct comparison *comparison, const struct run *run, const struct grid *grid)
{
    pair_devices(comparison, run);
    for (const struct line *line = grid->lines; line < grid->lines + grid->line_count; line++) {
        const struct line *saved = grid_find(&comparison->grid, line->key);
        for (size_t device = 0; saved && device < grid->device_count; device++) {
            int partner = comparison->partners[device];
            if (partner >= 0 && line->rows[device] && saved->rows[partner])
                compare_row(line->rows[device], saved->rows[partner]);
        }
    }
}
