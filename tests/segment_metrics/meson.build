segment_metrics_tests = executable(
  'test_segment_metrics', 'test_metrics.c',
  include_directories: private_includes,
  dependencies: [segue_dep, criterion],
)

test_programs += {'name': 'segment_metrics', 'program': segment_metrics_tests, 'kinds': ['quick']}
