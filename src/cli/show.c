#include "cli/output.h"
#include "cli/saved.h"

static bool run_show(Invocation *invocation, GError **error) {
    g_autoptr(Manifests) manifests = manifests_new();
    if (!flag_check_choice(invocation, "output", CHOICES("yaml", "json"), error) ||
        !saved_render(invocation, manifests, NULL, error))
        return false;
    bool is_json = text_is(flag_text(invocation, "output"), "json");
    json_auto_t *list = json_pack("{s:s, s:s, s:[]}", "apiVersion", "v1", "kind", "List", "items");
    json_t *jobs = json_at(list, "items");
    for (guint i = 0; i < manifests->items->len; i++)
        json_array_append(jobs, ((Manifest *)manifests->items->pdata[i])->object);
    if (is_json)
        print_value(json_array_size(jobs) == 1 ? json_array_get(jobs, 0) : list, "json");
    EACH_ITEM(job, is_json ? NULL : jobs) {
        puts("---");
        print_value(job, "yaml");
    }
    return true;
}

const Command SHOW_COMMAND = {
    .name = "show",
    .summary = "Print the manifests that `apply ENV` would send",
    .usage = "show ENV [-c COMPONENT] [flags]",
    .examples = "show lab -c resnet",
    .flags = (const Flag[]){COMPONENT_FLAG,
                            {"output", 'o', "FORMAT", "yaml or json"},
                            {"namespace", 'n', "NAME", "another namespace than the saved one"},
                            {0}},
    .takes_words = true,
    .run = run_show,
};
