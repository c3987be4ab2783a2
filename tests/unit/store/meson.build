scratch_store = static_library('scratch-store', 'scratch.c', dependencies: [test_support, store_layer])

foreach name : ['database', 'objects']
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name),
      link_with: scratch_store, dependencies: [test_support, store_layer]),
    suite: 'store', protocol: 'tap', env: unit_test_environment)
endforeach
