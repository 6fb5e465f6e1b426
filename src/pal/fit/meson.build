library_sources += files(
  'edges.c', 'fit.c', 'model.c', 'non_negative.c', 'predict.c', 'records.c', 'responses.c',
  'smoothing.c', 'symmetric.c', 'unknowns.c',
)
