/* Records a container's CPU and memory over time, more sparsely as it ages. */
#pragma once

typedef struct {
    const char *path;     /* made at the first sample; NULL for none */
    long long started_at; /* in monotonic ms, as is the next */
    long long written_at;
    long long cpu;   /* microseconds used by then */
    long long bytes; /* the most since then */
} Usage;

/* Makes no system call unless a sample is due. */
void usage_note(Usage *usage, long long bytes, long long now);
