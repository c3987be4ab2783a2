executable('rehearse', 'rehearse.c', dependencies: control_layer)
