test(
  'io',
  executable(
    'test_io', 'files.c', 'test_npy.c', 'test_safetensors.c',
    dependencies: [segue_dep, criterion],
    include_directories: private_includes,
  ),
  suite: 'io',
)
