sources = files(
  'authorize.c',
  'certificate.c',
  'credentials.c',
)
