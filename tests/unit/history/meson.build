test('curves',
  executable('test_curves', 'test_curves.c', dependencies: [test_support, history_layer]),
  suite: 'history', protocol: 'tap', env: unit_test_environment)
