# The package is put together in the build folder, so PYTHONPATH=BUILD/python finds it.
install_package = get_option('python')
pythons = import('python')
if install_package
  package_python = pythons.find_installation(modules: ['cffi'])
else
  # The python3 on the PATH is often a private one, without the distribution's packages.
  modules = ['cffi', 'numpy', 'pytest']
  package_python = pythons.find_installation('/usr/bin/python3', modules: modules, required: false)
  if not package_python.found()
    package_python = pythons.find_installation('python3', modules: modules)
  endif
endif
package_folder = package_python.get_install_dir(pure: false) / 'segue'

package_sources = files(
  '__init__.py',
  '_batch.py',
  '_binding.py',
  '_resource.py',
  '_session.py',
  'cascade.py',
  'context.py',
  'durations.py',
  'early_exit.py',
  'errors.py',
  'graph.py',
  'hysteresis.py',
  'insertion.py',
  'multi_exit.py',
  'pal.py',
  'pretrained.py',
  'py.typed',
  'segmenter.py',
  'semicrf.py',
  'stream.py',
  'training.py',
  'weights.py',
)

python_package = [
  shared_module(
    'segue',
    link_whole: libsegue.get_static_lib(),
    name_suffix: 'so',
    install: install_package,
    install_dir: package_folder,
    install_tag: 'python-runtime',
  ),
  custom_target(
    output: '_declarations.py',
    input: ['../declare.py', '../../include/segue/segue.h'],
    command: [package_python, '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
    depfile: '_declarations.d',
    build_by_default: true,
    install: install_package,
    install_dir: package_folder,
    install_tag: 'python-runtime',
  ),
]
foreach source : package_sources
  python_package += custom_target(
    output: '@PLAINNAME@',
    input: source,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
    install: install_package,
    install_dir: package_folder,
    install_tag: 'python-runtime',
  )
endforeach
subdir('torch')
alias_target('python-package', python_package)
