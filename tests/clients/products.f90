! A legacy program: implicit interfaces, default integers, and a matmul that uses no BLAS.
program products
  implicit none
  integer, parameter :: m = 130, n = 90, k = 70
  double precision :: a(m, k), b(k, n), c(m, n), s(m, m)
  complex(kind(1d0)) :: z(m, n)
  integer :: i

  call random_number(a)
  call random_number(b)
  call dgemm('No transpose', 'n', m, n, k, 1d0, a, m, b, k, 0d0, c, m)
  if (maxval(abs(c - matmul(a, b))) > 1d-12) error stop 'dgemm'
  call zgemm('N', 'N', m, n, k, (0d0, 1d0), dcmplx(a), m, dcmplx(b), k, (0d0, 0d0), z, m)
  if (maxval(abs(z - dcmplx(0d0, c))) > 1d-12) error stop 'zgemm'
  call dsyrk('L', 'N', m, k, 1d0, a, m, 0d0, s, m)
  do i = 1, m
    if (maxval(abs(s(i:, i) - matmul(a(i:, :), a(i, :)))) > 1d-12) error stop 'dsyrk'
  end do
end program
