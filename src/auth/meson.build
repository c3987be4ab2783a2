sources = files(
  'authorize.c',
  'certificate.c',
  'credentials.c',
  'sessions.c',
)
