/* What the API says about itself, derived from the table of kinds and their schemas. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* The JSON for /version, /api, /api/v1, /apis, /apis/GROUP, /apis/GROUP/VERSION, /openapi/v2,
 * /openapi/v3 and the paths that it lists. NULL for any other path. */
json_t *discovery_document(const char *path);

/* /openapi/v2 in the protobuf form that kubectl asks for. */
GBytes *discovery_openapi_protobuf(void);
