library_sources += files(
  'push.c',
  'reading.c',
  'saved.c',
  'slot.c',
  'state.c',
  'stream.c',
  'survivors.c',
  'tables.c',
  'tree.c',
)
