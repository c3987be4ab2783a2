#include "model/discovery.h"
#include "model/kinds.h"
#include "support.h"

static void test_every_version_is_discovered(void) {
    size_t count;
    const Kind *kinds = kinds_all(&count);
    for (const Kind *kind = kinds; kind < kinds + count; kind++) {
        g_autofree char *root =
            g_strconcat(*kind->group ? "/apis/" : "/api/", kind->api_version, "/", NULL);
        json_auto_t *list = discovery_document(root);
        const json_t *resource = json_find(json_at(list, "resources"), "name", kind->plural);
        g_assert_cmpstr(json_string_at(resource, "kind"), ==, kind->name);
        g_assert_cmpint(json_has_string(json_at(resource, "verbs"), "deletecollection"), ==,
                        kind->id != KIND_NAMESPACE);
    }
    json_auto_t *group = discovery_document("/apis/kubeflow.org");
    assert_json(json_at(group, "preferredVersion.version"), "v1");
    g_assert_cmpuint(json_array_size(json_at(group, "versions")), ==, 5);
}

static void test_other_paths(void) {
    static const char *const PATHS[] = {"",
                                        "/",
                                        "/apis/apps",
                                        "/apis/apps/v1",
                                        "/api/v1/pods",
                                        "/apis/batch/v1/jobs",
                                        "/openapi/v3/apis/apps/v1"};
    for (size_t i = 0; i < G_N_ELEMENTS(PATHS); i++)
        g_assert_null(discovery_document(PATHS[i]));
}

static void test_kubectl_may_leave_validation_to_the_server(void) {
    json_auto_t *index = discovery_document("/openapi/v3");
    size_t patchable = 0, count;
    EACH_FIELD(root, entry, json_at(index, "paths")) {
        json_auto_t *document = discovery_document(json_string_at(entry, "serverRelativeURL"));
        EACH_FIELD(path, item, json_at(document, "paths")) {
            patchable +=
                json_find(json_at(item, "patch.parameters"), "name", "fieldValidation") != NULL;
        }
    }
    kinds_all(&count);
    g_assert_cmpuint(patchable, ==, count);

    g_autoptr(GBytes) older = discovery_openapi_protobuf();
    g_assert_nonnull(
        memmem(g_bytes_get_data(older, NULL), g_bytes_get_size(older), "fieldValidation", 15));
}

static void test_schemas_give_merge_keys(void) {
    json_auto_t *document = discovery_document("/openapi/v2");
    const json_t *pod = json_object_get(json_at(document, "definitions"), "core.v1.Pod");
    assert_json(json_at(pod, "properties.spec.properties.containers.x-kubernetes-patch-merge-key"),
                "name");
}

int main(int argc, char **argv) {
    tests_start(&argc, &argv);
    g_test_add_func("/discovery/every-version-is-discovered", test_every_version_is_discovered);
    g_test_add_func("/discovery/other-paths", test_other_paths);
    g_test_add_func("/discovery/kubectl-may-leave-validation-to-the-server",
                    test_kubectl_may_leave_validation_to_the_server);
    g_test_add_func("/discovery/schemas-give-merge-keys", test_schemas_give_merge_keys);
    return g_test_run();
}
