# xxHash is compiled into the library from its header.
xxhash = dependency('libxxhash', version: '>= 0.8').partial_dependency(compile_args: true)
library_dependencies += xxhash

library_sources += files(
  'arguments.c', 'context.c', 'disk_cache.c', 'faults.c', 'gemm.c', 'hazards.c', 'os.c',
  'pipelines.c', 'pool.c', 'queue.c', 'recording.c', 'shape.c', 'span.c', 'status.c', 'tensor.c',
  'transfers.c', 'work.c',
)
