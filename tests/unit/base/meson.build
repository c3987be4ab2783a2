# GLib's own allocator would hide leaks from the sanitizers.
unit_test_environment = {'G_SLICE': 'always-malloc', 'UBSAN_OPTIONS': 'halt_on_error=1'}

test_support = declare_dependency(
  include_directories: include_directories('.'),
  link_with: static_library('test-support', 'support.c', dependencies: base_layer))

foreach name : ['clock', 'cron', 'document', 'json', 'logfile', 'mistakes', 'quantity', 'yaml_dump']
  sources = ['test_@0@.c'.format(name)]
  if name == 'logfile'
    sources += meson.project_source_root() / 'src/shim/log.c'
  endif
  test(name, executable('test_' + name, sources, dependencies: [test_support, base_layer]),
    suite: 'base', protocol: 'tap', env: unit_test_environment)
endforeach
