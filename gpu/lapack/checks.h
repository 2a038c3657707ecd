/* What a result must satisfy. A vendor's status proves nothing, so every step that a vendor's code
 * takes is checked, at a cost of O(n^2).
 *
 * An identity such as A = L U is probed with two random vectors: each side multiplies them, and the
 * two results differ by about the Frobenius norm of A - L U. */
#pragma once

#include "gpu/lapack/matrices.h"

/* The spacing of the op's numbers at 1. */
double epsilon(const lapack_job *j);

/* Two random vectors of that length, the same every time. */
view probe(lapack_job *j, int64_t length);

/* LAPACK's bound on the backward error of a problem of order n, relative to the matrix's norm. */
double rounding_bound(const lapack_job *j, int64_t n);

/* Requires |x - y| <= bound * scale * second_scale, and overwrites x. */
void require_close(lapack_job *j, view x, view y, double bound, measure scale,
                   measure second_scale);

/* Requires Q^H Q = I. */
void require_orthonormal(lapack_job *j, view q);

/* Returns the norm of an input, which must be 0 or far from overflow and underflow. */
measure require_moderate(lapack_job *j, view a);

/* Requires that a result, computed in double or scaled, is finite in the op's own precision. */
void require_finite(lapack_job *j, view result);

/* Requires a triangle's diagonal to be far from underflow, and its least entry to be at least
 * `ratio` times its greatest. Otherwise the CPU might find the matrix singular. */
void require_regular(lapack_job *j, view t, double ratio);
/* A pivot this far below the largest might have been 0 on the CPU. */
double pivot_noise(const lapack_job *j);

/* x = t^-1 x, or x t^-1, checked. */
void solve_left(lapack_job *j, view t, view x);
void solve_right(lapack_job *j, view x, view t);

/* A new matrix a b, checked. */
view checked_product(lapack_job *j, view a, view b);
