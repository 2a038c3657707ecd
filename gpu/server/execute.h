/* What each command does. */
#pragma once

#include "gpu/server/session.h"

/* Carries out a command that has been translated. False if the channel must end. */
bool execute_command(session *s, const command *c);

/* Frees all of the session's device memory. */
void execute_free_all(session *s);
