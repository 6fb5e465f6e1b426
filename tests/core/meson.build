word_support = [
  files('../devices.c', 'support.c'),
  kernel_compiler.process('add_words.kernel', 'check_words.kernel'),
]

core_sources = [
  word_support,
  '../host_array.c',
  'spy.c',
  'test_cache.c',
  'test_devices.c',
  'test_dialect.c',
  'test_faults.c',
  'test_gemm.c',
  'test_hosted.c',
  'test_limits.c',
  'test_measure.c',
  'test_pool.c',
  'test_queue.c',
  'test_random.c',
  'test_recording.c',
  'test_tensor.c',
  kernel_compiler.process('draw_numbers.kernel', 'matrix_product.kernel', 'swap_lanes.kernel'),
]
if with_vulkan
  core_sources += 'test_vulkan.c'
endif
if with_opencl
  core_sources += 'test_opencl.c'
endif

core_tests = executable(
  'test_core', core_sources,
  dependencies: [criterion, libm],
  include_directories: private_includes,
  link_with: libsegue.get_static_lib(),
)

test_programs += {'name': 'core', 'program': core_tests, 'kinds': ['quick', 'slow']}
