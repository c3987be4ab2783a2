#include "trainer/trainer.h"
int master_run(void) {
    return 1;
}
int shard_run(void) {
    return 1;
}
