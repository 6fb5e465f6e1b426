/* The table of commands, and the choice among them. */
#include "arrays.h"
#include "command.h"
#include "report.h"

#include <segue/status.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command COMMANDS[] = {
    {"demo", NULL, "Decode a long generated signal with the Semi-CRF that drew it", run_demo},
    {"demo train", NULL, "Train a small transformer to sort digits", run_demo_train},
    {"devices", NULL, "List the devices, and which one 'auto' takes", run_devices},
    {"selftest", NULL, "Check a device against known answers", run_selftest},
    {"segment train", NULL, "Train a segmenter on a genome, tagged text or a signal",
     run_segment_train},
    {"segment predict", "MODEL", "Write a file's segments, with their posteriors",
     run_segment_predict},
    {"segment eval", "MODEL", "Compare a model's segments with the known ones", run_segment_eval},
    {"segment check", "PREDICTIONS", "Compare any program's segments with the known ones",
     run_segment_check},
    {"segment demo", NULL, "Train a segmenter on a generated signal, and try it on another",
     run_segment_demo},
    {"crf logz", "PROBLEM", "Compute log Z for a folder of .npy files or an .npz", run_crf_logz},
    {"crf marginals", "PROBLEM", "Compute log Z, marginals and expected counts", run_crf_marginals},
    {"crf decode", "PROBLEM", "Find the best segmentation, its score and its posteriors",
     run_crf_decode},
    {"crf score", "PROBLEM", "Score a given segmentation", run_crf_score},
    {"crf loss", "PROBLEM", "Compute a segmentation's negative log-likelihood and its gradients",
     run_crf_loss},
    {"crf entropy", "PROBLEM", "Compute the entropy, and the probability of each boundary",
     run_crf_entropy},
    {"crf posterior", "PROBLEM", "Compute the probability of each given segment",
     run_crf_posterior},
    {"crf sample", "PROBLEM", "Draw segmentations at random, by their probability", run_crf_sample},
    {"crf nbest", "PROBLEM", "Find the n best segmentations", run_crf_nbest},
    {"pal apply", NULL, "Run Preisach heads over signals", run_pal_apply},
    {"pal fit", NULL, "Identify a model of hysteresis from measured curves", run_pal_fit},
    {"pal predict", "MODEL", "Predict the output of a model of hysteresis", run_pal_predict},
    {"insert train", NULL, "Train an insertion model on lines of text", run_insert_train},
    {"insert sample", "MODEL", "Generate sequences: free, from prompts or between fragments",
     run_insert_sample},
    {"insert score", "MODEL", "Compute the log-likelihood of each line", run_insert_score},
    {"insert eval", "MODEL", "Compare a model's greedy answers with a file's", run_insert_eval},
    {"insert task", "NAME", "Generate star-easy|medium|hard or maze-perfect|imperfect|braided",
     run_insert_task},
    {"insert check", "ANSWERS", "Compare given answers with a file's", run_insert_check},
    {"cascade solve", "PROBLEM", "Find the optimal routing for a JSON model of losses and costs",
     run_cascade_solve},
    {"cascade fit", "LOG", "Fit a routing policy to what several models returned", run_cascade_fit},
    {"cascade eval", "LOG", "Compare policies' cost and accuracy on held-out rows",
     run_cascade_eval},
    {"cascade replay", "LOG", "Serve a log's rows under a saved policy", run_cascade_replay},
    {"encode", "MODEL_DIR", "Compute the hidden states of a BERT, DistilBERT, GPT-2 or ViT",
     run_encode},
    {"exit score", NULL, "Compute each exit's accuracy, ECE and EEFP score from its logits",
     run_exit_score},
    {"exit fit", NULL, "Fit a policy that says at which exit to stop", run_exit_fit},
    {"exit eval", NULL, "Compare such policies' cost and accuracy on held-out samples",
     run_exit_eval},
    {"exit replay", NULL, "Serve logged logits under a saved policy", run_exit_replay},
    {"exit train", NULL, "Train a transformer that has an exit after several layers",
     run_exit_train},
    {"exit log", "MODEL", "Compute the logits of all its exits", run_exit_log},
    {"exit predict", "MODEL", "Serve it under a policy, so that samples leave early",
     run_exit_predict},
    {"bench", NULL, "Time every part on every device, and compare with a saved run", run_bench},
    {"bench semicrf", NULL, "Time the Semi-CRF", run_bench_semicrf},
    {"bench stream", NULL, "Time a push into a Semi-CRF stream", run_bench_stream},
    {"bench durations", NULL, "Time the making of duration tables", run_bench_durations},
    {"bench segmenter", NULL, "Time a segmenter's training step and prediction",
     run_bench_segmenter},
    {"bench gemm", NULL, "Time the matrix product", run_bench_gemm},
    {"bench attention", NULL, "Time attention, and measure its memory", run_bench_attention},
    {"bench transformer", NULL, "Time a transformer encoder", run_bench_transformer},
    {"bench exit", NULL, "Time early exit beside the full model", run_bench_exit},
    {"bench exit-policy", NULL, "Time an exit's decision, on the host and on the device",
     run_bench_exit_policy},
    {"bench insertion", NULL, "Time an insertion model's training and sampling",
     run_bench_insertion},
    {"bench cascade", NULL, "Time the solving and the serving of cascades", run_bench_cascade},
    {"bench pal", NULL, "Time the Preisach scan, or an MPAL layer", run_bench_pal},
    {"bench hysteresis", NULL, "Time the fitting and the use of a model of hysteresis",
     run_bench_hysteresis},
};

/* What follows `word` in the command's name: its second word, "" if none, or NULL on a mismatch. */
static const char *name_after(const struct command *command, const char *word)
{
    size_t length = strcspn(command->name, " ");
    if (strlen(word) != length || strncmp(command->name, word, length) != 0)
        return NULL;
    return command->name + length + (command->name[length] == ' ');
}

/* Lists the commands whose first word is `group`, or all for NULL. */
static void print_commands(FILE *stream, const char *group)
{
    fputs("Usage: segue COMMAND [OPTIONS]\n\nCommands:\n", stream);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (!group || name_after(&COMMANDS[i], group))
            fprintf(stream, "  %-19s%s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\n'segue COMMAND --help' lists a command's options; 'segue --version' the version.\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "";
    const char *second = argc > 2 ? argv[2] : "";
    const char *group = NULL;
    /* Backwards, so that "demo train" is tried before "demo". */
    for (size_t i = COUNT_OF(COMMANDS); i-- > 0;) {
        const char *rest = name_after(&COMMANDS[i], first);
        if (!rest)
            continue;
        int words = *rest ? 2 : 1;
        if (words == 1 || strcmp(rest, second) == 0)
            return COMMANDS[i].run(&(struct invocation){&COMMANDS[i], argc - words, argv + words});
        group = first;
    }

    const char *word = group ? second : first;
    if (strcmp(word, "--version") == 0) {
        printf("segue %s\n", segue_version());
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_commands(stdout, group);
        return EXIT_SUCCESS;
    }
    print_commands(stderr, group);
    if (!*word)
        fail_usage("a command is missing");
    fail_usage("unknown command '%s'%s", word, *word == '-' ? "; options follow the command" : "");
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    flush_results();
    return status;
}
