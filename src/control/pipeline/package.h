/* Turns what users send into a package, as pipeline.h defines it. Whether it can be run is for
 * pipeline_read to say. Nothing touches the disk, and any thread may call. */
#pragma once
#include "base/error.h"
#include "base/json.h"

/* From YAML or JSON, bare or in a .zip or .tar.gz, told by content. A second document is the
 * platform spec. Unpacks no more than limits.manifest_bytes. */
json_t *package_parse(const char *file_name, const char *bytes, size_t length, GError **error);

/* From a Workflow, a bare pipeline spec, or one that is wrapped with its platform spec. */
json_t *package_from_json(json_t *value, GError **error);

/* A legal name of at most 30 characters for an object, from any text. Different texts may give the
 * same. */
char *pipeline_object_name(const char *display_name);

/* The same for a text that must be unique, among the children of `parent_uid` if that is given. It
 * has a hash at its end, unless the text is a legal name as it is. */
char *pipeline_unique_name(const char *display_name, const char *parent_uid);
