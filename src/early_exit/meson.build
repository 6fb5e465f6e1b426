library_sources += files(
  'decide.c', 'evaluate.c', 'fit.c', 'fitter.c', 'log.c', 'networks.c', 'policy.c',
  'policy_file.c', 'scores.c', 'temperature.c',
)
