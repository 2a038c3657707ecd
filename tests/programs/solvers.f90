! One call from each family of LAPACK routines, with each result checked.
program solvers
  implicit none
  integer, parameter :: n = 12, room = 2000
  double precision :: a(n, n), s(n, n), eye(n, n), x(n, n), y(n, n), z(n, n), w(n), work(room)
  integer :: pivots(n), iwork(room), info, i

  call random_number(a)
  eye = 0
  do i = 1, n
    eye(i, i) = 1
  end do
  a = a + 4 * cshift(eye, 1)
  s = matmul(a, transpose(a))

  x = a
  y = eye
  call dgesv(n, n, x, n, pivots, y, n, info)
  call check(matmul(a, y), eye)
  y = eye
  call dgetrs('T', n, n, x, n, pivots, y, n, info)
  call check(matmul(transpose(a), y), eye)
  call dgetri(n, x, n, pivots, work, room, info)
  call check(matmul(x, a), eye)

  x = s
  y = eye
  call dposv('L', n, n, x, n, y, n, info)
  call check(matmul(s, y), eye)
  z = eye
  call dtrtrs('L', 'N', 'N', n, n, x, n, z, n, info)
  call check(matmul(transpose(z), z), y)
  call dpotri('L', n, x, n, info)
  call check(x(:, 1:1), y(:, 1:1))

  x = a
  y = a
  call dgeqrf(n, n, x, n, w, work, room, info)
  call dormqr('L', 'T', n, n, n, x, n, w, y, n, work, room, info)
  call dorgqr(n, n, n, x, n, w, work, room, info)
  call check(matmul(x, y), a)

  x = s
  call dsyevd('V', 'U', n, x, n, w, work, room, iwork, room, info)
  call check(matmul(s, x), x * spread(w, 1, n))
  x = eye
  y = s
  call dsygvd(1, 'V', 'L', n, x, n, y, n, w, work, room, iwork, room, info)
  call check(matmul(s, x) * spread(w, 1, n), x)
  x = a
  call dgesdd('O', n, n, x, n, w, y, n, z, n, work, room, iwork, info)
  call check(matmul(x * spread(w, 1, n), z), a)
contains
  subroutine check(found, expected)
    double precision, intent(in) :: found(:, :), expected(:, :)
    if (info /= 0 .or. .not. all(abs(found - expected) < 1d-11)) error stop 'wrong'
  end subroutine
end program
