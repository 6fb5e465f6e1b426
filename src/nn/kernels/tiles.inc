// Tiles: small matrices that a team of threads holds together, and multiplies in one call.
//
// Operands come from panels in `staged`, of which the kernel gives the size as STAGED_UNITS. A
// place there counts units of 16 bytes, and `width` is the units in a row of the panel. Which
// thread has which element of a tile is not known. A `depth` counts operands, each TILE_DEPTH deep.
// Each implementation defines:
//
//   tile, left_tile, right_tile   float32 sums, and the operands of a product
//   tile_of(x)                    a tile full of x
//   FOR_ELEMENTS(i, t)            visits this thread's part, ELEMENT(t, i), of type `element`
//   load_left, load_right         an operand from a place, stored by depth or the other way
//   multiply(a, b, c)             a · b + c
//   store_tile(t, place, width)   into a panel of float32
//   by_row(place), by_column      a tile whose rows, or columns, repeat the floats at a place
//   keep(t, index, place)         makes sums into left operands, which after sync_team() are
//   kept(index, place, depth)     given back; `place` has room for KEPT_UNITS an index

CONSTANT(HALVES); // 1 on tensor cores, where operands are float16
CONSTANT(ALIKE);  // 1 if a thread has the same elements of their sums and left operands
CONSTANT(TILE_ROWS);
CONSTANT(TILE_COLUMNS);
CONSTANT(TILES_DOWN); // that a team holds
CONSTANT(TILES_ACROSS);
CONSTANT(PACK); // floats in the vectors of a CPU driver, or 1
CONSTANT(RUN);  // without tensor cores, how far a loop over the depth is unrolled
CONSTANT(PIPELINE);
CONSTANT(LOOSE); // 1 if an operand's rows may start at any word

#include "vector_lanes.inc"

#define GIVEN(name) name
#include "quads.inc"
#include "tiling.h"

SHARED(uint4, staged, STAGED_UNITS);

#define STAGED_QUAD(place) BITS_FLOAT4(staged[place])
#define STAGED_FLOAT(place, index) COMPONENT(staged[(place) + (index) / 4u], (index) % 4u)
#define LANE (THREAD % TEAM_THREADS)
#define FOR_TILES(index, count) FOR_UNROLLED (uint index = 0u; index < (count); ++index)

#ifdef HAS_TENSOR_CORES
#define TEAM_THREADS SUBGROUP_SIZE
#define TILE_DEPTH TILE_COLUMNS
#define FOR_DEPTH(depth, size) FOR_TILES (depth, (size) / TILE_DEPTH)
#define element float
#include "tensor_tiles.inc"
#else
#define TILE_DEPTH 4u
#define FOR_DEPTH(depth, size)                                                                     \
    FOR_ROLLED (uint run_ = 0u; run_ < (size) / TILE_DEPTH; run_ += RUN)                           \
        FOR_UNROLLED (uint n_ = 0u, depth = run_; n_ < RUN; ++n_, ++depth)
#include "plain_tiles.inc"
#endif

// A team of few threads has much to hold, so its arrays are in memory, and unrolling would only
// make code that is slow to build. Some drivers unroll whatever they are told, so the length of
// such a loop is hidden from them: GROUP_Z is 0.
#define IS_COMPACT (TEAM_THREADS <= 4u && HALVES == 0u)
#define FOR_EACH(index, count) FOR_HIDDEN (IS_COMPACT, index, count)
#define HIDDEN_LOOP(hidden, index, count)                                                          \
    uint index = 0u, end_ = (count) + TO_UINT(hidden) * GROUP_Z;                                   \
    index < end_;                                                                                  \
    ++index

#ifdef VECTOR_LANES
#define element_exp2 pack_exp2
#define FOR_HIDDEN(hidden, index, count) FOR_ROLLED (HIDDEN_LOOP(hidden, index, count))
#define EACH_DOWN(down, call)                                                                      \
    FOR_EACH (down, TILES_DOWN)                                                                    \
    call
#else
#define element_exp2 fast_exp2
#define FOR_HIDDEN(hidden, index, count) FOR_UNROLLED (HIDDEN_LOOP(hidden, index, count))
// A loop over one or two rows of tiles, written out. NVIDIA's Vulkan driver will not unroll a long
// body, and the arrays that the loop indexes then leave the registers. Even a call that is never
// made must index within them, or Mesa's compiler crashes.
#define EACH_DOWN(down, call)                                                                      \
    {                                                                                              \
        uint down = 0u;                                                                            \
        call;                                                                                      \
        down = TILES_DOWN - 1u;                                                                    \
        if (TILES_DOWN > 1u)                                                                       \
            call;                                                                                  \
    }
#endif

// Makes a team's writes to shared memory visible within it. All threads must reach it, unless the
// team is a subgroup.
HELPER void sync_team()
{
    if (TEAM_THREADS <= SUBGROUP_SIZE) {
        SYNC_SUBGROUP();
    } else {
        SYNC_SHARED();
    }
}

// Where the operand for the rows or columns from `index` on, at `depth`, starts in a panel.
FUNCTION uint operand_place(uint width, uint index, uint depth, bool by_depth)
{
    return by_depth ? depth * PANEL(TILE_DEPTH, width) + index / UNIT
                    : PANEL(index, width) + depth * (TILE_DEPTH / UNIT);
}
