admission = static_library('admission', 'admission.c', dependencies: [test_support, model_layer])

foreach name : ['admit', 'admit_job', 'admit_pod', 'config', 'discovery', 'field_query', 'kinds', 'patch',
                'protobuf', 'selector', 'table', 'train_job']
  test(name,
    executable('test_' + name, 'test_@0@.c'.format(name),
      link_with: admission, dependencies: [test_support, model_layer]),
    suite: 'model', protocol: 'tap', env: unit_test_environment)
endforeach
