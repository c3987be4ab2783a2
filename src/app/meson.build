sources = files(
  'serve.c',
)
