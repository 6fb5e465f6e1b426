if not is_variable('segue_tool')
  subdir_done()
endif

# The python3 on the PATH is often a private one, without the distribution's packages.
find_python = import('python')
modules = ['numpy', 'pytest']
test_python = find_python.find_installation('/usr/bin/python3', modules: modules, required: false)
if not test_python.found()
  test_python = find_python.find_installation('python3', modules: modules, required: get_option('tests'))
endif

if test_python.found()
  foreach suite, marks : {'tool': 'not slow', 'slow': 'slow'}
    test(
      suite == 'tool' ? suite : 'tool-' + suite,
      test_python,
      args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', '-m', marks, meson.current_source_dir()],
      env: {
        'SEGUE_TOOL': segue_tool.full_path(),
        'SEGUE_SHIMS': shims_folder,
        'SEGUE_EXAMPLE': segment_example.full_path(),
        'SEGUE_STREAM_EXAMPLE': stream_example.full_path(),
        'SEGUE_TRAIN_EXAMPLE': train_example.full_path(),
        'SEGUE_PUSHDOWN_EXAMPLE': pushdown_example.full_path(),
      },
      depends: [segue_tool, shims, segment_example, stream_example, train_example, pushdown_example],
      suite: suite,
      priority: 2,
      timeout: 900,
    )
  endforeach
endif
