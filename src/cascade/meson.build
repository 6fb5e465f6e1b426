library_sources += files(
  'agreement.c', 'calibration.c', 'chain.c', 'evaluate.c', 'fit.c', 'fitter.c', 'fusion.c',
  'graph.c', 'indices.c', 'log.c', 'moves.c', 'policy.c', 'product.c', 'routes.c', 'saved.c',
  'serve.c', 'solve.c',
)
