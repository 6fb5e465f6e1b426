insert_sources = files(
  'bench.c', 'eval.c', 'generation.c', 'lines.c', 'mazes.c', 'model.c', 'order_view.c', 'pace.c',
  'sample.c', 'score.c', 'stars.c', 'task.c', 'train.c', 'vocabulary.c',
)
