project(
  'segue', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=release'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla'),
  '-D_XOPEN_SOURCE=700',
  language: 'c',
)
libm = cc.find_library('m', required: false)
jansson = dependency('jansson', version: '>= 2.11')

public_includes = include_directories('include')
private_includes = include_directories('.', 'include')

# Each folder adds to these.
library_sources = []
library_dependencies = [libm, jansson]
library_arguments = ['-DSEGUE_VERSION="@0@"'.format(meson.project_version())]

subdir('backends')
subdir('src/cascade')
subdir('src/core')
subdir('src/durations')
subdir('src/early_exit')
subdir('src/early_exit/transformer')
subdir('src/embed')
subdir('src/insertion')
subdir('src/io')
subdir('src/nn')
subdir('src/nn/pretrained')
subdir('src/pal')
subdir('src/pal/fit')
subdir('src/segment')
subdir('src/semicrf')
subdir('src/semicrf/alternatives')
subdir('src/semicrf/stream')

libsegue = both_libraries(
  'segue', library_sources,
  c_args: library_arguments,
  dependencies: library_dependencies,
  include_directories: private_includes,
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
)
segue_dep = declare_dependency(
  link_with: libsegue.get_static_lib(),
  include_directories: public_includes,
  dependencies: libm,
)

if not get_option('tool').disabled()
  subdir('tools/segue')
endif
if not get_option('tests').disabled()
  subdir('examples')
  subdir('bench')
  subdir('tests')
endif
