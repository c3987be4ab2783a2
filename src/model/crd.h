/* The CustomResourceDefinitions that let a Kubernetes cluster store Wherry's kinds. */
#pragma once
#include <jansson.h>

/* An array, with one for each custom kind that a cluster stores. */
json_t *crds_build(void);
