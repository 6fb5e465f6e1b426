// C and K, for the kernels whose registers depend on them.
CONSTANT(LABELS);
CONSTANT(DURATIONS);
