#pragma once

/* Wraps the providers that are loaded now. Called once, from our constructor. */
void hook_start(void);
