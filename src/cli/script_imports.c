/* Tells a script's framework from its text. Asking Python would take seconds, and run its code. */
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/script.h"

enum { MOST_FILES = 64, LARGEST_FILE = 1024 * 1024 };

/* When a script imports several, the first here wins: JAX programs often load their data with
 * PyTorch or TensorFlow, and PyTorch programs log through TensorFlow, but seldom the reverse. */
static const struct {
    const char *framework;
    const char *packages[8];
    const char *distributes[4]; /* text that shows which framework spreads the work */
} FRAMEWORKS[] = {
    {"jax", {"jax", "flax", "optax", "equinox"}, {"jax.distributed"}},
    {"pytorch",
     {"torch", "torchvision", "lightning", "pytorch_lightning", "accelerate", "deepspeed"},
     {"torch.distributed"}},
    {"tensorflow", {"tensorflow", "tf_keras", "keras"}, {"tf.distribute", "TF_CONFIG"}},
    {"xgboost", {"xgboost"}, {"xgboost.collective", "xgboost.tracker"}},
};
#define FRAMEWORK_COUNT G_N_ELEMENTS(FRAMEWORKS)

typedef struct {
    const char *root; /* the folder in which Python looks first */
    GPtrArray *files; /* found so far, in the order in which they are read */
    bool imported[FRAMEWORK_COUNT];
    bool distributes[FRAMEWORK_COUNT];
} Survey;

static void add_file(Survey *survey, const char *path) {
    struct stat facts;
    if (survey->files->len < MOST_FILES && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) &&
        facts.st_size <= LARGEST_FILE &&
        !g_ptr_array_find_with_equal_func(survey->files, path, g_str_equal, NULL))
        g_ptr_array_add(survey->files, g_strdup(path));
}

static void add_module_file(Survey *survey, const char *folder, const char *module,
                            const char *ending) {
    g_autofree char *relative = g_strdelimit(g_strdup(module), ".", '/');
    g_autofree char *path = g_strconcat(folder, "/", relative, ending, NULL);
    g_autofree char *canonical = g_canonicalize_filename(path, NULL);
    add_file(survey, canonical);
}

static const char *framework_of(const char *package) {
    const char *backend = text_is(package, "keras") ? g_getenv("KERAS_BACKEND") : NULL;
    for (size_t i = 0; i < FRAMEWORK_COUNT; i++) {
        if (g_strv_contains(FRAMEWORKS[i].packages, backend ? backend : package))
            return FRAMEWORKS[i].framework;
    }
    return NULL;
}

/* `folder` holds the importing file, and is where a relative import starts. */
static void note_import(Survey *survey, const char *folder, const char *module) {
    size_t dots = strspn(module, ".");
    g_autofree char *package = g_strndup(module, strcspn(module, "."));
    const char *framework = framework_of(package);
    for (size_t i = 0; i < FRAMEWORK_COUNT; i++)
        survey->imported[i] |= text_is(framework, FRAMEWORKS[i].framework);
    if (framework)
        return;
    g_autoptr(GString) start = g_string_new(dots ? folder : survey->root);
    for (size_t i = 1; i < dots; i++)
        g_string_append(start, "/..");
    add_module_file(survey, start->str, module + dots, ".py");
    add_module_file(survey, start->str, module + dots, "/__init__.py");
}

static void read_statement(Survey *survey, const char *folder, char *statement) {
    g_strstrip(statement);
    if (!g_str_has_prefix(statement, "import ") && !g_str_has_prefix(statement, "from "))
        return;
    statement[strcspn(statement, "#")] = '\0';
    g_auto(GStrv) words = g_strsplit_set(statement, " \t,()", -1);
    const char *parent = NULL;
    const char *previous = "";
    bool in_names = false;
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        if (text_is(previous, "from"))
            parent = *word;
        if (text_is(*word, "import")) {
            in_names = true;
            if (parent)
                note_import(survey, folder, parent);
        } else if (in_names && !text_is(*word, "as") && !text_is(previous, "as")) {
            bool needs_dot = parent && !g_str_has_suffix(parent, ".");
            g_autofree char *module =
                g_strconcat(parent ? parent : "", needs_dot ? "." : "", *word, NULL);
            note_import(survey, folder, module);
        }
        previous = *word;
    }
}

static void read_source(Survey *survey, const char *folder, char *source) {
    for (size_t i = 0; i < FRAMEWORK_COUNT; i++) {
        for (const char *const *text = FRAMEWORKS[i].distributes; *text; text++)
            survey->distributes[i] |= strstr(source, *text) != NULL;
    }
    if (g_str_has_prefix(source, "\xEF\xBB\xBF"))
        source += strlen("\xEF\xBB\xBF");
    for (char *statement; (statement = strsep(&source, "\n;"));)
        read_statement(survey, folder, statement);
}

static const char *verdict(const Survey *survey) {
    for (size_t i = 0; i < FRAMEWORK_COUNT; i++) {
        if (survey->imported[i] && survey->distributes[i])
            return FRAMEWORKS[i].framework;
    }
    for (size_t i = 0; i < FRAMEWORK_COUNT; i++) {
        if (survey->imported[i])
            return FRAMEWORKS[i].framework;
    }
    return NULL;
}

const char *script_framework(const Script *script) {
    g_autofree char *root = script->path ? g_path_get_dirname(script->path) : g_strdup(".");
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    Survey survey = {root, files};
    g_autofree char *code = g_strdup(script->code);
    if (code)
        read_source(&survey, root, code);
    if (script->path)
        add_file(&survey, script->path);
    if (script->module) {
        note_import(&survey, root, script->module);
        add_module_file(&survey, root, script->module, "/__main__.py");
    }
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *source = NULL;
        g_autofree char *folder = g_path_get_dirname(files->pdata[i]);
        if (g_file_get_contents(files->pdata[i], &source, NULL, NULL))
            read_source(&survey, folder, source);
    }
    return verdict(&survey);
}
