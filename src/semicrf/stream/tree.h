/* The segments that Viterbi's hypotheses have completed, as a tree: a segment's parent is the one
 * before it, and the root stands for all that has been taken. A node lives while a child or a
 * hypothesis holds it, so the settled segments are the unbranched stem above the root. */
#ifndef SEGUE_SEMICRF_STREAM_TREE_H
#define SEGUE_SEMICRF_STREAM_TREE_H

#include <segue/stream.h>

enum { NO_NODE = 0 };

typedef struct stream_node {
    int64_t end;
    uint32_t label;
    uint32_t parent; /* or the next free node */
    uint32_t holders;
    uint32_t children; /* their XOR, which names an only child */
} stream_node;

/* The zero value has no nodes, not even a root. */
typedef struct stream_tree {
    stream_node *nodes;
    uint32_t capacity, count; /* the latter of those alive */
    uint32_t root, first_free;
} stream_tree;

/* Makes room for `more` nodes. False if there is no memory. */
bool segue_tree_reserve(stream_tree *tree, uint64_t more);

/* Makes the root, which nobody holds yet. */
void segue_tree_plant(stream_tree *tree, int64_t end);

/* These accept NO_NODE, for a hypothesis that is dead: its child is NO_NODE too. The caller holds
 * the node that is returned. */
uint32_t segue_tree_add(stream_tree *tree, uint32_t parent, int64_t end, uint32_t label);
uint32_t segue_tree_hold(stream_tree *tree, uint32_t node);
void segue_tree_release(stream_tree *tree, const uint32_t *nodes, size_t count);

/* Moves the root up by one settled segment, if there is one. */
bool segue_tree_take(stream_tree *tree, segue_stream_segment *segment);

#endif
