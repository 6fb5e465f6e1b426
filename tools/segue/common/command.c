#include "command.h"

#include "arrays.h"
#include "device.h"
#include "report.h"
#include "rows.h"
#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What getopt_long returns. The command's own options follow every character. */
enum { OPERAND = 1, HELP = 'h', MISSING_VALUE = ':', UNKNOWN = '?', FIRST_OPTION = 256 };

struct command_option device_option(const char **device)
{
    const char *preset = getenv("SEGUE_DEVICE");
    *device = preset && *preset ? preset : "auto";
    return (struct command_option){"device", "NAME", DEVICE_NAMES " (default: $SEGUE_DEVICE)",
                                   .text = device};
}

struct command_option unused_device_option(void)
{
    static const char *ignored;
    return (struct command_option){"device", "NAME", "ignored: this needs none", .text = &ignored};
}

struct command_option seed_option(uint64_t *seed)
{
    *seed = 0;
    return (struct command_option){"seed", "N", "seed of the random numbers (default: 0)",
                                   .number = seed};
}

struct command_option json_option(bool *json)
{
    *json = false;
    return (struct command_option){"json", NULL, "report as JSON", .flag = json};
}

struct command_option sequential_option(bool *sequential)
{
    *sequential = false;
    return (struct command_option){"sequential", NULL, "turn off the scan that is parallel in time",
                                   .flag = sequential};
}

static const char *const PRECISIONS[] = {[SEGUE_FP32] = "fp32", [SEGUE_MIXED] = "mixed"};

struct command_option precision_option(const char **name)
{
    *name = PRECISIONS[SEGUE_FP32];
    return (struct command_option){"precision", "NAME",
                                   "fp32, or mixed for tensor cores (default: fp32)", .text = name};
}

struct command_option mixed_precision_option(const char **name)
{
    struct command_option option = precision_option(name);
    *name = PRECISIONS[SEGUE_MIXED];
    option.help = "fp32, or mixed for tensor cores (default: mixed, if there are any)";
    return option;
}

segue_precision parse_precision(const char *name)
{
    return (segue_precision)find_choice("precision", name, PRECISIONS, COUNT_OF(PRECISIONS));
}

const char *precision_name(segue_precision precision)
{
    return PRECISIONS[precision];
}

double parse_positive(const char *option, const char *value, double absent)
{
    if (!value)
        return absent;
    char *end;
    double number = strtod(value, &end);
    if (*end || !isfinite(number) || number <= 0)
        fail_usage("--%s is '%s'; expected a positive number", option, value);
    return number;
}

int64_t check_range(const char *option, uint64_t value, int64_t least, int64_t most)
{
    if (value < (uint64_t)least || value > (uint64_t)most)
        fail_usage("--%s is %" PRIu64 "; expected %" PRId64 " to %" PRId64, option, value, least,
                   most);
    return (int64_t)value;
}

double parse_up_to(const char *option, const char *value, double most)
{
    double number;
    if (strchr(value, ',') || !parse_number(value, &number) || !(number >= 0 && number <= most))
        fail_usage("--%s is '%s'; expected a number %s", option, value,
                   most == 1 ? "from 0 to 1" : "that is not negative");
    return number;
}

void split_list(const char *option, const char *list, int32_t count, const char *each, char **items)
{
    int32_t found = 0;
    for (char *rest = format_text("%s", list); rest; found++) {
        char *item = strsep(&rest, ",");
        if (found < count)
            items[found] = item;
    }
    if (found != count)
        fail_usage("--%s is '%s', a list of %d; expected %d, %s", option, list, found, count, each);
}

void read_numbers(const char *option, const char *list, int32_t count, const char *each,
                  double *numbers)
{
    char **items = allocate(count, sizeof *items);
    split_list(option, list, count, each, items);
    for (int32_t i = 0; i < count; i++)
        if (!parse_number(items[i], &numbers[i]))
            fail_usage("--%s holds '%s'; expected a number", option, items[i]);
    free(items[0]);
    free(items);
}

bool scan_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0;
}

/* As in GNU tools, K and KiB are 1,024 bytes and KB is 1,000. Returns 0 for anything else. */
static double unit_bytes(const char *unit)
{
    static const char PREFIXES[] = "KMGT";
    if (!*unit || strcasecmp(unit, "B") == 0)
        return 1;
    const char *prefix = strchr(PREFIXES, toupper((unsigned char)*unit++));
    bool decimal = strcasecmp(unit, "B") == 0;
    if (!prefix || !(decimal || !*unit || strcasecmp(unit, "iB") == 0))
        return 0;
    return pow(decimal ? 1000 : 1024, (double)(prefix - PREFIXES + 1));
}

static uint64_t parse_size(const char *name, const char *value)
{
    char *unit;
    double number = strtod(value, &unit), bytes = number * unit_bytes(unit);
    if (unit != value + strspn(value, "0123456789.") || bytes < 1 || bytes >= 0x1p63)
        fail_usage("--%s is '%s'; expected a size such as 1G or 512MiB", name, value);
    return (uint64_t)bytes;
}

static void print_help(const struct command *command, const struct command_option *options,
                       size_t count)
{
    printf("Usage: segue %s", command->name);
    if (command->operand)
        printf(" %s", command->operand);
    for (size_t i = 0; i < count; i++)
        if (options[i].required)
            printf(" --%s %s", options[i].name, options[i].placeholder);
    printf(" [OPTIONS]\n\n%s.\n\nOptions:\n", command->summary);
    for (size_t i = 0; i < count; i++) {
        const char *placeholder = options[i].placeholder;
        char *form = format_text("%s %s", options[i].name, placeholder ? placeholder : "");
        printf("  --%-15s %s\n", form, options[i].help);
        free(form);
    }
    printf("  --%-16s%s\n", "help", "show this text");
}

static void store_value(const struct invocation *call, const struct command_option *option,
                        const char *value)
{
    if (option->flag) {
        *option->flag = true;
    } else if (!*value) {
        fail_usage("--%s needs a value", option->name);
    } else if (option->text) {
        *option->text = value;
    } else if (option->bytes) {
        *option->bytes = parse_size(option->name, value);
    } else if (option->list) {
        if (!option->list->items)
            option->list->items = allocate(call->argc, sizeof *option->list->items);
        option->list->items[option->list->count++] = value;
    } else {
        const char *rest = value;
        if (!scan_number(&rest, option->number) || *rest)
            fail_usage("--%s is '%s'; expected a whole number from 0 to %" PRIu64, option->name,
                       value, UINT64_MAX);
        if (option->most)
            check_range(option->name, *option->number, 0, option->most);
    }
}

static void store_operand(const struct command *command, const char **operand, const char *value)
{
    if (*operand || !command->operand)
        fail_usage("unexpected argument '%s'; see 'segue %s --help'", value, command->name);
    *operand = value;
}

const char *parse_arguments(const struct invocation *call, const struct command_option *options,
                            size_t count)
{
    const struct command *command = call->command;
    struct option *table = allocate((int64_t)count + 2, sizeof *table);
    for (size_t i = 0; i < count; i++)
        table[i] =
            (struct option){options[i].name, options[i].flag ? no_argument : required_argument,
                            NULL, FIRST_OPTION + (int)i};
    table[count] = (struct option){"help", no_argument, NULL, HELP};

    const char *operand = NULL;
    for (;;) {
        /* The leading '-' yields operands in place, so argv[optind] is the word being read. */
        const char *word = call->argv[optind];
        int found = getopt_long(call->argc, call->argv, "-:h", table, NULL);
        if (found == -1)
            break;
        switch (found) {
        case HELP:
            print_help(command, options, count);
            flush_results();
            _Exit(EXIT_SUCCESS);
        case MISSING_VALUE:
            fail_usage("%s needs a value", word);
        case UNKNOWN:
            fail_usage("unknown option '%s'; see 'segue %s --help'", word, command->name);
        case OPERAND:
            store_operand(command, &operand, optarg);
            break;
        default:
            store_value(call, &options[found - FIRST_OPTION], optarg);
        }
    }
    free(table);
    for (int i = optind; i < call->argc; i++)
        store_operand(command, &operand, call->argv[i]);

    if (command->operand && !operand)
        fail_usage("%s is missing; see 'segue %s --help'", command->operand, command->name);
    for (size_t i = 0; i < count; i++)
        if (options[i].required && (options[i].list ? !options[i].list->count : !*options[i].text))
            fail_usage("--%s %s is missing; see 'segue %s --help'", options[i].name,
                       options[i].placeholder, command->name);
    return operand;
}

const char *parse_joined_arguments(const struct invocation *call, const struct command_option *own,
                                   size_t own_count, const struct command_option *shared,
                                   size_t shared_count)
{
    size_t count = own_count + shared_count;
    struct command_option *options = allocate((int64_t)count, sizeof *options);
    for (size_t i = 0; i < count; i++)
        options[i] = i < own_count ? own[i] : shared[i - own_count];
    const char *operand = parse_arguments(call, options, count);
    free(options);
    return operand;
}

int find_choice(const char *option, const char *value, const char *const *choices, size_t count)
{
    char expected[256] = "";
    for (size_t i = 0; i < count; i++) {
        if (strcmp(value, choices[i]) == 0)
            return (int)i;
        size_t used = strlen(expected);
        const char *before = i + 1 < count ? ", " : " or ";
        snprintf(expected + used, sizeof expected - used, "%s%s", i ? before : "", choices[i]);
    }
    fail_usage("--%s is '%s'; expected %s", option, value, expected);
}

unsigned choose_some(const char *option, struct text_list given, const char *const *names,
                     size_t count, unsigned by_default)
{
    unsigned chosen = 0;
    for (size_t i = 0; i < given.count; i++)
        chosen |= 1U << find_choice(option, given.items[i], names, count);
    return chosen ? chosen : by_default;
}
