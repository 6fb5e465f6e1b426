common_sources = files(
  'command.c', 'device.c', 'frontier.c', 'goal.c', 'gzip.c', 'inputs.c', 'mapping.c', 'outputs.c',
  'plot.c', 'process.c', 'progress.c', 'random.c', 'report.c', 'rows.c', 'split.c', 'staging.c',
  'table.c', 'temporaries.c', 'training.c',
)
