#pragma once

/* Wraps the providers that are loaded now. Called once, from our constructor. */
void hook_start(void);

/* For a library that was loaded locally: also wraps the providers that are loaded from now on. */
bool hook_stay(void);

/* From now on, the routines that are not taken get thunks too, so that they can be timed. */
void hook_wrap_everything(void);
