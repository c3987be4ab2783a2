/* What the containers of a step's pod share on Kubernetes. Only the main container sees its own
 * files, so its command starts through the launcher, which copies them. */
#pragma once

#define STEP_AREA "/wherry/step"
#define LAUNCHER_PROGRAM STEP_AREA "/launch"

/* Three words for each order, every word ending in NUL: one of the letters below, and two paths. */
#define LAUNCHER_ORDERS STEP_AREA "/orders"
#define ORDER_FOLDER "f" /* make the first path, and afterwards open it to every user */
#define ORDER_INPUT "i"  /* before the command, copy the first, if it exists, to the second */
#define ORDER_OUTPUT "o" /* the same after success; the parent of the first is made before */

/* A FIFO that the launcher holds open, so that even its being killed is noticed. */
#define LAUNCHER_LIFELINE STEP_AREA "/lifeline"

/* Empty files: the first is made once the lifeline is held, the second when all is copied. */
#define LAUNCHER_STARTED STEP_AREA "/started"
#define LAUNCHER_SUCCEEDED STEP_AREA "/succeeded"
