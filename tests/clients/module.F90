! The module's routines, with the integer kind IK. NAME(x) adds that kind's suffix.
#ifdef WIDE
#define IK c_int64_t
#define NAME(x) x/**/_64
#else
#define IK c_int
#define NAME(x) x
#endif
#define LOWER_TRANSPOSED OFFBLAS_COL_MAJOR, OFFBLAS_LEFT, OFFBLAS_LOWER, OFFBLAS_TRANS, OFFBLAS_NON_UNIT
program use_module
  use offblas
  implicit none
  integer(IK), parameter :: m = 7, n = 5, batch = 3
  real(c_double), target :: a(m, m), b(m, n, batch), c(m, n, batch), expected(m, n, batch)
  real(c_float) :: s(m, m)
  complex(c_double_complex) :: x(m, n), y(m, n), h(m, m), full(m, m)
  type(c_ptr) :: as(batch), bs(batch), cs(batch)
  integer :: i, status

  call random_number(a)
  call random_number(b)
  status = offblas_keep(c_loc(b), c_sizeof(b))
  call check(0d0, 1d0)
  do i = 1, m
    a(:i - 1, i) = 0
  end do
  do i = 1, batch
    expected(:, :, i) = -3 * matmul(transpose(a), b(:, :, i))
    as(i) = c_loc(a)
    bs(i) = c_loc(b(1, 1, i))
    cs(i) = c_loc(c(1, 1, i))
  end do

  c = 0
  status = NAME(offblas_dtrmm)(LOWER_TRANSPOSED, m, n, -3d0, a, m, b, m, c, m - 1)
  if (status /= OFFBLAS_BAD_LDC .or. any(c /= 0)) error stop 'a bad argument'
  status = NAME(offblas_dtrmm)(LOWER_TRANSPOSED, m, n, -3d0, a, m, b, m, c, m)
  call check(maxval(abs(c(:, :, 1) - expected(:, :, 1))), 1d-13)
  c = 0
  status = NAME(offblas_dtrmm_batch)(LOWER_TRANSPOSED, m, n, -3d0, as, m, bs, m, cs, m, batch)
  call check(maxval(abs(c - expected)), 1d-13)
  c = 0
  status = NAME(offblas_dtrmm_batch_strided)(LOWER_TRANSPOSED, m, n, -3d0, &
                                             a, m, 0 * m, b, m, m * n, c, m, m * n, batch)
  call check(maxval(abs(c - expected)), 1d-13)

  s = 1
  status = NAME(offblas_ssyrkx)(OFFBLAS_COL_MAJOR, OFFBLAS_UPPER, OFFBLAS_NO_TRANS, m, n, 2.0, &
                                real(b(:, :, 1)), m, real(b(:, :, 2)), m, 0.5, s, m)
  call check(maxval(abs(s(:, m) - 0.5 - 2 * matmul(b(:, :, 1), b(m, :, 2)))), 1d-5)
  x = cmplx(b(:, :, 1), b(:, :, 2), c_double)
  y = 2 * x
  h = 1
  status = NAME(offblas_zherkx)(OFFBLAS_COL_MAJOR, OFFBLAS_LOWER, OFFBLAS_NO_TRANS, m, n, &
                                (3d0, 0d0), x, m, y, m, 0.5d0, h, m)
  full = 3 * matmul(x, conjg(transpose(y))) + 0.5d0
  call check(maxval(abs(h(:, 1) - full(:, 1))), 1d-13)
  status = offblas_release(c_loc(b))
  if (offblas_release(c_loc(b)) /= OFFBLAS_NOT_KEPT .or. status /= OFFBLAS_SUCCESS) error stop 'kept'
  print '(i0)', offblas_gpu_calls()
contains
  subroutine check(error, bound)
    real(c_double), intent(in) :: error, bound
    if (status /= OFFBLAS_SUCCESS .or. .not. error < bound) error stop 'wrong'
  end subroutine
end program
