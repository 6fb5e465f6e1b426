io_tests = executable(
  'test_io', 'files.c', 'test_npy.c', 'test_safetensors.c',
  dependencies: [segue_dep, criterion],
  include_directories: private_includes,
)

test_programs += {'name': 'io', 'program': io_tests, 'kinds': ['quick']}
