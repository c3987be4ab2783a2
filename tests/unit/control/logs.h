/* Pieces of logs, in the shapes that Python and the frameworks print. */
#pragma once

#define HEADING "Traceback (most recent call last):\n"
#define FRAME "  File \"train.py\", line 9, in <module>\n    main()\n"
#define RAISED(exception) HEADING FRAME exception "\n"

#define GLOO_LOST_PEER                                                                             \
    "[rank0]: " HEADING "[rank0]:   File \"train.py\", line 40, in <module>\n"                     \
    "[rank0]:     loss.backward()\n"                                                               \
    "[rank0]: RuntimeError: [/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:534] "           \
    "Connection closed by peer [127.0.0.1]:20114\n"

#define TORCHRUN_SUMMARY(other_code, first_code)                                                   \
    HEADING "  File \"/env/bin/torchrun\", line 8, in <module>\n    sys.exit(main())\n"            \
            "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n"                \
            "============================================================\n"                       \
            "train.py FAILED\n"                                                                    \
            "Failures:\n[1]:\n  rank      : 0 (local_rank: 0)\n  exitcode  : " other_code          \
            " (pid: 70)\n"                                                                         \
            "------------------------------------------------------------\n"                       \
            "Root Cause (first observed failure):\n"                                               \
            "[0]:\n  rank      : 1 (local_rank: 1)\n  exitcode  : " first_code " (pid: 71)\n"      \
            "============================================================\n"

#define GRAPH_ERROR(name, reason)                                                                  \
    RAISED("tensorflow.python.framework.errors_impl." name ": Graph execution error:")             \
    "\nDetected at node lookup defined at (most recent call last):\n"                              \
    "  File \"train.py\", line 9, in <module>\n\n"                                                 \
    "  File \"train.py\", line 5, in step\n\n" reason                                              \
    "\n\t [[{{node lookup}}]] [Op:__inference_step_12]\n"
