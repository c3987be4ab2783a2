sources = files(
  'back_end.c',
  'serve.c',
)
