/* The kinds and their schemas, described in OpenAPI. */
#pragma once
#include <jansson.h>

/* The release of Kubernetes whose API is followed. */
#define KUBERNETES_MINOR "34"
#define KUBERNETES_VERSION "v1." KUBERNETES_MINOR ".0+wherry-" WHERRY_VERSION

/* For /openapi/v2, /openapi/v3 and the paths that it lists. NULL for any other path. */
json_t *openapi_document(const char *path);
