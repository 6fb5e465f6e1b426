multi_exit_tests = executable(
  'test_multi_exit', '../devices.c', '../early_exit/logs.c', '../early_exit/policies.c',
  '../io/files.c', 'task.c', 'test_models.c', 'test_serving.c', 'test_survivors.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
  include_directories: private_includes,
)

test_programs += {
  'name': 'multi-exit',
  'program': multi_exit_tests,
  'kinds': ['quick', 'mixed', 'slow'],
}
