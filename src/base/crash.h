/* For tests of recovery. */
#pragma once

/* With WHERRY_CRASH=NAME:N, dies by SIGKILL the Nth time it is here. */
void crash_point(const char *name);
