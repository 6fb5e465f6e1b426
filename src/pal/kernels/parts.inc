// The number of a workgroup along the first and third axes of its grid.

ARGUMENT(uint, first_layer);
CUT(Z, first_layer);

#define PART ((args.first_layer + GROUP_Z) * GROUPS_X + GROUP_X)
