# The whole program, but the controllers and history reach the cluster through unsteady.c.
executable('wherry-unsteady', 'unsteady.c', meson.project_source_root() / 'src/app/main.c',
  dependencies: app_layer,
  link_args: ['-Wl,--wrap=training_controller_new', '-Wl,--wrap=history_new',
              '-Wl,--wrap=run_controller_new'])
