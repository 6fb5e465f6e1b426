torch_sources = files(
  '__init__.py',
  '_calls.py',
  '_cuda.py',
  '_links.py',
  '_masks.py',
  '_operation.py',
  'durations.py',
  'modules.py',
  'preisach.py',
  'semicrf.py',
)

foreach source : torch_sources
  python_package += custom_target(
    output: '@PLAINNAME@',
    input: source,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
    install: install_package,
    install_dir: package_folder / 'torch',
    install_tag: 'python-runtime',
  )
endforeach
