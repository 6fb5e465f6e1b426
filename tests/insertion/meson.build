insertion_tests = executable(
  'test_insertion',
  '../devices.c',
  '../frequencies.c',
  '../io/files.c',
  '../nn/harness.c',
  '../nn/layers.c',
  '../tensors.c',
  'model.c',
  'process.c',
  'samples.c',
  'test_bad_arguments.c',
  'test_files.c',
  'test_generation.c',
  'test_orders.c',
  'test_pieces.c',
  'test_rloo.c',
  'test_scores.c',
  'test_training.c',
  'toy.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
)

test_programs += {
  'name': 'insertion',
  'program': insertion_tests,
  'kinds': ['first-device', 'other-devices', 'checked', 'mixed', 'slow'],
}
