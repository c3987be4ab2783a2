# Never built with sanitizers: they would multiply the memory of every container.
shim = executable('wherry-shim',
  files('cgroup.c', 'family.c', 'log.c', 'main.c', 'memory.c', 'mounts.c', 'orders.c',
        'procfs.c'),
  include_directories: includes,
  link_args: ['-s'],
  override_options: ['b_sanitize=none'])

embedded_shim = custom_target('embedded-shim',
  input: shim, output: 'embedded_shim.c', command: [embed, 'embedded_shim'])
