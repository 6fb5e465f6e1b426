// The numbers of a workgroup and of a thread, in a grid from ../launch.h.
ARGUMENT(uint, first_layer);
CUT(Y, first_layer);

#define GROUP ((args.first_layer + GROUP_Y) * GROUPS_X + GROUP_X)
#define ITEM (GROUP * THREADS + THREAD)
