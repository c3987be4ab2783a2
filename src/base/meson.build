sources = files(
  'clock.c',
  'error.c',
  'files.c',
  'home.c',
  'json.c',
  'limits.c',
  'quantity.c',
  'text.c',
)
