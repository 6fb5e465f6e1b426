cascade_sources = files(
  'bench.c', 'classes.c', 'eval.c', 'fit.c', 'log.c', 'problem.c', 'replay.c', 'setup.c',
  'solve.c',
)
