#include "stars.h"

#include "random.h"

#include <string.h>

enum { MOST_NODES = 56 };

static const struct tier {
    int paths, shortest, longest, nodes;
    int margin; /* a path meets the junction at an index below its length less this */
} TIERS[] = {
    [STAR_EASY] = {3, 5, 5, 20, 4},
    [STAR_MEDIUM] = {3, 3, 6, 20, 2},
    [STAR_HARD] = {5, 6, 12, MOST_NODES, 5},
};

int star_nodes(enum star_tier tier)
{
    return TIERS[tier].nodes;
}

/* Of `count` runs of `width` numbers. */
static void shuffle(int32_t *numbers, int count, int width, uint64_t *random)
{
    for (int i = count - 1; i > 0; i--) {
        int32_t *one = numbers + i * width, *other = numbers + random_below(random, i + 1) * width;
        for (int at = 0; at < width; at++) {
            int32_t held = one[at];
            one[at] = other[at];
            other[at] = held;
        }
    }
}

void star_draw(enum star_tier tier, uint64_t *random, struct puzzle *puzzle)
{
    struct tier form = TIERS[tier];
    int32_t nodes[MOST_NODES] = {0}, *unused = nodes + 1, *end = puzzle->prompt;
    for (int i = 0; i < form.nodes; i++)
        nodes[i] = i;
    shuffle(nodes, form.nodes, 1, random);
    puzzle->hash = 0;
    for (int path = 0; path < form.paths; path++) {
        int length = form.shortest + random_below(random, form.longest - form.shortest + 1);
        int junction = random_below(random, length - form.margin);
        int32_t from = junction == 0 ? nodes[0] : *unused++;
        for (int at = 1; at < length; at++) {
            int32_t to = at == junction ? nodes[0] : *unused++;
            puzzle->hash += random_bits(&(uint64_t){(uint64_t)from * MOST_NODES + (uint64_t)to});
            *end++ = from;
            *end++ = from = to;
        }
        if (path == 0)
            puzzle->path_length = 2 * (length - 1);
    }
    memcpy(puzzle->path, puzzle->prompt, (size_t)puzzle->path_length * sizeof *puzzle->path);
    shuffle(puzzle->prompt, (int)(end - puzzle->prompt) / 2, 2, random);
    *end++ = puzzle->path[0];
    *end++ = puzzle->path[puzzle->path_length - 1];
    puzzle->prompt_length = (int)(end - puzzle->prompt);
}

static bool has_edge(segue_tokens edges, const int32_t *edge)
{
    for (int64_t i = 0; i < edges.length; i += 2)
        if (edges.ids[i] == edge[0] && edges.ids[i + 1] == edge[1])
            return true;
    return false;
}

bool star_is_solved(segue_tokens prompt, segue_tokens answer, struct place place)
{
    if (prompt.length < 4 || prompt.length % 2)
        fail_at(place, "the prompt is not pairs of nodes, followed by a source and a goal");
    segue_tokens edges = {prompt.ids, prompt.length - 2};
    int32_t at = prompt.ids[edges.length];
    if (answer.length % 2)
        return false;
    for (int64_t i = 0; i < answer.length; i += 2) {
        if (answer.ids[i] != at || !has_edge(edges, answer.ids + i))
            return false;
        at = answer.ids[i + 1];
    }
    return at == prompt.ids[edges.length + 1];
}
