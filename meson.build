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
if get_option('fuzz')
  sanitizers = '-fsanitize=fuzzer-no-link,address,undefined,float-cast-overflow'
  add_project_arguments(sanitizers, '-fno-sanitize-recover=all', '-gline-tables-only', language: 'c')
  add_project_link_arguments(sanitizers, language: 'c')
endif
libm = cc.find_library('m', required: false)
jansson = dependency('jansson', version: '>= 2.11')
linked = [libm, jansson]
foreach name : ['dl', 'pthread']
  linked += cc.find_library(name, required: false)
endforeach

public_includes = include_directories('include')
private_includes = include_directories('.', 'include')

# Each folder adds to these.
library_sources = []
library_dependencies = linked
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

# A parent project links the library in, and so does the Python package.
installs = not meson.is_subproject() and not get_option('python')

version = meson.project_version().split('.')
libsegue = both_libraries(
  'segue', library_sources,
  c_args: library_arguments,
  dependencies: library_dependencies,
  include_directories: private_includes,
  gnu_symbol_visibility: 'hidden',
  override_options: ['c_std=c11'],
  version: meson.project_version(),
  soversion: version[0] + '.' + version[1], # public structs may grow with each minor version
  install: installs,
)
segue_dep = declare_dependency(
  link_with: libsegue.get_static_lib(),
  include_directories: public_includes,
  dependencies: libm,
)
meson.override_dependency('segue', segue_dep)

if installs
  install_subdir(
    'include/segue',
    install_dir: get_option('includedir'),
    exclude_files: (with_opencl ? [] : ['opencl.h']) + (with_vulkan ? [] : ['vulkan.h']),
  )
  # Given the library itself, Meson would also require xxHash, which only the build needs.
  import('pkgconfig').generate(
    name: 'segue',
    description: 'Sequence models on any GPU, through OpenCL or Vulkan',
    libraries: ['-L${libdir}', '-lsegue'],
    libraries_private: linked,
    install_dir: get_option('libdir') / 'pkgconfig',
  )
endif

if not get_option('tool').disable_auto_if(meson.is_subproject()).disabled()
  subdir('tools/segue')
endif
if get_option('python') or get_option('tests').enabled()
  subdir('python/segue')
endif
if not get_option('tests').disable_auto_if(meson.is_subproject()).disabled()
  subdir('examples')
  subdir('bench')
  subdir('tests')
endif
if get_option('fuzz') or get_option('tests').enabled()
  subdir('tests/fuzz')
endif
