# Other builds only describe this, for clang-tidy.
harness = static_library(
  'harness',
  'command.c', 'devices.c', 'library.c', 'main.c', 'mutator.c', '../dry_backend.c',
  c_args: ['-D_DEFAULT_SOURCE', '-Wno-missing-prototypes']
  + (get_option('fuzz') ? ['-fno-sanitize=fuzzer-no-link'] : []),
  include_directories: private_includes,
  dependencies: [jansson, xxhash],
  build_by_default: false,
)
if not get_option('fuzz')
  subdir_done()
endif

# The fuzzer holds the whole tool, and has its own main in place of the tool's and libFuzzer's.
libfuzzer = run_command(
  cc, '-print-file-name=libclang_rt.fuzzer_no_main-@0@.a'.format(host_machine.cpu_family()),
  check: true,
).stdout().strip()
wrapped = []
foreach symbol : [
  'main', '_Exit', 'fsync',
  'segue_context_create', 'segue_os_map', 'segue_os_unmap', 'segue_trainer_run',
]
  wrapped += '-Wl,--wrap=' + symbol
endforeach

# This copy lists the devices of devices.c, in OpenCL's place.
selection = static_library(
  'selection', '../../backends/select.c',
  c_args: '-DSEGUE_WITH_OPENCL',
  include_directories: private_includes,
)

executable(
  'fuzzer',
  objects: segue_tool.extract_all_objects(recursive: false),
  link_whole: [harness, selection],
  link_args: wrapped + [libfuzzer, '-lstdc++', '-no-pie'],
  dependencies: [segue_dep, jansson, libcsv, libzip, zlib, dependency('threads')],
)
