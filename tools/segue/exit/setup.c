#include "setup.h"

#include "arrays.h"
#include "device.h"
#include "report.h"
#include "temporaries.h"

#include <stdlib.h>

void list_rules(const char *names[SEGUE_EXIT_RULES])
{
    for (segue_exit_rule rule = 0; rule < SEGUE_EXIT_RULES; rule++)
        names[rule] = segue_exit_rule_name(rule);
}

static int32_t check_size(const char *option, uint64_t size, int most)
{
    return size ? (int32_t)check_range(option, size, 1, most) : 0;
}

const char *exit_setup_parse(struct exit_setup *setup, enum exit_needs needs,
                             const struct invocation *call, const struct command_option *own,
                             size_t own_count)
{
    struct text_list rules = {0};
    uint64_t top = 0, hidden = 0;
    const char *progress, *names[SEGUE_EXIT_RULES];
    const struct command_option shared[] = {
        {"logits", "FILE",
         "a .npy [N, exits, classes], or a CSV with a row for each sample and exit",
         .required = true, .text = &setup->files.logits},
        {"labels", "FILE", "a .npy [N] or a CSV (default: the CSV's column 'label')",
         .text = &setup->files.labels},
        {"probabilities", NULL, "the logs hold these, and not logits",
         .flag = &setup->files.probabilities},
        needs == NEEDS_FITTER ? device_option(&setup->device) : unused_device_option(),
        json_option(&setup->json),
        {"costs", "LIST", "all that it costs to reach each exit (default: equal steps up to 1)",
         .text = &setup->cost_list},
        {"rule", "NAME",
         "confidence, calibrated, patience, eefp-current, eefp-history or t-tamer; may be repeated "
         "(default: best, which tries all)",
         .list = &rules},
        {"top", "K", "probabilities that EEFP takes from each exit (default: 5)", .number = &top},
        {"hidden", "N", "units in each of its five networks (default: 8)", .number = &hidden},
        progress_option(&progress),
        seed_option(&setup->params.seed),
    };
    const size_t counts[] = {[NEEDS_LOG] = 5, [NEEDS_COSTS] = 6, [NEEDS_FITTER] = COUNT_OF(shared)};
    const char *operand = parse_joined_arguments(call, own, own_count, shared, counts[needs]);
    list_rules(names);
    setup->params.rules =
        choose_some("rule", rules, names, SEGUE_EXIT_RULES, 1U << SEGUE_EXIT_BEST);
    setup->params.top = check_size("top", top, SEGUE_EXIT_MAX_TOP);
    setup->params.hidden = check_size("hidden", hidden, SEGUE_EXIT_MAX_HIDDEN);
    setup->progress = progress_begin(progress);
    setup->progress.task = call->argv[0];
    free(rules.items);
    temporaries_watch();
    return operand;
}

void exit_setup_read(struct exit_setup *setup)
{
    segue_exit_log *log = &setup->log;
    *log = exit_log_read(setup->files);
    for (int64_t exit = 0; exit < log->exits; exit++)
        setup->costs[exit] = (double)(exit + 1) / (double)log->exits;
    if (setup->cost_list)
        read_numbers("costs", setup->cost_list, (int32_t)log->exits, "one for each exit",
                     setup->costs);
    log->costs = setup->costs;
}

void exit_setup_fitter(struct exit_setup *setup, int64_t samples)
{
    const unsigned trained =
        1U << SEGUE_EXIT_BEST | 1U << SEGUE_EXIT_EEFP_CURRENT | 1U << SEGUE_EXIT_EEFP_HISTORY;
    segue_context *context = NULL;
    if (setup->params.rules & trained)
        context = open_device_with((segue_context_params){
            .device = setup->device, .progress = progress_report, .user = &setup->progress});
    segue_exit_log log = setup->log;
    log.samples = samples;
    segue_error error;
    check_on(setup->files.logits,
             segue_exit_fitter_create(context, &log, &setup->params, &setup->fitter, &error),
             &error);
    clear_status();
    segue_context_destroy(context);
}

void exit_setup_free(struct exit_setup *setup)
{
    segue_exit_fitter_destroy(setup->fitter);
    exit_log_free(&setup->log);
}
