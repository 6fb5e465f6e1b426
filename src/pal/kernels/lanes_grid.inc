// For grids with the lanes on their second axis, and the parts of a lane on the other two.

ARGUMENT(uint, lane_slots);

#define LANE GROUP_Y
#define LANE_START (LANE * args.lane_slots)
#define PART (GROUP_Z * GROUPS_X + GROUP_X)
#define LANE_BLOCKS ((args.lane_slots + BLOCK - 1u) / BLOCK)
