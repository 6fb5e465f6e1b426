// Which label, and which of its rows, a thread has. Neighbouring threads have neighbouring labels.

ARGUMENT(uint, rows);
ARGUMENT(uint, labels);
ARGUMENT(uint, stretch_rows);

#define ITEM (GROUP_X * THREADS + THREAD)
#define STRETCHES ((args.rows + args.stretch_rows - 1u) / args.stretch_rows)

// In a kernel with a thread for each stretch. Spare threads have no rows.
#define HAS_STRETCH (ITEM < STRETCHES * args.labels)
#define STRETCH_LABEL (ITEM % args.labels)
#define FIRST_ROW (ITEM / args.labels * args.stretch_rows)
#define FOR_ROWS(row)                                                                              \
    for (uint row = FIRST_ROW; row < min(FIRST_ROW + args.stretch_rows, args.rows); ++row)
