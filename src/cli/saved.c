#include "cli/saved.h"

#include <string.h>

#include "cli/contexts.h"

enum { FORMAT_VERSION = 1, LONGEST_NAME = 63 };
#define EXTENSION ".yaml"

static const struct {
    const char *noun;
    const char *folder;
    const char *maker;
    const char *fields[5];
} TYPES[] = {
    [SAVED_COMPONENT] = {"component",
                         "components",
                         "generate PROTOTYPE",
                         {"version", "prototype", "parameters"}},
    [SAVED_ENVIRONMENT] = {"environment",
                           "environments",
                           "env add",
                           {"version", "server", "namespace", "parameters"}},
};

bool saved_check_name(SavedType type, const char *name, GError **error) {
    size_t legal = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_");
    return (g_ascii_isalnum(*name) && !name[legal] && legal <= LONGEST_NAME) ||
           usage_error(error,
                       "no %s can be named \"%s\"; use up to %d letters, digits, dashes and "
                       "underscores",
                       TYPES[type].noun, name, LONGEST_NAME);
}

bool saved_check_namespace(const char *name, GError **error) {
    json_auto_t *namespace = object_new(KIND_NAMESPACE, NULL, NULL);
    json_put(namespace, "metadata.name", json_text(name));
    g_auto(Findings) findings = {0};
    return admit(kind_get(KIND_NAMESPACE), namespace, NULL, UNKNOWN_FIELDS_REFUSE, &findings) ||
           error_set(error, WHERRY_ERROR_INVALID, "%s",
                     json_string_at(json_array_get(findings.errors, 0), "message"));
}

char *saved_path(SavedType type, const char *name) {
    return g_strconcat(TYPES[type].folder, "/", name, EXTENSION, NULL);
}

bool saved_exists(SavedType type, const char *name) {
    g_autofree char *path = saved_path(type, name);
    return saved_check_name(type, name, NULL) && g_file_test(path, G_FILE_TEST_EXISTS);
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

char **saved_names(SavedType type) {
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) folder = g_dir_open(TYPES[type].folder, 0, NULL);
    for (const char *file; folder && (file = g_dir_read_name(folder));) {
        if (file[0] != '.' && g_str_has_suffix(file, EXTENSION))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(EXTENSION)));
    }
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

static void report_missing(SavedType type, const char *name, GError **error) {
    g_auto(GStrv) names = saved_names(type);
    const char *nearest = text_nearest(name, (const char *const *)names);
    g_autofree char *path = saved_path(type, name);
    g_autofree char *hint =
        nearest ? g_strdup_printf("did you mean %s?", nearest)
                : g_strdup_printf("`wherry %s %s` makes it", TYPES[type].maker, name);
    error_set(error, WHERRY_ERROR_NOT_FOUND, "there is no %s \"%s\" (%s) in this folder; %s",
              TYPES[type].noun, name, path, hint);
}

/* Collects the faults of one file, a line for each. */
typedef struct {
    const Document *document;
    GString *faults;
} Review;

G_GNUC_PRINTF(3, 4) static void fault(Review *review, const char *field, const char *format, ...) {
    g_string_append_printf(review->faults, "%s%s:%d: ", review->faults->len ? "\n" : "",
                           document_file(review->document), document_line(review->document, field));
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(review->faults, format, arguments);
    va_end(arguments);
}

static bool review_is_map(Review *review, const char *field, const json_t *value) {
    if (value && !json_is_null(value) && !json_is_object(value))
        fault(review, field, "%s is not a map; write `name: value` lines, indented, below it",
              field);
    return json_is_object(value);
}

/* Also puts each value in its own type. */
static void review_values(Review *review, const char *field, const Prototype *prototype,
                          json_t *values) {
    json_auto_t *given = review_is_map(review, field, values) ? json_copy(values) : NULL;
    EACH_FIELD(key, value, given) {
        g_autoptr(GError) failure = NULL;
        g_autofree char *place = g_strconcat(field, ".", key, NULL);
        json_t *typed = prototype_read_value(prototype, key, value, &failure);
        if (typed)
            json_object_set_new(values, key, typed);
        else
            fault(review, place, "%s", failure->message);
    }
}

static void review_component(Review *review, json_t *component) {
    g_autoptr(GError) failure = NULL;
    const Prototype *prototype =
        prototype_find(json_string_or(component, "prototype", ""), &failure);
    if (prototype)
        review_values(review, "parameters", prototype, json_at(component, "parameters"));
    else
        fault(review, "prototype", "%s", failure->message);
}

static void review_environment(Review *review, json_t *environment) {
    g_autoptr(GError) failure = NULL;
    if (json_at(environment, "server") && !json_is_at(environment, "server", LOCAL_CONTEXT) &&
        !target_check_url(json_string_or(environment, "server", ""), &failure))
        fault(review, "server", "%s", failure->message);
    g_clear_error(&failure);
    const char *namespace = json_string_at(environment, "namespace");
    if (json_at(environment, "namespace") && !namespace)
        fault(review, "namespace",
              "namespace is not a name; write one, in quotes if it is a number");
    else if (namespace && !saved_check_namespace(namespace, &failure))
        fault(review, "namespace", "namespace: %s", failure->message);
    json_t *parameters = json_at(environment, "parameters");
    review_is_map(review, "parameters", parameters);
    EACH_FIELD(name, values, parameters) {
        g_autofree char *field = g_strconcat("parameters.", name, NULL);
        /* A component's own faults are reported when it is used. */
        json_auto_t *component = saved_load(SAVED_COMPONENT, name, NULL);
        if (component)
            review_values(review, field, component_prototype(component), values);
        else if (!saved_exists(SAVED_COMPONENT, name))
            fault(review, field,
                  "there is no component \"%s\"; remove its values, or correct the name", name);
    }
}

static void review_file(Review *review, SavedType type, json_t *contents) {
    json_int_t version = json_integer_or(contents, "version", 0);
    if (version > FORMAT_VERSION) {
        fault(review, "version", "a newer Wherry wrote this %s; upgrade", TYPES[type].noun);
        return;
    }
    if (version != FORMAT_VERSION)
        fault(review, "version",
              "the format version is missing or no number; write `version: %d`, without quotes",
              FORMAT_VERSION);
    EACH_FIELD(key, value, contents) {
        if (g_strv_contains(TYPES[type].fields, key))
            continue;
        g_autofree char *hint = hint_for_choice(key, TYPES[type].fields);
        fault(review, key, "unknown field \"%s\"%s", key, hint);
    }
    if (type == SAVED_COMPONENT)
        review_component(review, contents);
    else
        review_environment(review, contents);
}

json_t *saved_load(SavedType type, const char *name, GError **error) {
    if (!saved_check_name(type, name, error))
        return NULL;
    if (!saved_exists(type, name)) {
        if (type == SAVED_ENVIRONMENT && text_is(name, DEFAULT_ENVIRONMENT))
            return json_object();
        report_missing(type, name, error);
        return NULL;
    }
    g_autofree char *path = saved_path(type, name);
    g_autoptr(GPtrArray) documents = documents_read(path, error);
    if (!documents)
        return NULL;
    if (documents->len != 1) {
        error_set(error, WHERRY_ERROR_INVALID,
                  "%s:1: the file holds %u documents; keep one %s in it", path, documents->len,
                  TYPES[type].noun);
        return NULL;
    }
    g_autoptr(GString) faults = g_string_new(NULL);
    json_t *contents = document_value(documents->pdata[0]);
    review_file(&(Review){documents->pdata[0], faults}, type, contents);
    if (!faults->len)
        return json_incref(contents);
    error_set(error, WHERRY_ERROR_INVALID, "%s", faults->str);
    return NULL;
}

bool saved_store(SavedType type, const char *name, json_t *contents, GError **error) {
    if (g_mkdir_with_parents(TYPES[type].folder, 0777) < 0)
        return error_set_errno(error, "cannot make the folder %s", TYPES[type].folder);
    json_object_set_new(contents, "version", json_integer(FORMAT_VERSION));
    g_autofree char *path = saved_path(type, name);
    g_autofree char *text = yaml_dump(contents);
    return g_file_set_contents(path, text, -1, error);
}

const Prototype *component_prototype(const json_t *component) {
    return prototype_find(json_string_at(component, "prototype"), NULL);
}

json_t *component_values(const char *name, const json_t *component, const json_t *environment) {
    json_t *values = prototype_defaults(component_prototype(component));
    json_object_set_new(values, "name", json_string(name));
    json_object_set_new(
        values, "namespace",
        json_string(json_at(environment, "server") ? "default" : context_namespace()));
    json_object_update(values, json_at(component, "parameters"));
    if (json_at(environment, "namespace"))
        json_object_set(values, "namespace", json_at(environment, "namespace"));
    json_object_update(values, json_object_get(json_at(environment, "parameters"), name));
    return values;
}

bool component_check(const char *name, const json_t *component, const json_t *environment,
                     GError **error) {
    json_auto_t *values = component_values(name, component, environment);
    json_auto_t *job = component_prototype(component)->build(values);
    g_auto(Findings) findings = {0};
    admit(object_kind(job), job, NULL, UNKNOWN_FIELDS_REFUSE, &findings);
    /* The rest may be unfinished for now: a command can be set later. */
    EACH_ITEM(finding, findings.errors) {
        const char *field = json_string_at(finding, "field");
        if (g_str_has_prefix(field, "metadata."))
            return usage_error(error, "the parameter %s: %s", field + strlen("metadata."),
                               json_string_at(finding, "message"));
    }
    return true;
}

static bool render_component(const Invocation *invocation, const char *name,
                             const json_t *environment, Manifests *manifests, GError **error) {
    json_auto_t *component = saved_load(SAVED_COMPONENT, name, error);
    if (!component)
        return false;
    json_auto_t *values = component_values(name, component, environment);
    if (flag_given(invocation, "namespace"))
        json_put(values, "namespace", json_text(flag_text(invocation, "namespace")));
    g_autofree char *path = saved_path(SAVED_COMPONENT, name);
    manifests_add(manifests, component_prototype(component)->build(values), path);
    return true;
}

bool saved_render(const Invocation *invocation, Manifests *manifests, Target *target,
                  GError **error) {
    if (invocation->words->len != 1)
        return usage_error(error, "%s takes one environment; write `wherry %s ENV -c COMPONENT`",
                           invocation->command->name, invocation->command->name);
    json_auto_t *environment = saved_load(SAVED_ENVIRONMENT, invocation_word(invocation, 0), error);
    if (!environment)
        return false;
    g_auto(GStrv) all = saved_names(SAVED_COMPONENT);
    bool are_named = flag_given(invocation, "component");
    if (!are_named && !all[0])
        return error_set(error, WHERRY_ERROR_NOT_FOUND,
                         "this folder has no components; `wherry generate` makes one");
    const char *name;
    for (guint i = 0; (name = are_named ? flag_nth(invocation, "component", i) : all[i]); i++) {
        if (!render_component(invocation, name, environment, manifests, error))
            return false;
    }
    const char *server = json_string_at(environment, "server");
    if (!target || !server)
        return true;
    target->is_local = text_is(server, LOCAL_CONTEXT);
    return target->is_local || target_set_remote(target, server, error);
}
