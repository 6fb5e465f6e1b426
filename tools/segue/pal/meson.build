pal_sources = files(
  'apply.c', 'curves.c', 'hysteresis.c', 'hysteresis_plots.c',
)
