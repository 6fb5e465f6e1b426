# Python cannot load a library that was built with a sanitizer.
if not is_variable('python_package') or not is_variable('segue_tool') or get_option('b_sanitize') != 'none'
  subdir_done()
endif

foreach suite, marks : {'python': 'not slow', 'slow': 'slow'}
  test(
    suite == 'python' ? suite : 'python-' + suite,
    package_python,
    args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', '-m', marks, meson.current_source_dir()],
    env: {
      'PYTHONPATH': meson.project_build_root() / 'python',
      'SEGUE_SHIMS': shims_folder,
      'SEGUE_TOOL': segue_tool.full_path(),
    },
    depends: [python_package, segue_tool, shims],
    suite: suite,
    timeout: 900,
  )
endforeach
