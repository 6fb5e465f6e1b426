limit_tests = executable(
  'test_limits',
  [
    '../devices.c',
    '../dry_backend.c',
    '../tensors.c',
    'calls.c',
    'gpus.c',
    'test_cuts.c',
    'test_descriptions.c',
    'test_refusals.c',
    'test_submissions.c',
  ],
  dependencies: [criterion, libm],
  include_directories: private_includes,
  link_with: libsegue.get_static_lib(),
)

test_programs += {'name': 'limits', 'program': limit_tests, 'kinds': ['quick', 'slow']}
