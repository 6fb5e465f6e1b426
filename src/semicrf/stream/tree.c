#include "tree.h"

#include "src/core/sizes.h"

#include <stdlib.h>

static void put_on_free_list(stream_tree *tree, uint32_t node)
{
    tree->nodes[node].parent = tree->first_free;
    tree->first_free = node;
}

bool segue_tree_reserve(stream_tree *tree, uint64_t more)
{
    uint64_t needed = 1 + tree->count + more; /* NO_NODE's place is never used */
    if (needed <= tree->capacity)
        return true;
    uint64_t capacity =
        least(needed + needed / 2, least(UINT32_MAX, SIZE_MAX / sizeof(stream_node)));
    stream_node *nodes = capacity >= needed ? realloc(tree->nodes, capacity * sizeof *nodes) : NULL;
    if (!nodes)
        return false;
    tree->nodes = nodes;
    for (uint32_t node = capacity - 1; node >= most(tree->capacity, 1); --node)
        put_on_free_list(tree, node);
    tree->capacity = capacity;
    return true;
}

static uint32_t make_node(stream_tree *tree, stream_node contents)
{
    uint32_t node = tree->first_free;
    tree->first_free = tree->nodes[node].parent;
    tree->nodes[node] = contents;
    tree->count += 1;
    return node;
}

static void free_node(stream_tree *tree, uint32_t node)
{
    put_on_free_list(tree, node);
    tree->count -= 1;
}

void segue_tree_plant(stream_tree *tree, int64_t end)
{
    tree->root = make_node(tree, (stream_node){.end = end});
}

uint32_t segue_tree_hold(stream_tree *tree, uint32_t node)
{
    if (node != NO_NODE)
        tree->nodes[node].holders += 1;
    return node;
}

uint32_t segue_tree_add(stream_tree *tree, uint32_t parent, int64_t end, uint32_t label)
{
    if (parent == NO_NODE)
        return NO_NODE;
    uint32_t node =
        make_node(tree, (stream_node){end, label, segue_tree_hold(tree, parent), .holders = 1});
    tree->nodes[parent].children ^= node;
    return node;
}

void segue_tree_release(stream_tree *tree, const uint32_t *nodes, size_t count)
{
    for (size_t i = 0; i < count; ++i) {
        uint32_t node = nodes[i];
        while (node != NO_NODE && --tree->nodes[node].holders == 0 && node != tree->root) {
            uint32_t parent = tree->nodes[node].parent;
            tree->nodes[parent].children ^= node;
            free_node(tree, node);
            node = parent;
        }
    }
}

bool segue_tree_take(stream_tree *tree, segue_stream_segment *segment)
{
    stream_node root = tree->nodes[tree->root];
    if (root.holders != 1 || root.children == NO_NODE)
        return false;
    stream_node *child = &tree->nodes[root.children];
    *segment = (segue_stream_segment){root.end, child->end, (int32_t)child->label};
    child->parent = NO_NODE;
    free_node(tree, tree->root);
    tree->root = root.children;
    return true;
}
