#include "walks.h"

#include <inttypes.h>

enum {
    USUAL_TILE_ROWS = 256,
    MOST_THREAD_LOOPS = 1 << 22, /* keeps a launch short */
    SETUP_LOOPS = 64,            /* for finding the piece */
    ROW_BYTES = 5,               /* a path word, and less than a byte of the tiles' records */
};

/* Of one turn of a loop: for a thread alone, which waits for memory, and for a compute unit that is
 * full. */
static const double LOOP_LATENCY = 3e-7, LOOP_SECONDS = 1e-9;

/* One thread weighs the labels one after another, and waits for each. Teams are far quicker, until
 * there are so many that they have to take turns. */
static crf_teams choose_teams(const crf_walks *walks)
{
    const crf_problem *problem = walks->problem;
    const segue_limits *limits = &problem->work.device->limits;
    uint64_t walks_wanted =
        walks->walkers * most(problem->sequences, problem->rows / USUAL_TILE_ROWS);
    /* A thread that goes through the lengths also holds up the rest of its subgroup. */
    uint64_t waits = problem->labels + problem->durations / 16;
    if (problem->threads == 1 || waits < 4 || walks_wanted > 8 * waits * limits->compute_units)
        return (crf_teams){1, 1, 1, problem->threads, problem->threads};
    uint32_t lanes = limits->subgroup_size > 1 ? limits->subgroup_size : 32;
    return (crf_teams){lanes, 1, 1, lanes, 1};
}

/* Teams are few, and gain from more tiles, as long as a guess still has some segments to come
 * right. */
static uint64_t wanted_tile_rows(const crf_walks *walks)
{
    const crf_problem *problem = walks->problem;
    if (walks->teams.lanes == 1 || problem->has_tail)
        return USUAL_TILE_ROWS;
    return between(power_of_two_above(problem->durations), USUAL_TILE_ROWS / 4, USUAL_TILE_ROWS);
}

static uint64_t label_loops(const crf_walks *walks)
{
    const crf_problem *problem = walks->problem;
    return divide_up(problem->labels, walks->teams.lanes) *
           (problem->by_duration ? problem->durations + 3 : 1);
}

/* The most at one row: two rounds of the labels and of the lengths, two binary searches, and three
 * reductions. */
static uint64_t row_loops(const crf_walks *walks)
{
    return 2 * (label_loops(walks) + walks->problem->durations + 3) + 32 +
           (walks->teams.lanes > 1 ? 32 : 0);
}

/* Few rows go through all the lengths. */
static double row_latency(const crf_walks *walks)
{
    return LOOP_LATENCY * ((double)(2 * label_loops(walks) + 8) + walks->problem->durations / 32.0);
}

static void plan_tiles(crf_walks *walks)
{
    crf_problem *problem = walks->problem;
    segue_work *work = &problem->work;
    walks->teams = choose_teams(walks);
    uint64_t each = row_loops(walks), transition = segue_tensor_bytes(problem->given.transition);
    if (each + SETUP_LOOPS > work->loop_budget)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "K = %" PRIu32 " and C = %" PRIu32 " need %" PRIu64
                        " loop iterations at one position, past the %" PRIu64
                        " that this device runs",
                        problem->durations, problem->labels, each + SETUP_LOOPS, work->loop_budget);
    if (problem->by_duration && transition > work->device->limits.binding_bytes)
        segue_work_fail(work, SEGUE_PAST_LIMIT,
                        "transition has %" PRIu64 " bytes, past the %" PRIu64
                        " that this device can bind at once",
                        transition, work->device->limits.binding_bytes);
    uint64_t rows = (least(work->loop_budget, MOST_THREAD_LOOPS) - SETUP_LOOPS) / each;
    rows = least(rows, (uint64_t)(problem->work.launch_seconds / row_latency(walks)));
    /* A guess begins a quarter of a tile early. */
    walks->tile_rows = between(rows * 4 / 5, 1, wanted_tile_rows(walks));
    walks->launch_tiles = most(rows / walks->tile_rows, 1);
    walks->tile_loops = each * walks->teams.lanes * least(walks->tile_rows, problem->max_length);
}

static uint64_t walker_bytes(const crf_walks *walks)
{
    return UINT64_C(4) * walks->record_words * walks->problem->sequences;
}

segue_span segue_crf_walk_records(const crf_walks *walks, uint64_t first, uint64_t count)
{
    return segue_span_slice(walks->records, first * walker_bytes(walks),
                            count * walker_bytes(walks));
}

uint64_t segue_crf_bound_walkers(const crf_walks *walks)
{
    uint64_t bound = walks->problem->work.device->limits.binding_bytes;
    return most(bound / most(walker_bytes(walks), 1), 1);
}

void segue_crf_walks_begin(crf_walks *walks, uint32_t keep)
{
    crf_problem *problem = walks->problem;
    segue_work *work = &problem->work;
    plan_tiles(walks);
    walks->records = segue_work_scratch(work, walks->walkers * walker_bytes(walks), "the walks");
    segue_work_fill(work, walks->records, 0);

    /* There is always room for one walker's rows; `spare` lets more of them go together. */
    uint64_t copies = crf_paths_are_hosted(walks->outputs) ? 2 : 1;
    uint64_t wanted = walks->walkers * (ROW_BYTES * (uint64_t)problem->rows +
                                        UINT64_C(4) * TRAIL_WORDS * problem->sequences);
    uint64_t spare = segue_crf_allowance(problem, least(wanted, 32 * MEBIBYTE), 8 * copies);
    spare = round_down(spare, 4);
    segue_crf_scan_begin(
        &walks->scan, problem, keep,
        (crf_needs){.row_bytes = copies * ROW_BYTES, .fixed_bytes = copies * spare});
    uint64_t bytes = least(ROW_BYTES * (uint64_t)segue_crf_held_rows(problem) + spare,
                           work->device->limits.binding_bytes);
    walks->trails = segue_work_scratch(work, round_down(bytes, 4), "the walks' rows");
    walks->staging =
        segue_work_scratch(work, (copies - 1) * walks->trails.bytes, "the rows of a hosted tensor");
}

/* Takes every team along its `stretch` of tiles, in as many launches as that needs. */
static void run_pass(crf_walk_launch launch, uint32_t pass, uint32_t stretch, uint32_t parity)
{
    const crf_walks *walks = launch.walks;
    crf_problem *problem = walks->problem;
    crf_pieces tiles = launch.tiles;
    launch.pass = pass;
    launch.stretch = stretch;
    launch.parity = parity;
    if (pass >= WALK_FINISH)
        tiles.total = tiles.sequence_count;
    for (; launch.first_tile < stretch; launch.first_tile += launch.tile_count) {
        launch.tile_count = least(walks->launch_tiles, stretch - launch.first_tile);
        double loops = (double)walks->tile_loops * launch.tile_count;
        double latency =
            row_latency(walks) *
            (double)least((uint64_t)walks->tile_rows * launch.tile_count, problem->max_length);
        double piece_seconds = loops * launch.walkers * LOOP_SECONDS /
                               problem->work.device->limits.compute_units /
                               (pass == WALK_MEND ? stretch : 1);
        uint64_t limit = least((uint64_t)(problem->work.launch_seconds / piece_seconds),
                               (uint64_t)MAX_GROUPS * walks->teams.count / launch.walkers);
        launch.tiles = tiles;
        while (segue_crf_next_pieces(problem, &launch.tiles, limit)) {
            uint64_t teams = (uint64_t)launch.tiles.count * launch.walkers;
            launch.grid = (segue_grid){
                walks->teams.threads,
                {divide_up(teams, walks->teams.count)},
                .seconds = latency + piece_seconds * launch.tiles.count,
            };
            walks->launch(&launch);
        }
    }
}

/* The host cannot know which tiles will need mending, so it queues every pass. */
static void run_passes(crf_walk_launch launch, bool guesses)
{
    uint32_t tiles = divide_up(launch.tiles.longest, launch.tiles.rows);
    if (guesses) {
        run_pass(launch, WALK_GUESS, 1, 0);
        for (uint32_t stretch = 1; stretch <= tiles / 16; stretch *= 4) {
            run_pass(launch, WALK_MEND, stretch, 1);
            run_pass(launch, WALK_MEND, stretch, 0);
        }
    }
    run_pass(launch, guesses ? WALK_FINISH : WALK_ALONE, tiles, 0);
}

/* Guessing walks most rows more than once, so it pays only where whole walks leave threads idle. */
static bool guessing_pays(const crf_walks *walks, const crf_pieces *tiles, uint64_t walkers)
{
    const crf_problem *problem = walks->problem;
    const segue_device_info *device = problem->work.device;
    uint64_t whole_walks = walkers * (tiles->window.last - tiles->window.first) / tiles->longest;
    uint64_t each_unit = problem->threads == 1 ? 2 : walks->teams.lanes > 1 ? 16 : 128;
    return !problem->given.options.sequential && tiles->longest > 2 * tiles->rows &&
           whole_walks < each_unit * device->limits.compute_units;
}

/* The most for which one tile, or stretch, of them all is still a short launch. */
static uint64_t launch_walkers(const crf_walks *walks, const crf_pieces *tiles)
{
    const crf_problem *problem = walks->problem;
    uint64_t stretch = least(walks->launch_tiles, divide_up(tiles->longest, tiles->rows));
    double seconds = (double)(walks->tile_loops * stretch) * LOOP_SECONDS;
    return between((uint64_t)(problem->work.launch_seconds *
                              problem->work.device->limits.compute_units / seconds),
                   1, (uint64_t)MAX_GROUPS * walks->teams.count);
}

void segue_crf_walk_window(const crf_walks *walks, uint32_t walkers, uint32_t written,
                           uint32_t first_path)
{
    crf_problem *problem = walks->problem;
    crf_window window = walks->scan.ready;
    uint64_t path_bytes = UINT64_C(4) * (window.last - window.first);
    if (path_bytes == 0 || !crf_ok(problem))
        return;
    crf_pieces tiles = segue_crf_pieces(problem, window, walks->tile_rows);
    uint64_t together = least(walks->trails.bytes / path_bytes, segue_crf_bound_walkers(walks));
    bool guesses = false;
    if (tiles.total > 0) {
        together = least(least(together, walkers), launch_walkers(walks, &tiles));
        uint64_t with_tiles =
            walks->trails.bytes / (path_bytes + UINT64_C(4) * TRAIL_WORDS * tiles.total);
        guesses = with_tiles > 0 && guessing_pays(walks, &tiles, together);
        together = guesses ? least(together, with_tiles) : together;
    }

    for (uint32_t first = 0; first < walkers && crf_ok(problem); first += together) {
        crf_walk_launch launch = {.walks = walks,
                                  .tiles = tiles,
                                  .first_walker = first,
                                  .tiles_each = tiles.total,
                                  .walkers = least(together, walkers - first)};
        crf_path_rows rows = {.words = walks->trails,
                              .first = first_path + first,
                              .count = least(launch.walkers, most(written, first) - first),
                              .window = window};
        segue_work_fill(&problem->work, segue_span_slice(rows.words, 0, rows.count * path_bytes),
                        PATH_NONE);
        if (tiles.total > 0)
            run_passes(launch, guesses);
        if (rows.count > 0)
            segue_crf_write_paths(problem, walks->outputs, rows, walks->staging);
    }
}
