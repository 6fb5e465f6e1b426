selftest_sources = files(
  'checks.c', 'draws.c', 'durations.c', 'exits.c', 'graphs.c', 'known_answers.c',
  'operations.c', 'optimizer.c', 'pal.c', 'pal_layers.c', 'paths.c', 'semicrf.c', 'selftest.c', 'system.c',
  'worker.c',
)
