common_sources = files(
  'arrays.c', 'command.c', 'device.c', 'frontier.c', 'goal.c', 'gzip.c', 'inputs.c',
  'json_output.c', 'mapping.c', 'outputs.c', 'plot.c', 'process.c', 'progress.c', 'random.c',
  'report.c', 'rows.c', 'split.c', 'staging.c', 'table.c', 'temporaries.c', 'text.c', 'training.c',
)
