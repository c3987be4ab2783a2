/* kfp-kubernetes: the settings that matter only on a cluster. */
#include "control/pipeline/kfp/parts.h"
#include "model/pod.h"

#define REQUIRED_TERMS "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_TERMS "preferredDuringSchedulingIgnoredDuringExecution"

/* A parameter may give one entry or a list of them. New. */
static json_t *list_at(const json_t *entry, const char *key, const json_t *inputs) {
    json_t *value = kfp_platform_value(json_at(entry, key), inputs);
    if (json_is_array(value))
        return json_incref(value);
    return json_object_size(value) ? json_pack("[O]", value) : json_array();
}

static void add_node_selector(const json_t *given, const json_t *inputs, json_t *pod) {
    json_t *labels = json_object();
    json_object_update(labels, json_at(given, "labels"));
    json_object_update(labels, kfp_platform_value(json_at(given, "nodeSelectorJson"), inputs));
    json_put(pod, "spec.nodeSelector", labels);
}

static void add_tolerations(const json_t *entry, const json_t *inputs, json_t *pod) {
    json_t *tolerations = json_edit_array(pod, "spec.tolerations");
    if (json_at(entry, "tolerationJson")) {
        json_auto_t *given = list_at(entry, "tolerationJson", inputs);
        json_array_extend(tolerations, given);
        return;
    }
    json_t *toleration = json_copy((json_t *)entry);
    json_put(toleration, "tolerationSeconds", kfp_long_at(entry, "tolerationSeconds"));
    json_array_append_new(tolerations, toleration);
}

static void add_node_affinity(const json_t *entry, const json_t *inputs, json_t *pod) {
    const json_t *setting = json_at(entry, "nodeAffinityJson");
    json_auto_t *term = json_copy((json_t *)entry);
    json_object_del(term, "weight");
    json_t *weight = json_at(entry, "weight");
    json_auto_t *given =
        setting ? json_incref(kfp_platform_value(setting, inputs))
        : weight
            ? json_pack("{s:[{s:O, s:O}]}", PREFERRED_TERMS, "weight", weight, "preference", term)
            : json_pack("{s:{s:[O]}}", REQUIRED_TERMS, "nodeSelectorTerms", term);
    static const char *const LISTS[] = {PREFERRED_TERMS, REQUIRED_TERMS ".nodeSelectorTerms"};
    for (size_t i = 0; i < G_N_ELEMENTS(LISTS); i++) {
        json_t *terms = json_at(given, LISTS[i]);
        if (json_array_size(terms))
            json_array_extend(
                json_edit_array(json_edit_object(pod, "spec.affinity.nodeAffinity"), LISTS[i]),
                terms);
    }
}

static json_t *selector_new(json_t *labels, json_t *expressions) {
    return labels || expressions
               ? json_pack("{s:O*, s:O*}", "matchLabels", labels, "matchExpressions", expressions)
               : NULL;
}

static void add_pod_affinity(const json_t *entry, json_t *pod) {
    json_t *term = json_pack(
        "{s:o*, s:o*, s:O*, s:O*}", "labelSelector",
        selector_new(json_at(entry, "matchPodLabels"), json_at(entry, "matchPodExpressions")),
        "namespaceSelector",
        selector_new(json_at(entry, "matchNamespaceLabels"),
                     json_at(entry, "matchNamespaceExpressions")),
        "namespaces", json_at(entry, "namespaces"), "topologyKey", json_at(entry, "topologyKey"));
    json_t *weight = json_at(entry, "weight");
    json_t *affinity =
        json_edit_object(pod, json_true_at(entry, "anti") ? "spec.affinity.podAntiAffinity"
                                                          : "spec.affinity.podAffinity");
    json_array_append_new(
        json_edit_array(affinity, weight ? PREFERRED_TERMS : REQUIRED_TERMS),
        weight ? json_pack("{s:O, s:o}", "weight", weight, "podAffinityTerm", term) : term);
}

static void add_device_claim(const json_t *claim, json_t *pod) {
    const char *template = json_string_at(claim, "resourceClaimTemplateName");
    if (!template)
        return;
    json_t *claims = json_edit_array(pod, "spec.resourceClaims");
    json_auto_t *name = json_textf("claim-%zu", json_array_size(claims));
    json_array_append_new(
        claims, json_pack("{s:O, s:s}", "name", name, "resourceClaimTemplateName", template));
    json_array_append_new(json_edit_array(pod_first_container(pod), "resources.claims"),
                          json_pack("{s:O}", "name", name));
}

void kfp_placement_apply(const json_t *platform, const json_t *inputs, json_t *pod) {
    if (json_at(platform, "nodeSelector"))
        add_node_selector(json_at(platform, "nodeSelector"), inputs, pod);
    EACH_ITEM(entry, json_at(platform, "tolerations")) {
        add_tolerations(entry, inputs, pod);
    }
    EACH_ITEM(entry, json_at(platform, "nodeAffinity")) {
        add_node_affinity(entry, inputs, pod);
    }
    EACH_ITEM(entry, json_at(platform, "podAffinity")) {
        add_pod_affinity(entry, pod);
    }
    EACH_ITEM(entry, json_at(platform, "podResourceClaims")) {
        json_auto_t *given = list_at(entry, "resourceClaimJson", inputs);
        add_device_claim(entry, pod);
        EACH_ITEM(claim, given) {
            add_device_claim(claim, pod);
        }
    }
    EACH_ITEM(entry, json_at(platform, "imagePullSecret")) {
        const char *name = kfp_platform_name(entry, "secretName", inputs);
        if (name)
            json_array_append_new(json_edit_array(pod, "spec.imagePullSecrets"),
                                  json_pack("{s:s}", "name", name));
    }
    json_object_set(pod_first_container(pod), "imagePullPolicy",
                    json_at(platform, "imagePullPolicy"));
}
