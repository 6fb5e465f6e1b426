bench_sources = files(
  'chart.c', 'child.c', 'comparison.c', 'durations.c', 'graphs.c', 'grid.c', 'hysteresis.c',
  'networks.c', 'pal.c', 'pal_layer.c', 'part.c', 'results.c', 'run.c', 'segmenter.c', 'semicrf.c',
  'semicrf_operations.c', 'semicrf_shapes.c', 'shapes.c', 'stream.c', 'suite.c', 'summary.c',
)
