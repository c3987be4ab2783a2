/* The fields of a Workflow that are understood. The rest of this folder relies on their types. */
#include "control/pipeline/argo/parts.h"

typedef enum {
    ANY,
    TEXT,
    NAME, /* text that must be there, and is fit for a reference and a file */
    FLAG,
    MAP,
    MAPS,
    TEXTS,
    LIST,
} Form;

typedef struct Field {
    const char *key;
    Form form;
    const struct Field *fields; /* of a MAP or of each of MAPS; NULL allows any */
} Field;

#define FIELDS(...) ((const Field[]){__VA_ARGS__, {0}})

/* What both a workflow and a template may say of a pod. */
#define POD_FIELDS                                                                                 \
    {"volumes", MAPS}, {"nodeSelector", MAP}, {"tolerations", MAPS}, {"affinity", MAP},            \
        {"securityContext", MAP}, {"hostAliases", MAPS}, {"schedulerName", TEXT},                  \
        {"serviceAccountName", TEXT}, {"activeDeadlineSeconds"}, {                                 \
        "parallelism"                                                                              \
    }

static const Field RAW[] = {{"data", TEXT}, {0}};
static const Field PARAMETER[] = {{"name", NAME}, {"value"}, {"default"}, {"description"}, {0}};

static const Field SPEC[] = {{"entrypoint", NAME},
                             {"onExit", TEXT},
                             {"templates", MAPS},
                             {"arguments", MAP, FIELDS({"parameters", MAPS, PARAMETER})},
                             {"imagePullSecrets", MAPS},
                             {"dnsConfig", MAP},
                             {"ttlStrategy"},
                             {"ttlSecondsAfterFinished"},
                             {"podDisruptionBudget"},
                             POD_FIELDS,
                             {0}};

static const Field INPUTS[] = {
    {"parameters", MAPS, PARAMETER},
    {"artifacts", MAPS,
     FIELDS({"name", NAME}, {"path", TEXT}, {"raw", MAP, RAW}, {"optional", FLAG})},
    {0}};

static const Field VALUE_FROM[] = {
    {"path", TEXT}, {"jsonPath", TEXT}, {"parameter", TEXT}, {"default", TEXT}, {0}};

static const Field OUTPUTS[] = {
    {"parameters", MAPS, FIELDS({"name", NAME}, {"value", TEXT}, {"valueFrom", MAP, VALUE_FROM})},
    {"artifacts", MAPS,
     FIELDS({"name", NAME}, {"path", TEXT}, {"from", TEXT}, {"optional", FLAG}, {"archive"})},
    {0}};

static const Field RESOURCE[] = {{"action", TEXT},           {"manifest", TEXT},
                                 {"successCondition", TEXT}, {"failureCondition", TEXT},
                                 {"mergeStrategy", TEXT},    {"setOwnerReference", FLAG},
                                 {"flags", TEXTS},           {0}};

static const Field RETRY[] = {{"limit"},
                              {"retryPolicy", TEXT},
                              {"backoff", MAP, FIELDS({"duration"}, {"factor"}, {"maxDuration"})},
                              {0}};

static const Field STEP[] = {{"name", NAME},
                             {"inputs", MAP, INPUTS},
                             {"outputs", MAP, OUTPUTS},
                             {"container", MAP},
                             {"resource", MAP, RESOURCE},
                             {"retryStrategy", MAP, RETRY},
                             {"sidecars", MAPS},
                             {"initContainers", MAPS},
                             {"podSpecPatch", TEXT},
                             {"priorityClassName", TEXT},
                             {"metadata", MAP, FIELDS({"labels", MAP}, {"annotations", MAP})},
                             POD_FIELDS,
                             {0}};

static const Field DAG[] = {{"name", NAME},
                            {"inputs", MAP, INPUTS},
                            {"outputs", MAP, OUTPUTS},
                            {"metadata", MAP},
                            {"parallelism"},
                            {"dag", MAP, FIELDS({"tasks", MAPS})},
                            {0}};

static const Field ARGUMENTS[] = {
    {"parameters", MAPS, PARAMETER},
    {"artifacts", MAPS, FIELDS({"name", NAME}, {"from", TEXT}, {"raw", MAP, RAW})},
    {0}};

static const Field TASK[] = {{"name", NAME},
                             {"template", NAME},
                             {"dependencies", TEXTS},
                             {"arguments", MAP, ARGUMENTS},
                             {"when", TEXT},
                             {"withItems", LIST},
                             {"withParam", TEXT},
                             {"withSequence", MAP, FIELDS({"count"}, {"start"}, {"end"})},
                             {0}};

static bool is_name(const json_t *value) {
    const char *text = json_string_value(value);
    for (const char *at = text; at && *at; at++) {
        if (!g_ascii_isalnum(*at) && *at != '-' && *at != '_')
            return false;
    }
    return text && *text && strlen(text) <= 255;
}

static bool has_form(const json_t *value, Form form) {
    EACH_ITEM(item, form == MAPS || form == TEXTS ? value : NULL) {
        if (form == MAPS ? !json_is_object(item) : !json_is_string(item))
            return false;
    }
    return form == ANY    ? true
           : form == TEXT ? json_is_string(value)
           : form == NAME ? is_name(value)
           : form == FLAG ? json_is_boolean(value)
           : form == MAP  ? json_is_object(value)
                          : json_is_array(value);
}

static bool check_known(const json_t *object, const Field *fields, const char *place,
                        GError **error) {
    EACH_FIELD(key, value, object) {
        const Field *field = fields;
        while (field->key && !text_is(field->key, key))
            field++;
        if (!field->key && !json_is_null(value))
            return refuse(error,
                          "has `%s%s`, which is not supported; use only what kfp 1.8's compiler "
                          "writes",
                          place, key);
    }
    return true;
}

static bool check(const json_t *object, const Field *fields, const char *place, GError **error) {
    static const char *const WANTED[] = {
        [TEXT] = "text",
        [NAME] = "a name of up to 255 letters, digits, - and _",
        [FLAG] = "true or false",
        [MAP] = "a mapping",
        [MAPS] = "a list of mappings",
        [TEXTS] = "a list of texts",
        [LIST] = "a list",
    };
    if (!check_known(object, fields, place, error))
        return false;
    for (const Field *field = fields; field->key; field++) {
        const json_t *value = json_at(object, field->key);
        if ((value || field->form == NAME) && !has_form(value, field->form))
            return refuse(error, "has %s `%s%s`; give %s", value ? "a wrong" : "no", place,
                          field->key, WANTED[field->form]);
        if (!value || !field->fields)
            continue;
        g_autofree char *inside = g_strconcat(place, field->key, ".", NULL);
        if (field->form == MAP && !check(value, field->fields, inside, error))
            return false;
        EACH_ITEM(item, value) {
            if (!check(item, field->fields, inside, error))
                return false;
        }
    }
    return true;
}

bool shape_check_spec(const json_t *spec, GError **error) {
    return check(spec, SPEC, "spec.", error);
}

bool shape_check_template(const json_t *template, GError **error) {
    if (json_at(template, "dag"))
        return check(template, DAG, "", error);
    return check(template, STEP, "", error) &&
           (!json_at(template, "container") != !json_at(template, "resource") ||
            refuse(error, "must have one of dag, container and resource; compile it again"));
}

bool shape_check_task(const json_t *task, GError **error) {
    int loops = !!json_at(task, "withItems") + !!json_at(task, "withParam") +
                !!json_at(task, "withSequence");
    return check(task, TASK, "", error) &&
           (loops < 2 || refuse(error, "loops in two ways; keep one of withItems and withParam"));
}
