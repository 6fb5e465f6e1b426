// The numbers of a workgroup and of a thread, in a grid from segue_nn_grid.
#define GROUP (GROUP_Y * GROUPS_X + GROUP_X)
#define ITEM (GROUP * THREADS + THREAD)
