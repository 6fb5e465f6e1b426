exit_sources = files('bench.c', 'eval.c', 'fit.c', 'labels.c', 'logs.c', 'score.c', 'setup.c')
