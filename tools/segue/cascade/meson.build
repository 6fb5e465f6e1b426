cascade_sources = files('bench.c', 'eval.c', 'fit.c', 'log.c', 'setup.c', 'solve.c')
