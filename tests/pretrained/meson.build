pretrained_tests = executable(
  'test_pretrained', '../devices.c', '../io/files.c', 'test_models.c', 'test_weights_file.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
  include_directories: private_includes,
)

test_programs += {'name': 'pretrained', 'program': pretrained_tests, 'kinds': ['quick']}
