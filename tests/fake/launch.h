/* A block's threads run one after another, each up to its next barrier. */
#pragma once

extern int launch_thread, launch_block;

void launch_barrier(void);
