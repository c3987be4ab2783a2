#include "trainer/trainer.h"

#include "cli/command.h"

static bool run_trainer(Invocation *invocation, GError **error) {
    const char *role = invocation_word(invocation, 0);
    if (!text_is(role, "master") && !text_is(role, "ps"))
        return usage_error(error, "give master or ps");
    invocation->failure_status = text_is(role, "master") ? master_run() : shard_run();
    return invocation->failure_status == 0;
}

const Command TRAINER_COMMAND = {
    .name = "trainer",
    .summary = "Be the master or a parameter server of an elastic job",
    .usage = "trainer master|ps",
    .details = "The pods of an ElasticJob run this. People do not.",
    .examples = "trainer master",
    .takes_words = true,
    .run = run_trainer,
};
