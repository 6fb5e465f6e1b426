/* segue insert task */
#include "arrays.h"
#include "mazes.h"
#include "random.h"
#include "report.h"
#include "staging.h"
#include "stars.h"
#include "temporaries.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The hashes of one puzzle in TEST_PART are kept for testing, so the two files share none. */
enum { TEST_PART = 10, MOST_TRIES = 1000000, MOST_LINES = 100000000, MOST_SUBGOALS = 64 };
enum { NAME_BYTES = 24, TIERS = 3 };

static const char *const TASKS[] = {"star-easy",    "star-medium",    "star-hard",
                                    "maze-perfect", "maze-imperfect", "maze-braided"};

struct task {
    enum star_tier tier;
    struct maze maze; /* of size 0 for stars */
    struct walk_limits limits;
    char (*names)[NAME_BYTES];
    const char *folder;
    struct staged_files files;
};

static FILE *add_file(struct task *task, const char *name)
{
    char *path = format_text("%s/%s", task->folder, name);
    FILE *file = staged_stream(staged_files_add(&task->files, path));
    free(path);
    return file;
}

static void name_tokens(struct task *task)
{
    int size = task->maze.size, count = size ? size * size : star_nodes(task->tier);
    task->names = allocate(count, sizeof *task->names);
    for (int i = 0; i < count; i++)
        if (size)
            snprintf(task->names[i], NAME_BYTES, "%d,%d", i / size, i % size);
        else
            snprintf(task->names[i], NAME_BYTES, "%d", i);
}

static void draw_puzzle(struct task *task, bool for_test, uint64_t *random, struct puzzle *puzzle)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (!task->maze.size)
            star_draw(task->tier, random, puzzle);
        else if (!maze_draw(&task->maze, task->limits, random, puzzle))
            continue;
        if ((puzzle->hash % TEST_PART == 0) == for_test)
            return;
    }
    fail("hardly any walk has at most %d cells; raise --max-length, or ask for fewer subgoals",
         task->limits.most_cells);
}

static char *append_tokens(const struct task *task, const int32_t *tokens, int count, char last,
                           char *end)
{
    for (int i = 0; i < count; i++) {
        end = stpcpy(end, task->names[tokens[i]]);
        *end++ = (char)(i + 1 < count ? ' ' : last);
    }
    return end;
}

static void write_puzzles(struct task *task, bool for_test, int64_t count, uint64_t random)
{
    FILE *file = add_file(task, for_test ? "test.txt" : "train.txt");
    struct puzzle puzzle;
    char line[(COUNT_OF(puzzle.prompt) + COUNT_OF(puzzle.path)) * NAME_BYTES];
    for (int64_t i = 0; i < count; i++) {
        draw_puzzle(task, for_test, &random, &puzzle);
        char *end = append_tokens(task, puzzle.prompt, puzzle.prompt_length, '\t', line);
        end = append_tokens(task, puzzle.path, puzzle.path_length, '\n', end);
        fwrite(line, 1, (size_t)(end - line), file);
    }
}

static int find_task(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TASKS); i++)
        if (strcmp(name, TASKS[i]) == 0)
            return (int)i;
    fail_usage("the task is '%s'; expected star-easy, star-medium, star-hard, maze-perfect, "
               "maze-imperfect or maze-braided",
               name);
}

struct maze_choices {
    uint64_t size, least_subgoals, most_subgoals, most_cells;
};

static void build_maze(struct task *task, enum maze_family family, struct maze_choices choices,
                       uint64_t random)
{
    int size = (int)check_range("size", choices.size, MAZE_MIN_SIZE, MAZE_MAX_SIZE);
    if (size % 2 == 0)
        fail_usage("--size is %d; expected an odd number, as walls count too", size);
    int open = 2 * (size / 2) * (size / 2) - 1, most = open < MOST_SUBGOALS ? open : MOST_SUBGOALS;
    struct walk_limits *limits = &task->limits;
    limits->most_subgoals = (int)check_range("max-subgoals", choices.most_subgoals, 2, most);
    limits->least_subgoals =
        (int)check_range("min-subgoals", choices.least_subgoals, 2, limits->most_subgoals);
    limits->most_cells =
        (int)check_range("max-length", choices.most_cells, 2, SEGUE_INSERTION_MAX_LENGTH);
    task->maze = maze_build(family, size, &random);
    maze_write(&task->maze, add_file(task, "maze.txt"));
}

int run_insert_task(const struct invocation *call)
{
    static const struct maze_choices USUAL = {15, 2, 6, 400};
    struct maze_choices maze = USUAL;
    struct task task = {0};
    uint64_t train = 50000, test = 5000, random;
    const struct command_option options[] = {
        {"out", "DIR", "gets train.txt, test.txt and any maze.txt", true, .text = &task.folder},
        {"train", "N", "lines to train on (default: 50000)", .number = &train},
        {"test", "N", "lines to test on (default: 5000)", .number = &test},
        {"size", "N", "a maze's side, with its walls (default: 15)", .number = &maze.size},
        {"min-subgoals", "N", "in a maze's prompt (default: 2)", .number = &maze.least_subgoals},
        {"max-subgoals", "N", "in a maze's prompt (default: 6)", .number = &maze.most_subgoals},
        {"max-length", "N", "cells in a maze's path (default: 400)", .number = &maze.most_cells},
        seed_option(&random),
    };
    int kind = find_task(parse_arguments(call, options, COUNT_OF(options)));
    int64_t train_count = check_range("train", train, 1, MOST_LINES);
    int64_t test_count = check_range("test", test, 1, MOST_LINES);
    temporaries_watch();
    if (kind >= TIERS)
        build_maze(&task, (enum maze_family)(kind - TIERS), maze, random_bits(&random));
    else if (memcmp(&maze, &USUAL, sizeof maze) != 0)
        fail_usage("a size, subgoals and a length can be chosen only for a maze");
    else
        task.tier = (enum star_tier)kind;

    name_tokens(&task);
    write_puzzles(&task, false, train_count, random_bits(&random));
    write_puzzles(&task, true, test_count, random_bits(&random));
    staged_files_publish(&task.files);
    printf("wrote to %s: train.txt of %" PRId64 " lines, test.txt of %" PRId64 "%s\n", task.folder,
           train_count, test_count, task.maze.size ? ", maze.txt" : "");
    maze_free(&task.maze);
    free(task.names);
    return EXIT_SUCCESS;
}
