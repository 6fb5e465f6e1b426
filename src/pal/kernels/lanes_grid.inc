// For grids with the lanes on their second axis, and the parts of a lane on the other two.
#include "parts.inc"

ARGUMENT(uint, lane_slots);

#define LANE GROUP_Y
#define LANE_START (LANE * args.lane_slots)
#define LANE_BLOCKS ((args.lane_slots + BLOCK - 1u) / BLOCK)
