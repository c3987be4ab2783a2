#include "cli/applier.h"
#include "cli/saved.h"

static bool read_input(const Invocation *invocation, Manifests *manifests, Target *target,
                       GError **error) {
    const char *word = invocation_word(invocation, 0);
    if (!flag_given(invocation, "filename")) {
        if (!word)
            return usage_error(error, "apply needs a manifest; write `wherry apply -f FILE`");
        if (g_file_test(word, G_FILE_TEST_IS_REGULAR) && !flag_given(invocation, "component"))
            return usage_error(error, "%s is a file; write `wherry apply -f %s`", word, word);
        return saved_render(invocation, manifests, target, error);
    }
    if (word)
        return usage_error(error, "\"%s\" follows no flag; put -f before each file", word);
    if (flag_given(invocation, "component"))
        return usage_error(error, "-c cannot go with -f; write `wherry apply ENV -c COMPONENT`");
    const char *path;
    for (guint i = 0; (path = flag_nth(invocation, "filename", i)); i++)
        manifests_read(manifests, path);
    manifests_place(manifests, flag_text(invocation, "namespace"));
    return true;
}

static bool run_apply(Invocation *invocation, GError **error) {
    if (!flag_check_choice(invocation, "validate", CHOICES("strict", "warn", "ignore"), error))
        return false;
    g_autoptr(Manifests) manifests = manifests_new();
    if (text_is(flag_text(invocation, "validate"), "warn"))
        manifests->unknown_fields = UNKNOWN_FIELDS_WARN;
    if (text_is(flag_text(invocation, "validate"), "ignore"))
        manifests->unknown_fields = UNKNOWN_FIELDS_IGNORE;
    g_auto(Target) target = {0};
    if (!limits_load(error) || !read_input(invocation, manifests, &target, error) ||
        !manifests_check(manifests, error))
        return false;
    g_autoptr(Client) client = client_open(&target, error);
    return client &&
           manifests_apply(manifests, client, flag_given(invocation, "dry-run"), stdout, error);
}

const Command APPLY_COMMAND = {
    .name = "apply",
    .summary = "Create or update the objects of manifests, or of saved jobs",
    .usage = "apply -f FILE|FOLDER|- [flags]\n"
             "apply ENV [-c COMPONENT] [flags]",
    .details = "Every fault is reported with its line before anything is stored. Jobs run in this\n"
               "folder with your PATH; `wherry run -f` gives them all your variables too.",
    .examples = "apply -f tfjob.yaml\n"
                "apply -f sweep/ --dry-run\n"
                "apply lab -c resnet",
    .flags = (const Flag[]){{"filename", 'f', "PATH", "a file, a folder or -; may be repeated"},
                            COMPONENT_FLAG,
                            {"dry-run", 0, NULL, "only check, here and on the server"},
                            {"validate", 0, "MODE", "for unknown fields: strict, warn or ignore"},
                            NAMESPACE_FLAG,
                            {0}},
    .takes_words = true,
    .run = run_apply,
};
