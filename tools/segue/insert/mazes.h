/* Square mazes whose walls take up cells. A prompt lists subgoals, and its answer is the cells of a
 * walk that visits them in order. Cells are numbered row by row, and written as "row,column". */
#ifndef SEGUE_TOOL_INSERT_MAZES_H
#define SEGUE_TOOL_INSERT_MAZES_H

#include "puzzle.h"
#include "vocabulary.h"

#include <stdio.h>

enum { MAZE_MIN_SIZE = 5, MAZE_MAX_SIZE = 101 };

enum maze_family { MAZE_PERFECT, MAZE_IMPERFECT, MAZE_BRAIDED };

struct maze {
    int size;
    bool *open;
    int16_t **distances; /* for each cell, NULL or those to it from every cell */
};

struct walk_limits {
    int least_subgoals, most_subgoals, most_cells;
};

/* The size is odd. */
struct maze maze_build(enum maze_family family, int size, uint64_t *random);

/* As rows of '#' for a wall and '.' for an open cell. */
void maze_write(const struct maze *maze, FILE *file);
struct maze maze_read(const char *path);
void maze_free(struct maze *maze);

/* Joins distinct subgoals by shortest paths, in a maze that was built. Returns false if the walk
 * came out too long. */
bool maze_draw(struct maze *maze, struct walk_limits limits, uint64_t *random,
               struct puzzle *puzzle);

/* The walk need not be the shortest. Fails if the prompt is not of this maze. */
bool maze_is_solved(const struct maze *maze, const struct vocabulary *vocabulary,
                    segue_tokens prompt, segue_tokens answer, struct place place);

#endif
