if not with_opencl or not with_vulkan or not is_variable('package_python') or get_option('b_sanitize') != 'none'
  subdir_done()
endif

# For test_compilers.py, which is a step of its own in tools/test.
ask_recipes = executable(
  'ask_recipes',
  '../dry_backend.c', 'ask_recipes.c', 'main_paths.c', 'null_device.c',
  kernel_compiler.process('hoard_words.kernel', 'use_double.kernel'),
  dependencies: tour_dep,
  include_directories: private_includes,
)

test(
  'no-fp64',
  package_python,
  args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', files('test_no_fp64.py')],
  env: {'SEGUE_BUILD': meson.project_build_root()},
  depends: ask_recipes,
  suite: 'compilers',
)
