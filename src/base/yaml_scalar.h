/* What an unquoted YAML scalar means to Kubernetes, which follows YAML 1.1. */
#pragma once
#include <jansson.h>

/* A new null, boolean or number; NULL if the text is a string. `1e9` and `2.0` are integers. */
json_t *yaml_scalar_resolve(const char *text);

/* The same as PyYAML has it, which writes the strings `y` and `1e9` bare; `2.0` is a real. */
json_t *yaml_scalar_resolve_as_python(const char *text);
