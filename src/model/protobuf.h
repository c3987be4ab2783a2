/* Request bodies in application/vnd.kubernetes.protobuf, which `kubectl create` sends. */
#pragma once
#include <glib.h>
#include <jansson.h>

/* The object as JSON. UNSUPPORTED_MEDIA_TYPE for a kind or field that cannot be read this way. */
json_t *protobuf_decode(const void *bytes, size_t length, GError **error);
