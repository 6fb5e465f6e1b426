/* A policy's file holds its rule's name, its sizes, and its gates' scales, thresholds and tables.
 */
#include "src/core/error.h"
#include "src/early_exit/policy.h"
#include "src/io/safetensors.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define RULE_NOTE SAFETENSORS_OWN_NOTES "rule"

static const segue_file_format FORMAT = {"exit-policy", 1};
static const float MAX_SCALE = 1e6f;

enum { SIZES, SCALES, THRESHOLDS, TABLES, PARTS };
enum { SIZE_COUNT = sizeof(exit_sizes) / sizeof(int32_t) };

static segue_to_store describe_part(const segue_exit_policy *policy, size_t part)
{
    const segue_to_store parts[PARTS] = {
        {"sizes", SEGUE_INT32, SEGUE_SHAPE(SIZE_COUNT)},
        {"scales", SEGUE_FLOAT32, SEGUE_SHAPE(policy->sizes.exits)},
        {"thresholds", SEGUE_FLOAT32, SEGUE_SHAPE(policy->sizes.exits)},
        {"tables", SEGUE_FLOAT32, SEGUE_SHAPE((int64_t)policy->table_size)},
    };
    return parts[part];
}

static segue_status copy_part(void *user, size_t part, void *values, size_t bytes,
                              segue_error *error)
{
    (void)error;
    const segue_exit_policy *policy = user;
    if (part == SIZES || part == TABLES)
        memcpy(values, part == SIZES ? (const void *)&policy->sizes : policy->tables, bytes);
    else
        for (int32_t exit = 0; exit < policy->sizes.exits; exit++)
            ((float *)values)[exit] =
                part == SCALES ? policy->gates[exit].scale : policy->gates[exit].threshold;
    return SEGUE_OK;
}

segue_status segue_exit_policy_save(const segue_exit_policy *policy, const char *path,
                                    const segue_note *notes, segue_error *error)
{
    if (!policy || !path)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "%s is NULL", path ? "policy" : "path");
    segue_to_store tensors[PARTS];
    for (size_t part = 0; part < PARTS; part++)
        tensors[part] = describe_part(policy, part);
    segue_safetensors_contents contents = {
        .format = FORMAT,
        .notes = notes,
        .own_notes = (segue_note[]){{RULE_NOTE, segue_exit_rule_name(policy->rule)}, {0}},
        .tensors = tensors,
        .count = PARTS,
        .fill = copy_part,
        .user = (void *)policy,
    };
    return segue_safetensors_write(path, &contents, error);
}

static segue_exit_rule find_rule(const char *name)
{
    segue_exit_rule rule = SEGUE_EXIT_RULES - 1;
    while (rule != SEGUE_EXIT_BEST && !(name && strcmp(name, segue_exit_rule_name(rule)) == 0))
        rule--;
    return rule;
}

static bool within(int32_t size, int32_t high)
{
    return size >= 1 && size <= high;
}

/* `stored` bounds the tables, so that a damaged file cannot ask for more memory than its size. */
static bool are_sound(segue_exit_rule rule, exit_sizes sizes, int64_t stored)
{
    if (!within(sizes.exits, SEGUE_EXIT_MAX_EXITS) ||
        !within(sizes.classes, SEGUE_EXIT_MAX_CLASSES))
        return false;
    if (has_networks(rule))
        return within(sizes.top, SEGUE_EXIT_MAX_TOP) && sizes.top <= sizes.classes &&
               within(sizes.hidden, EXIT_FOLDS * SEGUE_EXIT_MAX_HIDDEN);
    return rule != SEGUE_EXIT_T_TAMER ||
           (within(sizes.cells, SEGUE_CASCADE_MAX_LOSSES) &&
            within(sizes.bins, SEGUE_CASCADE_MAX_LOSSES) &&
            within(sizes.groups, sizes.classes + 1) &&
            (int64_t)sizes.exits * sizes.groups * sizes.cells <= stored);
}

static bool is_sound(const nn_gate *gate)
{
    bool sound =
        gate->scale >= 1 / MAX_SCALE && gate->scale <= MAX_SCALE && isfinite(gate->threshold);
    for (size_t at = 0; at < nn_gate_table_size(gate); at++)
        sound &= isfinite(gate->table[at]) != 0;
    for (size_t at = 0; at < (size_t)gate->groups * gate->cells; at++) {
        float bin = gate->table[gate->cells - 1 + at];
        sound &= bin >= 0 && bin < (float)gate->bins && bin == floorf(bin);
    }
    return sound;
}

static segue_status read_part(const segue_safetensors *file, const segue_exit_policy *policy,
                              size_t part, void *values, segue_error *error)
{
    segue_to_store stored = describe_part(policy, part);
    return segue_safetensors_read(file, stored.name, stored.dtype, stored.shape, values, error);
}

static segue_status read_gates(const segue_safetensors *file, const char *path,
                               segue_exit_policy *policy, segue_error *error)
{
    float scales[SEGUE_EXIT_MAX_EXITS], thresholds[SEGUE_EXIT_MAX_EXITS];
    SEGUE_TRY(read_part(file, policy, SCALES, scales, error));
    SEGUE_TRY(read_part(file, policy, THRESHOLDS, thresholds, error));
    SEGUE_TRY(read_part(file, policy, TABLES, policy->tables, error));
    for (int32_t exit = 0; exit < policy->sizes.exits; exit++) {
        policy->gates[exit].scale = scales[exit];
        policy->gates[exit].threshold = thresholds[exit];
        if (!is_sound(&policy->gates[exit]))
            return segue_error_set(error, SEGUE_BAD_FILE,
                                   "%s is damaged: exit %" PRId32 " has a number out of range",
                                   path, exit);
    }
    return SEGUE_OK;
}

static segue_status read_policy(const segue_safetensors *file, const char *path, void *made,
                                segue_error *error)
{
    segue_exit_policy **policy = made;
    segue_exit_policy head = {.rule = find_rule(segue_safetensors_note(file, RULE_NOTE))};
    if (head.rule == SEGUE_EXIT_BEST)
        return segue_error_set(error, SEGUE_BAD_FILE, "%s names no rule that is known", path);
    SEGUE_TRY(read_part(file, &head, SIZES, &head.sizes, error));
    const segue_stored *tables = segue_safetensors_find(file, describe_part(&head, TABLES).name);
    if (!are_sound(head.rule, head.sizes, tables ? segue_shape_elements(tables->shape) : 0))
        return segue_error_set(error, SEGUE_BAD_FILE, "%s is damaged: a size is out of range",
                               path);
    SEGUE_TRY(segue_exit_policy_create(head.rule, head.sizes, policy, error));
    return read_gates(file, path, *policy, error);
}

segue_status segue_exit_policy_load(const char *path, segue_exit_policy **policy,
                                    segue_note **notes, segue_error *error)
{
    if (notes)
        *notes = NULL;
    if (!policy)
        return segue_error_set(error, SEGUE_BAD_ARGUMENT, "policy is NULL");
    *policy = NULL;
    segue_status status = segue_safetensors_load(path, FORMAT, read_policy, policy, notes, error);
    if (status != SEGUE_OK) {
        segue_exit_policy_destroy(*policy);
        *policy = NULL;
    }
    return status;
}
