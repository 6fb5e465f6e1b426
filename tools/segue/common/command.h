/* Subcommands and their options. A new command is a function here and a row in main.c's table. */
#ifndef SEGUE_TOOL_COMMAND_H
#define SEGUE_TOOL_COMMAND_H

#include <segue/graph.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct invocation {
    const struct command *command;
    int argc;
    char **argv; /* argv[0] is the last word of the command's name */
};

struct command {
    const char *name;    /* one word or two */
    const char *operand; /* the placeholder of its one operand, or NULL */
    const char *summary;
    int (*run)(const struct invocation *call); /* returns the exit status */
};

struct text_list {
    const char **items; /* to be freed */
    size_t count;
};

/* Exactly one of the five destinations is set. It keeps its value if the option is absent. */
struct command_option {
    const char *name;
    const char *placeholder; /* of the value; NULL for a flag */
    const char *help;
    bool required; /* for `text` and `list` */
    bool *flag;
    const char **text;
    uint64_t *number;
    int64_t most;           /* of that number, unless it is 0 */
    uint64_t *bytes;        /* a size such as 1G or 512MiB */
    struct text_list *list; /* the option may be repeated */
};

/* The options that commands share. */
struct command_option device_option(const char **device); /* defaults to $SEGUE_DEVICE */
/* For a command that needs no device, so that a script can pass the same options to all. */
struct command_option unused_device_option(void);
struct command_option seed_option(uint64_t *seed);
struct command_option json_option(bool *json);
struct command_option sequential_option(bool *sequential);
struct command_option precision_option(const char **name);
struct command_option mixed_precision_option(const char **name); /* with that as its default */

segue_precision parse_precision(const char *name);
const char *precision_name(segue_precision precision);

/* Stores the options' values and returns the operand. Ends the process on --help or bad usage. */
const char *parse_arguments(const struct invocation *call, const struct command_option *options,
                            size_t count);

/* The same for a command's own options followed by those that it shares with others. */
const char *parse_joined_arguments(const struct invocation *call, const struct command_option *own,
                                   size_t own_count, const struct command_option *shared,
                                   size_t shared_count);

/* The index of an option's value among the choices. Any other value is bad usage. */
int find_choice(const char *option, const char *value, const char *const *choices, size_t count);

/* The set of the choices that an option names, a bit for each; or `by_default` if it names none. */
unsigned choose_some(const char *option, struct text_list given, const char *const *names,
                     size_t count, unsigned by_default);

/* The finite number above 0 in an option's value; or `absent`, if the value is NULL. */
double parse_positive(const char *option, const char *value, double absent);

/* A number from `least` to `most`. Any other is bad usage. */
int64_t check_range(const char *option, uint64_t value, int64_t least, int64_t most);

/* A number from 0 to `most`, which is 1 or DBL_MAX. Anything else is bad usage. */
double parse_up_to(const char *option, const char *value, double most);

/* Cuts a copy of an option's value at its commas, into one item for each of `count`. The first
 * item is to be freed. `each` says what an item is for. */
void split_list(const char *option, const char *list, int32_t count, const char *each,
                char **items);

/* The same for numbers, whose values the library then judges. */
void read_numbers(const char *option, const char *list, int32_t count, const char *each,
                  double *numbers);

/* Reads the decimal number at `*text` and moves past it. */
bool scan_number(const char **text, uint64_t *number);

int run_demo(const struct invocation *call);
int run_demo_train(const struct invocation *call);
int run_devices(const struct invocation *call);
int run_selftest(const struct invocation *call);
int run_crf_logz(const struct invocation *call);
int run_crf_marginals(const struct invocation *call);
int run_crf_decode(const struct invocation *call);
int run_crf_score(const struct invocation *call);
int run_crf_loss(const struct invocation *call);
int run_crf_entropy(const struct invocation *call);
int run_crf_posterior(const struct invocation *call);
int run_crf_sample(const struct invocation *call);
int run_crf_nbest(const struct invocation *call);
int run_segment_train(const struct invocation *call);
int run_segment_predict(const struct invocation *call);
int run_segment_eval(const struct invocation *call);
int run_segment_check(const struct invocation *call);
int run_segment_demo(const struct invocation *call);
int run_pal_apply(const struct invocation *call);
int run_pal_fit(const struct invocation *call);
int run_pal_predict(const struct invocation *call);
int run_insert_train(const struct invocation *call);
int run_insert_sample(const struct invocation *call);
int run_insert_score(const struct invocation *call);
int run_insert_eval(const struct invocation *call);
int run_insert_task(const struct invocation *call);
int run_insert_check(const struct invocation *call);
int run_cascade_solve(const struct invocation *call);
int run_cascade_fit(const struct invocation *call);
int run_cascade_eval(const struct invocation *call);
int run_cascade_replay(const struct invocation *call);
int run_encode(const struct invocation *call);
int run_exit_score(const struct invocation *call);
int run_exit_fit(const struct invocation *call);
int run_exit_eval(const struct invocation *call);
int run_exit_replay(const struct invocation *call);
int run_exit_train(const struct invocation *call);
int run_exit_log(const struct invocation *call);
int run_exit_predict(const struct invocation *call);
int run_bench(const struct invocation *call);
int run_bench_exit(const struct invocation *call);
int run_bench_exit_policy(const struct invocation *call);
int run_bench_semicrf(const struct invocation *call);
int run_bench_stream(const struct invocation *call);
int run_bench_durations(const struct invocation *call);
int run_bench_segmenter(const struct invocation *call);
int run_bench_hysteresis(const struct invocation *call);
int run_bench_gemm(const struct invocation *call);
int run_bench_attention(const struct invocation *call);
int run_bench_transformer(const struct invocation *call);
int run_bench_insertion(const struct invocation *call);
int run_bench_cascade(const struct invocation *call);
int run_bench_pal(const struct invocation *call);

#endif
