#include "model/discovery.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "model/kinds.h"
#include "model/openapi.h"
#include "model/scale.h"

/* Clients' models insist on every one of these fields. */
static json_t *version(void) {
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s}", "major", "1", "minor",
                     KUBERNETES_MINOR, "gitVersion", KUBERNETES_VERSION, "gitCommit", "",
                     "gitTreeState", "", "buildDate", "", "goVersion", "", "compiler", "",
                     "platform", "linux");
}

static json_t *groups(void) {
    json_t *list = json_array();
    size_t count;
    const Kind *kinds = kinds_all(&count);
    for (const Kind *kind = kinds; kind < kinds + count; kind++) {
        if (!*kind->group)
            continue;
        json_auto_t *entry =
            json_pack("{s:s, s:s}", "groupVersion", kind->api_version, "version", kind->version);
        json_t *group = json_find(list, "name", kind->group);
        if (!group)
            json_array_append_new(list, json_pack("{s:s, s:[O], s:O}", "name", kind->group,
                                                  "versions", entry, "preferredVersion", entry));
        else if (!json_find(json_at(group, "versions"), "version", kind->version))
            json_array_append(json_at(group, "versions"), entry);
    }
    return list;
}

static json_t *group_named(const char *name) {
    json_auto_t *all = groups();
    json_t *group = json_incref(json_find(all, "name", name));
    if (group) {
        json_put(group, "kind", json_string("APIGroup"));
        json_put(group, "apiVersion", json_string("v1"));
    }
    return group;
}

/* Takes `verbs`. The result belongs to `list`. */
static json_t *add_resource(json_t *list, const Kind *kind, const char *subresource,
                            json_t *verbs) {
    json_t *resource = json_pack("{s:s+, s:s, s:b, s:s, s:o}", "name", kind->plural, subresource,
                                 "singularName", *subresource ? "" : kind->singular, "namespaced",
                                 kind->namespaced, "kind", kind->name, "verbs", verbs);
    json_array_append_new(list, resource);
    return resource;
}

static void add_kind(json_t *list, const Kind *kind) {
    const char *delete_all = kind->id == KIND_NAMESPACE ? NULL : "deletecollection";
    json_t *resource = add_resource(list, kind, "",
                                    json_pack("[sss*sssss]", "create", "delete", delete_all, "get",
                                              "list", "patch", "update", "watch"));
    if (kind->short_name)
        json_put(resource, "shortNames", json_pack("[s]", kind->short_name));
    /* A kind that two groups serve would otherwise be listed twice by `get all`. */
    bool in_own_group = text_is(kind->group, kind_get(kind->id)->group);
    if (in_own_group && (kind->is_job || kind->id == KIND_POD || kind->id == KIND_SERVICE))
        json_put(resource, "categories", json_pack("[s]", "all"));
    if (kind->id == KIND_POD)
        add_resource(list, kind, "/log", json_pack("[s]", "get"));
    if (kind->has_status)
        add_resource(list, kind, "/status", json_pack("[sss]", "get", "patch", "update"));
    if (kind_has_scale(kind)) {
        json_t *scale =
            add_resource(list, kind, "/scale", json_pack("[sss]", "get", "patch", "update"));
        json_object_update_new(scale, json_pack("{s:s, s:s, s:s}", "group", "autoscaling",
                                                "version", "v1", "kind", "Scale"));
    }
}

static json_t *resources_of(const char *api_version) {
    json_auto_t *list = json_array();
    size_t count;
    const Kind *kinds = kinds_all(&count);
    for (const Kind *kind = kinds; kind < kinds + count; kind++) {
        if (text_is(kind->api_version, api_version))
            add_kind(list, kind);
    }
    return json_array_size(list)
               ? json_pack("{s:s, s:s, s:s, s:O}", "kind", "APIResourceList", "apiVersion", "v1",
                           "groupVersion", api_version, "resources", list)
               : NULL;
}

json_t *discovery_document(const char *path) {
    /* The Python client ends these paths with a slash. */
    g_autofree char *route = g_strndup(path, strlen(path) - g_str_has_suffix(path, "/"));
    if (text_is(route, "/version"))
        return version();
    if (text_is(route, "/api"))
        return json_pack("{s:s, s:[s], s:[]}", "kind", "APIVersions", "versions", "v1",
                         "serverAddressByClientCIDRs");
    if (text_is(route, "/api/v1"))
        return resources_of("v1");
    if (text_is(route, "/apis"))
        return json_pack("{s:s, s:s, s:o}", "kind", "APIGroupList", "apiVersion", "v1", "groups",
                         groups());
    if (!g_str_has_prefix(route, "/apis/"))
        return openapi_document(route);
    const char *name = route + strlen("/apis/");
    return strchr(name, '/') ? resources_of(name) : group_named(name);
}
