#include "cli/command.h"
#include "cli/output.h"
#include "model/crd.h"

static bool run_crds(Invocation *invocation, GError **error) {
    puts("# Written by `wherry crds`. To change it, edit the schemas in src/model.");
    json_auto_t *crds = crds_build(flag_given(invocation, "notebooks"));
    EACH_ITEM(crd, crds) {
        puts("---");
        print_value(crd, "yaml");
    }
    return true;
}

const Command CRDS_COMMAND = {
    .name = "crds",
    .summary = "Print the definitions that a Kubernetes cluster needs to store jobs",
    .usage = "crds [flags]",
    .details = "`kubectl apply -k deploy` installs these along with the server.",
    .examples = "crds | kubectl apply -f -",
    .flags = (const Flag[]){{"notebooks", 0, NULL, "print those of deploy/notebooks instead"}, {0}},
    .run = run_crds,
};
