subdir('base')
subdir('model')
