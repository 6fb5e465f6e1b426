wrapped = []
foreach name : [
  'calloc', 'close', 'free', 'fsync', 'malloc', 'mkstemp64', 'mmap64', 'munmap', 'open64',
  'realloc', 'rename', 'segue_os_seconds', 'strdup', 'write',
]
  wrapped += '-Wl,--wrap=' + name
endforeach

fault_tests = executable(
  'test_faults', '../devices.c', '../io/files.c', 'injector.c', 'rig.c', 'test_opening.c',
  'test_sweeps.c', 'wrappers.c',
  dependencies: [tour_dep, criterion, jansson],
  include_directories: private_includes,
  link_args: wrapped,
)

test_programs += {'name': 'faults', 'program': fault_tests, 'kinds': ['slow']}

# For the tests of the tool and of Python.
shims_folder = meson.current_build_dir()
shims = [shared_module('interrupting', 'interrupting.c', c_args: '-D_GNU_SOURCE', dependencies: linked)]
shims += shared_module('cutting_driver', 'cutting_driver.c')
if with_vulkan
  shims += shared_module(
    'vulkan.so', 'failing_vulkan.c', name_suffix: '1', dependencies: library_dependencies,
  )
endif
