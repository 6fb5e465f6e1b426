#include "run.h"

#include "arrays.h"
#include "report.h"
#include "rows.h"
#include "text.h"

#include <segue/tensor.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FORMAT "segue-bench"
#define EXPECTED "; expected a run that 'segue bench' saved with --out or --json"

enum { FORMAT_VERSION = 1, MAX_ROWS = 100000, MAX_TEXT = 1000 };

static const char *const DEVICE_KEYS[] = {"device", "device_name", "device_kind", "driver"};

const segue_device_info HOST_DEVICE = {.id = "host", .name = "one core", .kind = SEGUE_DEVICE_CPU};

static json_t *printable_string(const char *text)
{
    char *printable = printable_text(text);
    json_t *string = json_string(printable);
    free(printable);
    return string;
}

json_t *device_members(const segue_device_info *device)
{
    return json_pack("{ss so ss so}", "device", device->id, "device_name",
                     printable_string(device->name), "device_kind",
                     device->kind == SEGUE_DEVICE_CPU ? "cpu" : "gpu", "driver",
                     printable_string(device->driver));
}

const char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int run_find_device(const struct run *run, const char *id)
{
    for (size_t i = 0; i < json_array_size(run->devices); i++)
        if (strcmp(text_member(json_array_get(run->devices, i), "device"), id) == 0)
            return (int)i;
    return -1;
}

char *run_describe_device(const struct run *run, size_t device)
{
    const json_t *members = json_array_get(run->devices, device);
    const char *driver = text_member(members, "driver");
    return format_text("%s, %s%s%s%s", text_member(members, "device"),
                       text_member(members, "device_name"), *driver ? " (" : "", driver,
                       *driver ? ")" : "");
}

static struct run empty_run(const char *version, const char *date)
{
    return (struct run){json_array(), json_array(), json_array(), printable_text(version),
                        printable_text(date)};
}

struct run run_begin(void)
{
    char date[32];
    time_t now = time(NULL);
    struct tm fields;
    strftime(date, sizeof date, "%Y-%m-%d %H:%M UTC", gmtime_r(&now, &fields));
    return empty_run(segue_version(), date);
}

void run_destroy(struct run *run)
{
    json_decref(run->devices);
    json_decref(run->rows);
    json_decref(run->skipped);
    free(run->version);
    free(run->date);
}

void run_add_row(struct run *run, json_t *row)
{
    if (run_find_device(run, text_member(row, "device")) < 0) {
        json_t *device = json_object();
        for (size_t i = 0; i < COUNT_OF(DEVICE_KEYS); i++)
            json_object_set_new(device, DEVICE_KEYS[i],
                                json_string(text_member(row, DEVICE_KEYS[i])));
        json_array_append_new(run->devices, device);
    }
    if (!json_object_get(row, "version"))
        json_object_set_new(row, "version", json_string(run->version));
    json_array_append_new(run->rows, row);
}

void run_add_skipped(struct run *run, const char *title, const char *device, const char *reason)
{
    json_array_append_new(run->skipped,
                          json_pack("{so so so}", "case", printable_string(title), "device",
                                    printable_string(device), "reason", printable_string(reason)));
}

void run_write(const struct run *run, FILE *file)
{
    json_t *root = json_pack("{ss si ss ss sO sO sO}", "format", FORMAT, "format_version",
                             FORMAT_VERSION, "version", run->version, "date", run->date, "devices",
                             run->devices, "results", run->rows, "skipped", run->skipped);
    if (!root)
        fail("cannot express the results as JSON");
    json_dumpf(root, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', file);
    json_decref(root);
}

static bool is_shape(const json_t *shape)
{
    size_t rank = json_array_size(shape);
    for (size_t axis = 0; axis < rank; axis++)
        if (!json_is_integer(json_array_get(shape, axis)))
            return false;
    return rank > 0 && rank <= SEGUE_MAX_RANK;
}

/* What is wrong with a row, or NULL. */
static const char *find_flaw(const json_t *row)
{
    double ms = json_number_value(json_object_get(row, "ms"));
    if (!*text_member(row, "op"))
        return "\"op\"";
    if (!is_shape(json_object_get(row, "shape")))
        return "\"shape\" that is a list of sizes";
    if (!*text_member(row, "device"))
        return "\"device\"";
    if (!(ms >= 1e-9 && ms <= 1e12))
        return "\"ms\" from 1e-9 to 1e12";
    return *text_member(row, "part") ? NULL : "\"part\"";
}

static void make_printable(const char *path, size_t index, json_t *row)
{
    const char *key;
    json_t *value;
    json_object_foreach (row, key, value) {
        if (json_string_length(value) > MAX_TEXT)
            fail("%s: result %zu has a text of over %d bytes", path, index + 1, MAX_TEXT);
        if (json_is_string(value))
            json_object_set_new(row, key, printable_string(json_string_value(value)));
    }
}

static void read_rows(struct run *run, const char *path, json_t *rows, const char *part)
{
    if (json_array_size(rows) > MAX_ROWS)
        fail("%s is past the limit of %d results", path, MAX_ROWS);
    size_t index;
    json_t *row;
    json_array_foreach (rows, index, row) {
        if (part && !json_object_get(row, "part"))
            json_object_set_new(row, "part", json_string(part));
        const char *flaw = find_flaw(row);
        if (flaw)
            fail("%s: result %zu has no %s" EXPECTED, path, index + 1, flaw);
        make_printable(path, index, row);
        /* These are of an earlier comparison. */
        json_object_del(row, "saved");
        if (!part || strcmp(text_member(row, "part"), part) == 0)
            run_add_row(run, json_incref(row));
        if (json_array_size(run->devices) > MAX_RUN_DEVICES)
            fail("%s is past the limit of %d devices", path, MAX_RUN_DEVICES);
    }
    if (json_array_size(run->rows) == 0)
        fail("%s has no results%s%s", path, part ? " of " : "", part ? part : "");
}

static void read_skipped(struct run *run, const json_t *entries, const char *part)
{
    size_t index;
    json_t *entry;
    json_array_foreach (entries, index, entry) {
        const char *title = text_member(entry, "case");
        if (!part || (strncmp(title, part, strlen(part)) == 0 && title[strlen(part)] == ' '))
            run_add_skipped(run, title, text_member(entry, "device"), text_member(entry, "reason"));
    }
}

static void check_header(const char *path, const json_t *root)
{
    json_int_t version = json_integer_value(json_object_get(root, "format_version"));
    if (strcmp(text_member(root, "format"), FORMAT) != 0)
        fail("%s has no \"format\": \"" FORMAT "\"" EXPECTED, path);
    if (version != FORMAT_VERSION)
        fail("%s has format version %" JSON_INTEGER_FORMAT "; this release reads version %d", path,
             version, FORMAT_VERSION);
}

struct run run_read(const char *path, const char *part)
{
    char *text = read_text(path);
    json_error_t syntax;
    json_t *root = json_loads(text, 0, &syntax), *rows = root;
    if (!root)
        fail("%s, line %d, column %d: %s" EXPECTED, path, syntax.line, syntax.column, syntax.text);
    free(text);
    if (!json_is_array(root)) {
        check_header(path, root);
        rows = json_object_get(root, "results");
    }
    const char *version = text_member(rows == root ? json_array_get(rows, 0) : root, "version");
    struct run run =
        empty_run(*version ? version : "of an unknown version", text_member(root, "date"));
    read_rows(&run, path, rows, part);
    read_skipped(&run, json_object_get(root, "skipped"), part);
    json_decref(root);
    return run;
}
