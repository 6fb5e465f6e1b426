tour_dep = declare_dependency(
  link_with: static_library(
    'tour',
    'core.c', 'exits.c', 'models.c', 'networks.c', 'operations.c', 'pal.c', 'semicrf.c', 'steps.c',
    'tour.c', 'transformers.c',
    include_directories: private_includes,
  ),
  dependencies: segue_dep,
)
