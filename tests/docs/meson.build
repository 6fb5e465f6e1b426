if not is_variable('python_package') or not is_variable('segue_tool') or get_option('b_sanitize') != 'none'
  subdir_done()
endif

test(
  'docs',
  package_python,
  args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', meson.current_source_dir()],
  env: {
    'PYTHONPATH': meson.project_build_root() / 'python',
    'SEGUE_BUILD': meson.project_build_root(),
    'SEGUE_TOOL': segue_tool.full_path(),
  },
  depends: [python_package, segue_tool, pushdown_example],
  suite: 'slow',
  timeout: 900,
)
