! A right-looking blocked LU of a diagonally dominant matrix, as a legacy program writes it.
program blocked_solver
  implicit none
  integer, parameter :: block = 512
  double precision, allocatable :: a(:, :), x(:)
  integer :: n, j, k, width, rest
  character(32) :: argument
  real :: scale

  call get_command_argument(1, argument)
  read (argument, *) scale
  n = int(16000 * scale)
  allocate (a(n, n), x(n))
  do j = 1, n
    do k = 1, n
      a(k, j) = iand(j * 7 + k * 13, 63) / 64d0
    end do
    a(j, j) = n
  end do
  call dgemv('N', n, n, 1d0, a, n, [(1d0, j=1, n)], 1, 0d0, x, 1)
  do j = 1, n, block
    width = min(block, n - j + 1)
    rest = n - j - width + 1
    do k = j, j + width - 2
      call dscal(j + width - 1 - k, 1 / a(k, k), a(k + 1, k), 1)
      call dger(j + width - 1 - k, j + width - 1 - k, -1d0, a(k + 1, k), 1, a(k, k + 1), n, a(k + 1, k + 1), n)
    end do
    if (rest == 0) exit
    call dtrsm('L', 'L', 'N', 'U', width, rest, 1d0, a(j, j), n, a(j, j + width), n)
    call dtrsm('R', 'U', 'N', 'N', rest, width, 1d0, a(j, j), n, a(j + width, j), n)
    call dgemm('N', 'N', rest, rest, width, -1d0, a(j + width, j), n, a(j, j + width), n, 1d0, &
               a(j + width, j + width), n)
  end do
  call dtrsv('L', 'N', 'U', n, a, n, x, 1)
  call dtrsv('U', 'N', 'N', n, a, n, x, 1)
  print '(2f14.10)', minval(x), maxval(x)
end program
