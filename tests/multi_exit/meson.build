multi_exit_tests = executable(
  'test_multi_exit', '../devices.c', '../io/files.c', 'task.c', 'test_models.c', 'test_serving.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [segue_dep, criterion],
)

test_programs += {
  'name': 'multi-exit',
  'program': multi_exit_tests,
  'kinds': ['quick', 'mixed', 'slow'],
}
