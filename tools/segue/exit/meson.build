exit_sources = files(
  'bench_model.c', 'bench_policy.c', 'eval.c', 'fit.c', 'labels.c', 'logs.c', 'score.c', 'serve.c',
  'setup.c', 'token_samples.c', 'train.c',
)
