durations_tests = executable(
  'test_durations',
  '../devices.c',
  '../tensors.c',
  'call.c',
  'reference.c',
  'test_bad_input.c',
  'test_gradients.c',
  'test_tables.c',
  'test_training.c',
  dependencies: [segue_dep, criterion],
)

test_programs += {'name': 'durations', 'program': durations_tests, 'kinds': ['quick', 'checked']}
