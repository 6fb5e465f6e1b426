/* Rooms are the cells in odd rows and odd columns, and a door is the cell between two rooms. */
#include "mazes.h"

#include "arrays.h"
#include "random.h"
#include "rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIDES = 4 };
static const double IMPERFECT_SHARE = 0.3;

/* Up, left, right and down: of two equally short ways, the first in this order is taken. */
static int beside(const struct maze *maze, int cell, int side)
{
    const int moves[SIDES] = {-maze->size, -1, 1, maze->size};
    return cell + moves[side];
}

static int count_cells(const struct maze *maze)
{
    return maze->size * maze->size;
}

static bool is_inside(const struct maze *maze, int cell)
{
    int row = cell / maze->size, column = cell % maze->size, last = maze->size - 1;
    return row > 0 && row < last && column > 0 && column < last;
}

static struct maze solid_maze(int size)
{
    return (struct maze){size, allocate(size * size, sizeof(bool)),
                         allocate(size * size, sizeof(int16_t *))};
}

/* A room's closed door, or -1. With `unvisited`, only one that leads to a closed room. */
static int choose_door(const struct maze *maze, int room, bool unvisited, uint64_t *random)
{
    int doors[SIDES], count = 0;
    for (int side = 0; side < SIDES; side++) {
        int door = beside(maze, room, side);
        if (is_inside(maze, door) && !maze->open[unvisited ? beside(maze, door, side) : door])
            doors[count++] = door;
    }
    return count ? doors[random_below(random, count)] : -1;
}

/* A spanning tree, by a random depth-first search. */
static void carve(struct maze *maze, uint64_t *random)
{
    int *trail = allocate(count_cells(maze), sizeof *trail), depth = 0;
    trail[0] = maze->size + 1;
    while (depth >= 0) {
        int room = trail[depth];
        maze->open[room] = true;
        int door = choose_door(maze, room, true, random);
        if (door < 0) {
            depth--;
            continue;
        }
        maze->open[door] = true;
        trail[++depth] = 2 * door - room;
    }
    free(trail);
}

static void open_some_doors(struct maze *maze, uint64_t *random)
{
    int rooms = maze->size / 2, closed = (rooms - 1) * (rooms - 1);
    int wanted = (int)lround(IMPERFECT_SHARE * closed);
    /* As the size is odd, the odd cells inside are the doors. */
    for (int door = 1; door < count_cells(maze); door += 2)
        if (is_inside(maze, door) && !maze->open[door] && random_below(random, closed--) < wanted) {
            maze->open[door] = true;
            wanted--;
        }
}

static void open_dead_ends(struct maze *maze, uint64_t *random)
{
    for (int cell = 0; cell < count_cells(maze); cell++) {
        int ways = 0;
        for (int side = 0; side < SIDES && maze->open[cell]; side++)
            ways += maze->open[beside(maze, cell, side)];
        if (ways == 1)
            maze->open[choose_door(maze, cell, false, random)] = true;
    }
}

struct maze maze_build(enum maze_family family, int size, uint64_t *random)
{
    struct maze maze = solid_maze(size);
    carve(&maze, random);
    if (family == MAZE_IMPERFECT)
        open_some_doors(&maze, random);
    if (family == MAZE_BRAIDED)
        open_dead_ends(&maze, random);
    return maze;
}

void maze_write(const struct maze *maze, FILE *file)
{
    for (int cell = 0; cell < count_cells(maze); cell++)
        fprintf(file, "%c%s", maze->open[cell] ? '.' : '#', (cell + 1) % maze->size ? "" : "\n");
}

struct maze maze_read(const char *path)
{
    char *text = read_text(path), *line = text;
    size_t size = strspn(text, "#.");
    if (size == 0 || size > MAZE_MAX_SIZE)
        fail_at((struct place){path, 1}, "expected a maze's row: 1 to %d of '#' and '.'",
                MAZE_MAX_SIZE);
    struct maze maze = solid_maze((int)size);
    for (size_t row = 0; row < size; row++) {
        size_t end = strcspn(line, "\n");
        if (strspn(line, "#.") != size || size + strspn(line + size, " \t") != end)
            fail_at((struct place){path, row + 1}, "expected %zu of '#' and '.', for a square",
                    size);
        for (size_t column = 0; column < size; column++)
            maze.open[row * size + column] = line[column] == '.';
        line += end + (line[end] == '\n');
    }
    if (line[strspn(line, " \t\n")])
        fail_at((struct place){path, size + 1}, "expected no more rows, for a square");
    free(text);
    return maze;
}

void maze_free(struct maze *maze)
{
    for (int cell = 0; cell < count_cells(maze); cell++)
        free(maze->distances[cell]);
    free(maze->distances);
    free(maze->open);
}

/* The cells on a shortest path from each cell to the goal, both included; 0 for a wall. */
static const int16_t *distances_to(struct maze *maze, int goal)
{
    if (maze->distances[goal])
        return maze->distances[goal];
    int16_t *distances = allocate(count_cells(maze), sizeof *distances);
    int *queue = allocate(count_cells(maze), sizeof *queue), queued = 1;
    queue[0] = goal;
    distances[goal] = 1;
    for (int i = 0; i < queued; i++)
        for (int side = 0; side < SIDES; side++) {
            int cell = beside(maze, queue[i], side);
            if (maze->open[cell] && !distances[cell]) {
                distances[cell] = (int16_t)(distances[queue[i]] + 1);
                queue[queued++] = cell;
            }
        }
    free(queue);
    return maze->distances[goal] = distances;
}

static int draw_subgoal(const struct maze *maze, const int32_t *earlier, int count,
                        uint64_t *random)
{
    for (;;) {
        int cell = random_below(random, count_cells(maze));
        bool is_free = maze->open[cell];
        for (int i = 0; i < count; i++)
            is_free &= earlier[i] != cell;
        if (is_free)
            return cell;
    }
}

static void walk_to(struct maze *maze, int goal, struct puzzle *puzzle)
{
    const int16_t *distances = distances_to(maze, goal);
    for (int cell = puzzle->path[puzzle->path_length - 1]; cell != goal;) {
        int side = 0;
        while (distances[beside(maze, cell, side)] != distances[cell] - 1)
            side++;
        puzzle->path[puzzle->path_length++] = cell = beside(maze, cell, side);
    }
}

bool maze_draw(struct maze *maze, struct walk_limits limits, uint64_t *random,
               struct puzzle *puzzle)
{
    int32_t *subgoals = puzzle->prompt;
    int choices = limits.most_subgoals - limits.least_subgoals + 1, cells = 1;
    puzzle->prompt_length = limits.least_subgoals + random_below(random, choices);
    puzzle->hash = 0;
    for (int i = 0; i < puzzle->prompt_length; i++) {
        subgoals[i] = draw_subgoal(maze, subgoals, i, random);
        puzzle->hash = random_bits(&(uint64_t){puzzle->hash + (uint64_t)subgoals[i]});
        if (i > 0 &&
            (cells += distances_to(maze, subgoals[i])[subgoals[i - 1]] - 1) > limits.most_cells)
            return false;
    }
    puzzle->path[0] = subgoals[0];
    puzzle->path_length = 1;
    for (int i = 1; i < puzzle->prompt_length; i++)
        walk_to(maze, subgoals[i], puzzle);
    return true;
}

/* The open cell that a token names, or -1. */
static int find_cell(const struct maze *maze, const struct vocabulary *vocabulary, int32_t id)
{
    const char *name = token_name(vocabulary, id);
    uint64_t row, column, size = (uint64_t)maze->size;
    bool is_cell = scan_number(&name, &row) && *name++ == ',' && scan_number(&name, &column) &&
                   !*name && row < size && column < size;
    return is_cell && maze->open[row * size + column] ? (int)(row * size + column) : -1;
}

bool maze_is_solved(const struct maze *maze, const struct vocabulary *vocabulary,
                    segue_tokens prompt, segue_tokens answer, struct place place)
{
    if (prompt.length == 0)
        fail_at(place, "there is no prompt; expected subgoals, and then a tab");
    for (int64_t i = 0; i < prompt.length; i++)
        if (find_cell(maze, vocabulary, prompt.ids[i]) < 0)
            fail_at(place, "the subgoal '%.80s' is no open cell of the maze",
                    token_name(vocabulary, prompt.ids[i]));
    int64_t visited = 0;
    for (int64_t i = 0, last = 0; i < answer.length; i++) {
        int64_t cell = find_cell(maze, vocabulary, answer.ids[i]), size = maze->size;
        int64_t moves = llabs(cell / size - last / size) + llabs(cell % size - last % size);
        if (cell < 0 || (i > 0 && moves != 1))
            return false;
        while (visited < prompt.length && answer.ids[i] == prompt.ids[visited])
            visited++;
        last = cell;
    }
    return visited == prompt.length && answer.ids[0] == prompt.ids[0] &&
           answer.ids[answer.length - 1] == prompt.ids[prompt.length - 1];
}
