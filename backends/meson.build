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
    'vulkan/driver.c', 'vulkan/encoder.c', 'vulkan/matrices.c', 'vulkan/pipeline.c',
    'vulkan/queue.c',
  )
  # Toolchains differ in which of the two extensions for tensor cores they know.
  foreach vendor : get_option('cooperative_matrices')
    name = vendor.to_upper()
    probe = run_command(
      glslc, '-fshader-stage=compute', '--target-env=vulkan1.1', '-DHAS_@0@_MATRICES'.format(name),
      files('../spirv/probe.comp'), '-S', '-o', '-',
      check: false,
    )
    if probe.returncode() == 0 and cc.has_header_symbol(
      'vulkan/vulkan_core.h', 'VK_@0@_cooperative_matrix'.format(name),
    )
      library_arguments += '-DSEGUE_WITH_@0@_MATRICES'.format(name)
      matrix_arguments += ['--matrices', name]
    endif
  endforeach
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
