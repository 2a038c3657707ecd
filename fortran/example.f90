! Multiplies a batch of matrices by one triangle, out of place, with the offblas module.
program example
  use offblas
  implicit none
  integer(c_int), parameter :: n = 200, batch = 8
  real(c_double), allocatable :: a(:, :), b(:, :, :), c(:, :, :)
  integer :: status

  allocate (a(n, n), b(n, n, batch), c(n, n, batch))
  a = 1
  b = 1
  status = offblas_dtrmm_batch_strided(OFFBLAS_COL_MAJOR, OFFBLAS_LEFT, OFFBLAS_LOWER, &
                                       OFFBLAS_NO_TRANS, OFFBLAS_NON_UNIT, n, n, 1d0, &
                                       a, n, 0, b, n, n * n, c, n, n * n, batch)
  if (status /= OFFBLAS_SUCCESS) error stop 'offblas_dtrmm_batch_strided refused the call'
  print '(a, i0)', 'The last row of each product holds ', nint(c(n, n, batch))
end program
