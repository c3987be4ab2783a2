/* The two processes of an elastic job that are not Python. Each takes its orders from variables,
 * runs until the job ends, and returns its exit status. docs/elastic.md has the protocol. */
#pragma once

int master_run(void);
int shard_run(void);
