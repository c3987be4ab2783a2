python_bundle = custom_target('python-bundle',
  input: records_library, output: 'python.bundle', depfile: 'python.bundle.d',
  command: [python, files('../../scripts/bundle_python.py'), meson.project_source_root() / 'python',
            '@INPUT@', '@OUTPUT@', '@DEPFILE@'])
embedded_package = custom_target('embedded-package',
  input: python_bundle, output: 'embedded_package.c', command: [embed, 'embedded_package'])

sources = [embedded_package] + files(
  'clock.c',
  'crash.c',
  'document.c',
  'error.c',
  'files.c',
  'home.c',
  'json.c',
  'lazy.c',
  'limits.c',
  'logfile.c',
  'mistakes.c',
  'python_package.c',
  'quantity.c',
  'read_json.c',
  'read_yaml.c',
  'share.c',
  'source.c',
  'text.c',
  'yaml_dump.c',
  'yaml_scalar.c',
)
