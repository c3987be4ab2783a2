sources = files('start.c')
