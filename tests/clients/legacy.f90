! All three levels and LAPACK, with results that come back in each kind of register.
program legacy
  implicit none
  real, external :: sdot
  double precision, external :: dnrm2
  complex, external :: cdotc
  complex(kind(1d0)), external :: zdotu
  integer, external :: idamax
  double precision :: a(2, 2), c(2, 2), x(2)
  integer :: pivots(2), info

  a = reshape([1, 3, 2, 4], [2, 2])
  if (sdot(2, [1., 2.], 1, [3., 4.], 1) /= 11) error stop 'sdot'
  if (dnrm2(2, a(2, 1), 2) /= 5) error stop 'dnrm2'
  if (cdotc(1, [(1., 2.)], 1, [(3., 4.)], 1) /= (11., -2.)) error stop 'cdotc'
  if (zdotu(1, [(1d0, 2d0)], 1, [(3d0, 4d0)], 1) /= (-5d0, 10d0)) error stop 'zdotu'
  if (idamax(3, a, 1) /= 2) error stop 'idamax'
  call dgemv('N', 2, 2, 1d0, a, 2, [1d0, 1d0], 1, 0d0, x, 1)
  call dgemm('N', 'N', 2, 2, 2, 1d0, a, 2, a, 2, 0d0, c, 2)
  if (any(x /= [3, 7]) .or. any(c /= matmul(a, a))) error stop 'products'
  call dgesv(2, 1, a, 2, pivots, x, 2, info)
  if (info /= 0 .or. any(pivots /= 2) .or. any(abs(x - 1) > 1d-14)) error stop 'dgesv'
end program
