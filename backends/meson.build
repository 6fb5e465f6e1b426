with_opencl = cc.has_header('CL/cl.h', required: get_option('opencl'))
glslc = find_program('glslc', required: get_option('vulkan'))
with_vulkan = (
  glslc.found() and cc.has_header('vulkan/vulkan_core.h', required: get_option('vulkan'))
)

# Only the headers are needed here: both loaders are opened at run time.
library_sources += files('select.c')
matrix_arguments = []
if with_opencl
  library_arguments += '-DSEGUE_WITH_OPENCL'
  library_sources += files(
    'opencl/backend.c', 'opencl/buffer.c', 'opencl/describe.c', 'opencl/device.c',
    'opencl/driver.c', 'opencl/pipeline.c', 'opencl/queue.c',
  )
  if cc.has_header('clblast_c.h', required: get_option('clblast'))
    library_arguments += '-DSEGUE_WITH_CLBLAST'
    library_sources += files('opencl/clblast.c')
  endif
endif
if with_vulkan
  library_arguments += '-DSEGUE_WITH_VULKAN'
  library_sources += files(
    'vulkan/backend.c', 'vulkan/buffer.c', 'vulkan/describe.c', 'vulkan/device.c',
    'vulkan/driver.c', 'vulkan/encoder.c', 'vulkan/exporter.c', 'vulkan/features.c',
    'vulkan/matrices.c', 'vulkan/pipeline.c', 'vulkan/queue.c',
  )
  # An older glslc knows only NVIDIA's cooperative matrices; see tools/khr_matrices.py.
  probe = run_command(
    glslc, '--target-env=vulkan1.1', files('../spirv/probe.comp'), '-S', '-o', '-',
    check: false,
  )
  matrix_arguments = probe.returncode() == 0 ? [] : ['--nv-matrices']
endif

# NAME.kernel becomes NAME.kernel.c, and NAME.kernel.h with the function launch_NAME.
build_kernel = find_program('../tools/build_kernel.py')
kernel_compiler = generator(
  build_kernel,
  arguments: ['@INPUT@', '--name', '@BASENAME@', '--folder', '@BUILD_DIR@']
  + (with_opencl ? ['--opencl'] : [])
  + (with_vulkan ? ['--glslc', glslc.full_path()] + matrix_arguments : []),
  output: ['@PLAINNAME@.c', '@PLAINNAME@.h'],
  depfile: '@PLAINNAME@.d',
)
