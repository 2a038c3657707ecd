#pragma once

/* Whether a library is NumPy's extension module for linear algebra. */
bool numpy_is_module(const char *path);

/* For when that has been loaded: replaces NumPy's loops as soon as Python has finished with it. */
void numpy_install_later(const char *path);
