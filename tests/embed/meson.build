if loaders.keys().length() < 2
  subdir_done()
endif

embed_tests = executable(
  'test_embed',
  word_support,
  'application.c',
  'job.c',
  'opencl_application.c',
  'test_examples.c',
  'test_interop.c',
  'test_leaks.c',
  'test_opencl.c',
  'test_threads.c',
  'test_vulkan.c',
  'test_wrapping.c',
  'vulkan_application.c',
  '../core/spy.c',
  '../io/files.c',
  c_args: '-DEXAMPLES="@0@"'.format(meson.project_build_root() / 'examples'),
  dependencies: [criterion, libm, dependency('threads'), loaders['opencl'], loaders['vulkan']],
  include_directories: private_includes,
  link_with: libsegue.get_static_lib(),
)

test_programs += {
  'name': 'embed',
  'program': embed_tests,
  'kinds': ['quick', 'slow'],
  'depends': [embed_examples['opencl'], embed_examples['vulkan']],
}
