#include "model/openapi.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "model/discovery.h"
#include "model/schema.h"

#define V3_PATH "/openapi/v3"
#define TYPE_EXTENSION "x-kubernetes-group-version-kind"

static json_t *describe(const Schema *schema);

static void describe_members(json_t *description, const Schema *schema) {
    EACH_MEMBER(member, schema) {
        json_t *property = describe(member->schema);
        if (member->about)
            json_put(property, "description", json_string(member->about));
        else if (member->ignored)
            json_put(property, "description",
                     json_textf("Has no effect on one machine: %s.", member->ignored));
        json_object_set_new(json_edit_object(description, "properties"), member->name, property);
        if (member->required)
            json_array_append_new(json_edit_array(description, "required"),
                                  json_string(member->name));
    }
}

static json_t *describe(const Schema *schema) {
    static const struct {
        const char *type, *format;
    } SHAPES[] = {
        [SHAPE_OBJECT] = {"object"},
        [SHAPE_OPEN] = {"object"},
        [SHAPE_MAP] = {"object"},
        [SHAPE_LIST] = {"array"},
        [SHAPE_STRING] = {"string"},
        [SHAPE_BYTES] = {"string", "byte"},
        [SHAPE_TIME] = {"string", "date-time"},
        [SHAPE_INTEGER] = {"integer", "int64"},
        [SHAPE_BOOLEAN] = {"boolean"},
        [SHAPE_QUANTITY] = {"string", "quantity"},
        [SHAPE_INTEGER_OR_STRING] = {"string", "int-or-string"},
    };
    json_t *description = json_pack("{s:s, s:s*}", "type", SHAPES[schema->shape].type, "format",
                                    SHAPES[schema->shape].format);
    describe_members(description, schema);
    if (schema->item)
        json_put(description, schema->shape == SHAPE_LIST ? "items" : "additionalProperties",
                 describe(schema->item));
    if (schema->shape == SHAPE_OPEN)
        json_put(description, "x-kubernetes-preserve-unknown-fields", json_true());
    if (schema->merge_key)
        json_put(description, "x-kubernetes-patch-strategy", json_string("merge"));
    if (schema->merge_key && *schema->merge_key)
        json_put(description, "x-kubernetes-patch-merge-key", json_string(schema->merge_key));
    for (size_t i = 0; schema->shape == SHAPE_STRING && schema->choices && schema->choices[i]; i++)
        json_array_append_new(json_edit_array(description, "enum"),
                              json_string(schema->choices[i]));
    return description;
}

static json_t *type_of(const Kind *kind) {
    return json_pack("{s:s, s:s, s:s}", "group", kind->group, "version", kind->version, "kind",
                     kind->name);
}

/* "api/v1" or "apis/GROUP/VERSION" */
static char *root_of(const Kind *kind) {
    return g_strconcat(*kind->group ? "apis/" : "api/", kind->api_version, NULL);
}

static char *collection_of(const Kind *kind) {
    g_autofree char *root = root_of(kind);
    return g_strdup_printf("/%s/%s%s", root, kind->namespaced ? "namespaces/{namespace}/" : "",
                           kind->plural);
}

static json_t *parameter(const char *name, const char *place, bool is_v3) {
    json_t *result =
        json_pack("{s:s, s:s, s:b}", "name", name, "in", place, "required", text_is(place, "path"));
    json_put(result, is_v3 ? "schema.type" : "type", json_string("string"));
    return result;
}

static json_t *operation(const Kind *kind, const char *action, bool writes, bool is_v3) {
    json_t *result =
        json_pack("{s:s, s:o, s:{s:{s:s}}}", "x-kubernetes-action", action, TYPE_EXTENSION,
                  type_of(kind), "responses", "200", "description", "OK");
    /* kubectl leaves validation to a server whose patch operation has this parameter. */
    if (writes)
        json_put(result, "parameters",
                 json_pack("[o, o]", parameter("dryRun", "query", is_v3),
                           parameter("fieldValidation", "query", is_v3)));
    return result;
}

static json_t *patch_operation(const Kind *kind, bool is_v3) {
    json_t *result = operation(kind, "patch", true, is_v3);
    /* As on a cluster, `kubectl apply` is to send merge patches for custom resources. */
    const char *const *types =
        WORDS("application/json-patch+json", "application/merge-patch+json",
              kind->is_builtin ? "application/strategic-merge-patch+json" : NULL);
    for (; *types; types++) {
        if (is_v3)
            json_object_set_new(json_edit_object(result, "requestBody.content"), *types,
                                json_object());
        else
            json_array_append_new(json_edit_array(result, "consumes"), json_string(*types));
    }
    return result;
}

static void add_kind(json_t *document, const Kind *kind, bool is_v3) {
    json_t *in_collection =
        kind->namespaced ? json_pack("[o]", parameter("namespace", "path", is_v3)) : json_array();
    json_t *in_object = json_copy(in_collection);
    json_array_append_new(in_object, parameter("name", "path", is_v3));
    g_autofree char *collection = collection_of(kind);
    g_autofree char *object = g_strconcat(collection, "/{name}", NULL);
    json_t *paths = json_edit_object(document, "paths");
    json_object_set_new(paths, collection,
                        json_pack("{s:o, s:o, s:o}", "parameters", in_collection, "get",
                                  operation(kind, "list", false, is_v3), "post",
                                  operation(kind, "post", true, is_v3)));
    json_object_set_new(paths, object,
                        json_pack("{s:o, s:o, s:o, s:o, s:o}", "parameters", in_object, "get",
                                  operation(kind, "get", false, is_v3), "put",
                                  operation(kind, "put", true, is_v3), "patch",
                                  patch_operation(kind, is_v3), "delete",
                                  operation(kind, "delete", false, is_v3)));

    json_t *description = describe(schema_of_kind(kind));
    json_put(description, TYPE_EXTENSION, json_pack("[o]", type_of(kind)));
    json_put(description, "description", json_textf("A %s, as Wherry serves it.", kind->name));
    g_autofree char *name =
        g_strjoin(".", *kind->group ? kind->group : "core", kind->version, kind->name, NULL);
    json_object_set_new(json_edit_object(document, is_v3 ? "components.schemas" : "definitions"),
                        name, description);
}

json_t *openapi_document(const char *path) {
    bool is_index = text_is(path, V3_PATH);
    bool is_v3 = g_str_has_prefix(path, V3_PATH "/");
    if (!is_index && !is_v3 && !text_is(path, "/openapi/v2"))
        return NULL;
    json_auto_t *document = is_index
                                ? json_object()
                                : json_pack("{s:s, s:{s:s, s:s}}", is_v3 ? "openapi" : "swagger",
                                            is_v3 ? "3.0.0" : "2.0", "info", "title", "Wherry",
                                            "version", KUBERNETES_VERSION);
    size_t count;
    const Kind *kinds = kinds_all(&count);
    for (const Kind *kind = kinds; kind < kinds + count; kind++) {
        g_autofree char *root = root_of(kind);
        if (is_index)
            json_object_set_new(
                json_edit_object(document, "paths"), root,
                json_pack("{s:o}", "serverRelativeURL", json_textf(V3_PATH "/%s", root)));
        else if (!is_v3 || text_is(path + strlen(V3_PATH "/"), root))
            add_kind(document, kind, is_v3);
    }
    return json_at(document, "paths") ? json_incref(document) : NULL;
}

static void put_varint(GString *out, size_t value) {
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

/* A length-delimited field. Takes `content`. */
static GString *field(size_t number, GString *content) {
    GString *out = g_string_new(NULL);
    put_varint(out, number << 3 | 2);
    put_varint(out, content->len);
    g_string_append_len(out, content->str, (gssize)content->len);
    g_string_free(content, TRUE);
    return out;
}

static GString *text_field(size_t number, const char *text) {
    return field(number, g_string_new(text));
}

/* Takes `second`, and returns `first` with it appended. */
static GString *both(GString *first, GString *second) {
    g_string_append_len(first, second->str, (gssize)second->len);
    g_string_free(second, TRUE);
    return first;
}

/* The field numbers of gnostic's OpenAPIv2.proto, as MESSAGE_FIELD. */
enum {
    DOCUMENT_SWAGGER = 1,
    DOCUMENT_INFO = 2,
    DOCUMENT_PATHS = 8,
    INFO_TITLE = 1,
    INFO_VERSION = 2,
    PATHS_PATH = 2,
    NAMED_NAME = 1,
    NAMED_VALUE = 2,
    PATH_PATCH = 8,
    OPERATION_PARAMETERS = 8,
    OPERATION_EXTENSION = 13,
    ITEM_PARAMETER = 1,
    PARAMETER_NON_BODY = 2,
    NON_BODY_QUERY = 3,
    QUERY_IN = 2,
    QUERY_NAME = 4,
    ANY_YAML = 2,
};

static GString *query_parameter(const char *name) {
    GString *query = both(text_field(QUERY_IN, "query"), text_field(QUERY_NAME, name));
    return field(OPERATION_PARAMETERS,
                 field(ITEM_PARAMETER, field(PARAMETER_NON_BODY, field(NON_BODY_QUERY, query))));
}

static GString *named(const char *name, GString *value) {
    return both(text_field(NAMED_NAME, name), field(NAMED_VALUE, value));
}

/* It has no definitions on purpose. Given them, kubectl would check the items of a List itself,
 * and refuse what the older TFJob versions only warn of. */
GBytes *discovery_openapi_protobuf(void) {
    GString *paths = g_string_new(NULL);
    size_t count;
    const Kind *kinds = kinds_all(&count);
    for (const Kind *kind = kinds; kind < kinds + count; kind++) {
        json_auto_t *type = type_of(kind);
        g_autofree char *type_text = json_compact(type);
        g_autofree char *collection = collection_of(kind);
        g_autofree char *path = g_strconcat(collection, "/{name}", NULL);
        GString *patch = both(query_parameter("dryRun"), query_parameter("fieldValidation"));
        both(patch,
             field(OPERATION_EXTENSION, named(TYPE_EXTENSION, text_field(ANY_YAML, type_text))));
        both(paths, field(PATHS_PATH, named(path, field(PATH_PATCH, patch))));
    }
    GString *info =
        both(text_field(INFO_TITLE, "Wherry"), text_field(INFO_VERSION, KUBERNETES_VERSION));
    GString *document = both(text_field(DOCUMENT_SWAGGER, "2.0"), field(DOCUMENT_INFO, info));
    return g_string_free_to_bytes(both(document, field(DOCUMENT_PATHS, paths)));
}
